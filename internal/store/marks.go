package store

import "post-publication-combiner/processor/rules"

// marks is the column that holds a row's flags as bits. Its lowest four bits are rules.Parts.
type marks int64

const (
	markParts            marks = 15
	markKeptBackByPolicy marks = 16
	markKeptBackByType   marks = 32
	markExposed          marks = 64
	markInherited        marks = 128
	markUnrecorded       marks = 256
	markHeld             marks = 512
	markRegained         marks = 1024
)

func (m marks) has(mark marks) bool { return m&mark != 0 }

func markIf(condition bool, mark marks) marks {
	if condition {
		return mark
	}
	return 0
}

func (d *Document) marks() marks {
	return marks(d.Allowed.Parts) |
		markIf(d.KeptBack == rules.ReasonPolicy, markKeptBackByPolicy) |
		markIf(d.KeptBack == rules.ReasonType, markKeptBackByType) |
		markIf(d.Exposed, markExposed) |
		markIf(d.Inherited, markInherited) |
		markIf(d.Regained, markRegained) |
		markIf(d.Newest.Unrecorded, markUnrecorded) |
		markIf(d.mayBeHeld, markHeld)
}

func (d *Document) setMarks(m marks) {
	d.Allowed.Parts = rules.Parts(m & markParts)
	d.Exposed = m.has(markExposed)
	d.Inherited = m.has(markInherited)
	d.Newest.Unrecorded = m.has(markUnrecorded)
	d.Regained = m.has(markRegained)
	d.mayBeHeld = m.has(markHeld)
	switch {
	case m.has(markKeptBackByPolicy):
		d.KeptBack = rules.ReasonPolicy
	case m.has(markKeptBackByType):
		d.KeptBack = rules.ReasonType
	}
}
