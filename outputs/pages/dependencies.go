package pages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/outputs/site"
)

// Dependency is a resolved one, with those of its fields that the document declared.
type Dependency struct {
	Link
	UUID       model.UUID
	Standfirst string
	Contact    Contact

	content site.Content
	entry   *model.Dependency
}

// Content is the whole of its content.
func (d *Dependency) Content() (content map[string]any) {
	decode(d.entry.Content, &content)
	return content
}

func dependencyOf(entry *model.Dependency) *Dependency {
	content := site.ContentOf(entry.Content)
	d := &Dependency{Link: Link{Title: content.Title()}, UUID: entry.UUID, Standfirst: content.Standfirst(), Contact: contactOf(content), content: content, entry: entry}
	if path, err := content.BasePath(entry.UUID); err == nil {
		d.URL = site.PageURL(path)
	}
	return d
}

// group lists the entries of a group, in any letter case, whose status is ok.
func group(all model.Dependencies, name string) (found []*Dependency) {
	for _, group := range all {
		for i, entry := range group.Entries {
			if strings.EqualFold(group.Name, name) && entry.Status == model.StatusOK {
				found = append(found, dependencyOf(&group.Entries[i]))
			}
		}
	}
	return found
}

// embedsOf joins all views of each target, since each group may cut it to other fields.
func embedsOf(all model.Dependencies) map[model.UUID]*Dependency {
	embeds := map[model.UUID]*Dependency{}
	for _, entry := range all.All() {
		if entry.Status != model.StatusOK {
			continue
		}
		joined := *entry
		if embeds[entry.UUID] != nil {
			joined.Content = slices.Concat(rawjson.ObjectOf(entry.Content), embeds[entry.UUID].content.Object).Append(nil)
		}
		embeds[entry.UUID] = dependencyOf(&joined)
	}
	return embeds
}

// breadcrumbs follows each first parent, and starts at the root. It ends where a cycle closes.
func breadcrumbs(all model.Dependencies, own model.UUID) []Link {
	var trail []*Dependency
	seen := map[model.UUID]bool{own: true}
	for parents := group(all, "parent"); len(parents) > 0 && !seen[parents[0].UUID]; parents = group(parents[0].entry.Followed, "parent") {
		seen[parents[0].UUID] = true
		trail = append(trail, parents[0])
	}
	slices.Reverse(trail)
	return links(trail)
}

// mainImage is the first picture in that group, or among what that follows.
func mainImage(all model.Dependencies) site.Image {
	images := group(all, "mainImage")
	if len(images) == 0 {
		return site.Image{}
	}
	return cmp.Or(images[0].content.Image(), mainImage(images[0].entry.Followed))
}

func links(targets []*Dependency) (links []Link) {
	for _, d := range targets {
		if d.Title != "" {
			links = append(links, d.Link)
		}
	}
	return links
}

// lines collects strings and numbers, alone or in lists.
func lines(values ...gjson.Result) (found []string) {
	for _, value := range values {
		for _, element := range value.Array() {
			text := site.Line(element.String())
			if text != "" && (element.Type == gjson.String || element.Type == gjson.Number) {
				found = append(found, text)
			}
		}
	}
	return found
}
