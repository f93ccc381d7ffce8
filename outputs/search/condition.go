package search

import (
	"slices"
	"strings"
)

type operator byte

const (
	has operator = iota
	allOf
	anyOf
	not
)

// condition is a test of a document's set of terms.
type condition struct {
	operator operator
	term     string
	parts    []condition
}

func hasTerm(term string) condition { return condition{term: term} }

// join combines conditions, and flattens what it can. It needs at least one part unless the operator is allOf.
//
// A negation with nothing to subtract from costs a pass over every document. De Morgan's laws move such negations
// outwards, so a query has one at most.
func join(operator operator, parts ...condition) condition {
	opposites := make([]condition, len(parts))
	negations := 0
	for i, part := range parts {
		opposites[i] = part.negated()
		if part.operator == not {
			negations++
		}
	}
	if negations > 0 && operator == anyOf {
		return join(allOf, opposites...).negated()
	} else if negations > 0 && negations == len(parts) {
		return join(anyOf, opposites...).negated()
	}
	joined := condition{operator: operator}
	for _, part := range parts {
		if part.operator == operator {
			joined.parts = append(joined.parts, part.parts...)
		} else {
			joined.parts = append(joined.parts, part)
		}
	}
	if len(joined.parts) == 1 {
		return joined.parts[0]
	}
	return joined
}

func (c condition) negated() condition {
	if c.operator == not {
		return c.parts[0]
	}
	return condition{operator: not, parts: []condition{c}}
}

func (c condition) holds(terms []string) bool {
	switch c.operator {
	case allOf:
		return !slices.ContainsFunc(c.parts, func(part condition) bool { return !part.holds(terms) })
	case anyOf:
		return slices.ContainsFunc(c.parts, func(part condition) bool { return part.holds(terms) })
	case not:
		return !c.parts[0].holds(terms)
	}
	return slices.Contains(terms, c.term)
}

// syntax is how a database spells a condition. Neither can look up a bare negation, so both subtract.
type syntax struct{ quote, and, or, without string }

func (c condition) in(s syntax) string {
	var wanted, unwanted []string
	switch c.operator {
	case has:
		return s.quote + c.term + s.quote
	case anyOf:
		for _, part := range c.parts {
			wanted = append(wanted, part.in(s))
		}
		return "(" + strings.Join(wanted, s.or) + ")"
	case not:
		c.parts = []condition{c}
	case allOf:
	}
	for _, part := range c.parts {
		if part.operator == not {
			unwanted = append(unwanted, part.parts[0].in(s))
		} else {
			wanted = append(wanted, part.in(s))
		}
	}
	if wanted == nil {
		wanted = []string{hasTerm(everyDocument).in(s)}
	}
	text := "(" + strings.Join(wanted, s.and) + ")"
	if unwanted != nil {
		text = "(" + text + s.without + "(" + strings.Join(unwanted, s.or) + "))"
	}
	return text
}
