package story

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// Target is another document as a story may show it.
type Target struct {
	Link
	UUID    model.UUID
	Acronym string
	Contact Contact

	members members
	size    int
	// copied is set if the target is a copy within the story itself. followed has the targets of the group that was followed.
	copied   bool
	followed []model.UUID
}

// JSON returns the target's public content, as far as the story's dependencies have it.
func (t *Target) JSON() []byte { return t.members.Append(nil) }

// targets is what a message says of the documents that its own depends on.
type targets struct {
	groups model.Dependencies
	now    time.Time
	// showsPaidText is set if the text of a paid story, and of its paid targets, may be shown.
	showsPaidText bool
	// resolved joins all views of each target, since each group may cut it to other fields.
	resolved map[model.UUID]*Target
	// hidden has the targets that are, or may be, removed, withheld or not public. Not even a copy of such a target is shown.
	hidden map[model.UUID]bool
}

func (s *Story) readTargets() *targets {
	t := &targets{
		groups: model.ParseDependencies(s.Message.Dependencies), now: s.now(), showsPaidText: s.showsPaidText,
		resolved: map[model.UUID]*Target{}, hidden: map[model.UUID]bool{},
	}
	views := map[model.UUID]rawjson.Object{}
	followed := map[model.UUID][]model.UUID{}
	for _, entry := range t.groups.All() {
		if entry.Status != model.StatusOK {
			t.hidden[entry.UUID] = t.hidden[entry.UUID] || entry.Removed || entry.Status != model.StatusMissing
			continue
		}
		views[entry.UUID] = joinedViews(views[entry.UUID], rawjson.ObjectOf(entry.Content))
		for _, group := range entry.Followed {
			for _, next := range group.Entries {
				followed[entry.UUID] = append(followed[entry.UUID], next.UUID)
			}
		}
	}
	for id, view := range views {
		target := t.targetOf(id, members{Object: view}, false)
		t.hidden[id] = t.hidden[id] || target == nil
		if !t.hidden[id] {
			target.followed = distinct(followed[id])
			t.resolved[id] = target
		}
	}
	return t
}

// joinedViews merges two views of a target. Of a member that both have, it keeps the longer value, which was cut less.
func joinedViews(view, other rawjson.Object) rawjson.Object {
	if view == nil || len(view)*len(other) > maxElements {
		return slices.MaxFunc([]rawjson.Object{view, other}, func(a, b rawjson.Object) int { return len(a) - len(b) })
	}
	for _, member := range other {
		name := rawjson.Text(member.Name)
		if len(member.Value) > len(view.Get(name)) {
			view = view.With(name, member.Value)
		}
	}
	return view
}

// targetOf is nil for a document that is not a public page.
func (t *targets) targetOf(id model.UUID, m members, copied bool) *Target {
	m = topOf(Public(&model.Document{Object: m.Object})).split("fields", "details")
	if holdOf(m, t.now).Reason != "" || standInStatus(m) != 0 || isOffSite(m) {
		return nil
	}
	if isPaid(m) && !t.showsPaidText {
		m = topOf(withoutPaidText(m)).split("fields", "details")
	}
	target := &Target{UUID: id, Acronym: m.line("acronym", "details.acronym"), Contact: contactOf(m), members: m, copied: copied}
	target.Title = titleOf(m)
	target.Standfirst = cmp.Or(m.line("standfirst"), m.plain("description", "summary", "fields.standfirst", "fields.trailText"))
	target.Language = languageOf(m.line("locale", "language"))
	for _, member := range m.Object {
		target.size += len(member.Value)
	}
	path, err := pathOf(m, id)
	if writtenPath(m) == "" && m.has("details.url") { // GOV.UK's external content.
		target.URL = markup.Href(m.line("details.url"))
	} else if err == nil && (!copied || writtenPath(m) != "") {
		target.URL = markup.PageURL(path)
	}
	return target
}

