package pages

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// Dependency is a resolved one, with those of its fields that the document declared.
type Dependency struct {
	Link
	UUID       model.UUID
	Standfirst string
	Contact    Contact

	content site.Content
	raw     string
	follows groups
}

// Content is the whole of its content.
func (d *Dependency) Content() (content map[string]any) {
	decode([]byte(d.raw), &content)
	return content
}

// groups are by name, in lower case.
type groups map[string][]*Dependency

// dependencies holds only those whose status is ok.
type dependencies struct {
	groups groups
	embeds map[model.UUID]embedded
}

// embedded is a target as a body shows it. It joins all views of the target, since each group may cut it to other fields.
type embedded struct {
	Link
	contact Contact
}

func (e embedded) with(d *Dependency) embedded {
	if e.Title = cmp.Or(e.Title, d.Title); e.URL == "" || e.URL == site.PageURL("/content/"+string(d.UUID)) {
		e.URL = d.URL
	}
	if len(e.contact.Phones) == 0 {
		e.contact.Phones = d.Contact.Phones
	}
	if len(e.contact.Emails) == 0 {
		e.contact.Emails = d.Contact.Emails
	}
	return e
}

func readDependencies(data []byte) dependencies {
	all := dependencies{embeds: map[model.UUID]embedded{}}
	all.groups = all.read(gjson.ParseBytes(data))
	return all
}

func (all dependencies) read(member gjson.Result) groups {
	found := groups{}
	for name, entries := range member.ForEach {
		for _, entry := range entries.Array() {
			id, ok := model.ParseUUID(entry.Get("uuid").Str)
			if !ok || entry.Get("status").Str != string(model.StatusOK) {
				continue
			}
			d := &Dependency{UUID: id, raw: entry.Get("content").Raw, follows: all.read(entry.Get("dependencies"))}
			d.content = site.ContentOf([]byte(d.raw))
			d.Title, d.Standfirst, d.Contact = d.content.Title(), d.content.Standfirst(), contactOf(d.content)
			if path, err := d.content.BasePath(id); err == nil {
				d.URL = site.PageURL(path)
			}
			key := strings.ToLower(name.Str)
			found[key], all.embeds[id] = append(found[key], d), all.embeds[id].with(d)
		}
	}
	return found
}

func (all dependencies) group(name string) []*Dependency { return all.groups[strings.ToLower(name)] }

// breadcrumbs follows each first parent, and starts at the root. It ends where a cycle closes.
func (all dependencies) breadcrumbs(own model.UUID) []Link {
	var trail []*Dependency
	seen := map[model.UUID]bool{own: true}
	for parents := all.group("parent"); len(parents) > 0 && !seen[parents[0].UUID]; parents = parents[0].follows["parent"] {
		seen[parents[0].UUID], trail = true, append(trail, parents[0])
	}
	slices.Reverse(trail)
	return links(trail)
}

// image is the first picture in the mainImage group, or among what that follows.
func (all dependencies) image() site.Image {
	for images := all.group("mainImage"); len(images) > 0; images = images[0].follows["mainimage"] {
		if image := images[0].content.Image(); image.URL != "" {
			return image
		}
	}
	return site.Image{}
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
			if text := site.Line(element.String()); text != "" && (element.Type == gjson.String || element.Type == gjson.Number) {
				found = append(found, text)
			}
		}
	}
	return found
}
