package story

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"
)

// looseAtoms writes the atoms of a story that has no body to place them in, except the atoms in its main block.
func (b guardianBody) looseAtoms() {
	main := mainElements(b.doc)
	for _, atom := range b.doc.object("atoms").allObjects() {
		if !slices.ContainsFunc(main, func(e element) bool { return e.line("atomId") == atom.line("id") }) {
			b.atom(atom)
		}
	}
}

// atomCalled returns the atom with an id. It is empty if the story does not carry that atom.
func (b guardianBody) atomCalled(id string) members {
	if b.atoms == nil {
		b.atoms = map[string]members{}
		for _, atom := range slices.Backward(b.doc.object("atoms").allObjects()) {
			b.atoms[atom.line("id")] = atom
		}
	}
	for _, member := range b.atoms[id].Object {
		b.Charge(len(member.Value))
	}
	return b.atoms[id]
}

// reportStrayAtoms reports the atoms that the body does not embed, if the story has its whole body.
func (b guardianBody) reportStrayAtoms() {
	if b.doc.has("blocks.requestedBodyBlocks") {
		return
	}
	atoms := b.doc.object("atoms").allObjects()
	for _, atom := range atoms[:min(len(atoms), maxAtoms)] {
		id := []byte(atom.line("id"))
		if !bytes.Contains(b.doc.Get("blocks"), id) && !bytes.Contains(b.doc.Get("fields"), id) {
			b.Report("the %.40s atom %.60s is not shown, since the body does not embed it", atom.line("atomType"), id)
		}
	}
}

func (b guardianBody) embeddedAtom(id, kind string) {
	atom := b.atomCalled(id)
	if atom.Object == nil {
		b.Report("the %.40s atom %.60s is not among atoms; ask for it with show-atoms", kind, id)
		return
	}
	b.atom(atom)
}

// atom writes an atom's data, or else its own HTML, which is all that an old atom without an atomType has.
func (b guardianBody) atom(atom members) {
	if b.hasExpired(atom) {
		b.expired(atom)
		return
	}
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
			day := time.UnixMilli(int64(number(written))).UTC()
			days = append(days, day.Format(cmp.Or(eventLayouts[event.line("dateFormat")], dayLayout)))
		}
		b.Put("h4", event.plain("title"))
		b.Put("p.meta", strings.Join(days, " to "))
		b.prose(event.text("body"))
	}
}
