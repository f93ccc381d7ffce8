package story

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"post-publication-combiner/model/story/markup"
)

// atoms lists all that the story carries, of whatever kind.
func (b guardianBody) atoms() []members {
	b.Charge(len(b.doc.Get("atoms")))
	return b.doc.object("atoms").allObjects()
}

// looseAtoms are those of a story that has no body to place them, but for any in its main block.
func (b guardianBody) looseAtoms() {
	main := mainElements(b.doc)
	for _, atom := range b.atoms() {
		if !slices.ContainsFunc(main, func(e element) bool { return e.line("atomId") == atom.line("id") }) {
			b.atom(atom)
		}
	}
}

func (b guardianBody) embeddedAtom(id, kind string) {
	atoms := b.atoms()
	at := slices.IndexFunc(atoms, func(atom members) bool { return atom.line("id") == id })
	if at < 0 {
		b.Report("the %.40s atom %.60s is not among atoms; ask for it with show-atoms", kind, id)
		return
	}
	b.atom(atoms[at])
}

// atom falls back on the atom's own HTML, which is all that can be read of one from before atoms had an atomType.
func (b guardianBody) atom(atom members) {
	before := b.Len()
	b.In("aside.box", func() {
		if atom.has("atomType") {
			b.atomData(atom)
		}
		if !b.ShowsSince(before) {
			b.HTML(atom.text("defaultHtml"))
		}
	})
	if !b.ShowsSince(before) {
		b.Rewind(before)
		b.Report("the %.40s atom %.60s has nothing that can be shown", atom.line("atomType"), atom.line("id"))
	}
}

func (b guardianBody) atomData(atom members) {
	var data members
	for _, only := range atom.object("data").Object {
		data = membersOf(only.Value)
	}
	title := cmp.Or(data.line("title"), atom.line("title"))
	switch strings.ToLower(atom.line("atomType")) {
	case "media", "audio":
		b.mediaAtom(title, data)
	case "interactive":
		b.HTML(data.text("html"))
	case "chart":
		b.chartAtom(data)
	case "timeline":
		b.timelineAtom(title, data)
	default:
		if !data.has("title") {
			b.Put("h3", title)
		}
		outline{composer: b.composer, quiet: true}.object("", data.Append(nil), 3)
	}
}

// chartAtom gives the figures as a table, since only a script draws them.
func (b guardianBody) chartAtom(data members) {
	b.Put("h3", data.line("furniture.headline"))
	b.prose(data.text("furniture.standfirst"))
	table := data.object("tabularData")
	headers := table.list("rowHeaders")
	b.Table(func(row func(header string, cells []string)) {
		row("", table.lines("columnHeaders"))
		for i, values := range table.list("rowData") {
			if i >= len(headers) || b.Stopped() {
				return
			}
			var cells []string
			for _, value := range listOf(values) {
				cells = append(cells, scalarOf(value))
			}
			row(scalarOf(headers[i]), cells)
		}
	})
	b.Put("p.meta", data.line("furniture.source"))
}

// eventLayouts are those that a timeline's dateFormat names.
var eventLayouts = map[string]string{"year": "2006", "month-year": "January 2006"}

func (b guardianBody) timelineAtom(title string, data members) {
	b.Put("h3", title)
	b.prose(data.text("description"))
	for _, event := range data.objects("events") {
		var days []string
		for _, written := range event.lines("date", "toDate") {
			days = append(days, time.UnixMilli(int64(number(written))).UTC().Format(cmp.Or(eventLayouts[event.line("dateFormat")], dayLayout)))
		}
		b.Put("h4", plain(event.line("title")))
		b.Put("p.meta", strings.Join(days, " to "))
		b.prose(event.text("body"))
	}
}

func (b guardianBody) mediaAtom(title string, data members) {
	var asset members
	for _, candidate := range data.objects("assets") {
		if asset.Object == nil || candidate.code("version") == data.code("activeVersion") && asset.code("version") != data.code("activeVersion") {
			asset = candidate
		}
	}
	poster := cmp.Or(bestAsset(data.objects("posterImage.assets")).line("file"), data.line("posterUrl", "coverUrl"))
	address := ""
	switch {
	case data.has("trackUrl"):
		b.Player("audio", data.line("trackUrl"), "")
	case strings.EqualFold(asset.line("platform"), "youtube"):
		address = youTube(asset.line("id"))
		b.Image(poster, "")
	case markup.IsAddress(asset.line("id")):
		b.Player("video", asset.line("id"), poster)
	}
	b.In("p", func() { b.Link(address, title) })
	b.prose(data.text("description"))
}

func youTube(id string) string { return "https://www.youtube.com/watch?v=" + url.QueryEscape(id) }