func (t *targets) has(id model.UUID) bool { return t.resolved[id] != nil }

func (t *targets) hides(id model.UUID) bool { return id != "" && t.hidden[id] }

// find returns a target, or the story's own copy if the target has never been known. It returns nil if there is nothing to show.
func (t *targets) find(id model.UUID, copied members) *Target {
	if t.has(id) || t.hides(id) || copied.Object == nil {
		return t.resolved[id]
	}
	return t.targetOf(id, copied, true)
}

// picture returns a target's own picture or, for an image set, the picture of one of its members.
func (t *targets) picture(id model.UUID, copied members) Picture {
	set := t.find(id, copied)
	if set == nil {
		return Picture{}
	}
	picture := describedPicture(widest(t.membersOf(set)))
	if picture.URL == "" && !set.members.has("members") {
		return pictureOf(set.members)
	}
	picture.Alt = cmp.Or(picture.Alt, set.members.line("description"))
	picture.Caption = cmp.Or(picture.Caption, set.members.line("caption", "title"))
	return picture
}

// membersOf lists the members of a set that may be shown, each with what the set says about it.
func (t *targets) membersOf(set *Target) (found []members) {
	for _, value := range set.members.list("members") {
		id := referenceOf(value)
		if t.has(id) {
			found = append(found, members{Object: slices.Concat(rawjson.ObjectOf(value), t.resolved[id].members.Object)})
		} else if m := membersOf(value); !t.hides(id) && hasMediaAddress(m) {
			found = append(found, m)
		}
	}
	for _, id := range set.followed {
		if len(found) == 0 && t.has(id) {
			found = append(found, t.resolved[id].members)
		}
	}
	return found
}

func hasMediaAddress(m members) bool {
	return m.has("binaryUrl") || m.has("url") || m.has("dataSource")
}

// breadcrumbs returns the trail of first parents, starting at the root. It stops where a cycle closes. copies has the
// story's own copies of its ancestors.
func (t *targets) breadcrumbs(own model.UUID, parent *Target, copies map[model.UUID]members) (trail []Link) {
	seen := map[model.UUID]bool{own: true}
	for parent != nil && !seen[parent.UUID] && len(trail) < model.MaxFollowDepth {
		seen[parent.UUID] = true
		if parent.Title != "" {
			trail = append(trail, parent.Link)
		}
		next := parent.followed
		if parent.copied {
			next = []model.UUID{linkedID(parent.members.first("links.parent"))}
		}
		parent = nil
		for i := 0; i < len(next) && parent == nil; i++ {
			parent = t.find(next[i], copies[next[i]])
		}
	}
	slices.Reverse(trail)
	return trail
}

// Group lists the dependencies of one group, in any letter case, that may be shown.
func (s *Story) Group(name string) (found []*Target) {
	for _, group := range s.targets().groups {
		if strings.EqualFold(group.Name, name) {
			for _, entry := range group.Entries {
				found = appendSome(found, s.targets().resolved[entry.UUID])
			}
		}
	}
	return found
}

// Targets lists all the dependencies that may be shown, including followed ones.
func (s *Story) Targets() (found []*Target) {
	for _, entry := range s.targets().groups.All() {
		found = appendSome(found, s.targets().resolved[entry.UUID])
	}
	return distinct(found)
}

func firstOf(targets []*Target) *Target {
	if len(targets) == 0 {
		return nil
	}
	return targets[0]
}

func linksTo(targets []*Target) (links []Link) {
	for _, target := range targets {
		if target.Title != "" {
			links = append(links, target.Link)
		}
	}
	return links
}

// referenceOf reads a UUID, a URL that ends in one, or an object with either. It is "" for anything else.
func referenceOf(value jsontext.Value) model.UUID {
	m := membersOf(value)
	id, _ := model.TrailingUUID(cmp.Or(textOf(value, maxLineBytes), m.Text("uuid"), m.Text("id")))
	return id
}
