package search

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of an expression. They keep a query within what both databases parse, and within its time.
const (
	maxExpressionBytes = 8192
	maxNames           = 100
	maxDepth           = 8
)

// parser reads an expression of names: "," is and, "|" is or and binds tighter, and a leading "-" is not.
type parser struct {
	text string
	// meaning gives the condition that one name stands for.
	meaning          func(name string) condition
	at, depth, names int
}

// parseExpression parses a filter's value. Its errors give a position, in characters from 1.
func parseExpression(text string, meaning func(name string) condition) (condition, error) {
	p := parser{text: text, meaning: meaning}
	if len(text) > maxExpressionBytes {
		p.at = maxExpressionBytes
		return condition{}, p.errorf("the expression is longer than %d bytes", maxExpressionBytes)
	}
	c, err := p.all()
	if err == nil && p.at < len(text) {
		err = p.expected(`"," or "|"`)
	}
	return c, err
}

func (p *parser) all() (condition, error) {
	return p.list(allOf, ",", func() (condition, error) { return p.list(anyOf, "|", p.one) })
}

func (p *parser) list(operator operator, separator string, next func() (condition, error)) (condition, error) {
	var parts []condition
	for more := true; more; more = p.take(separator) {
		part, err := next()
		if err != nil {
			return condition{}, err
		}
		parts = append(parts, part)
	}
	return join(operator, parts...), nil
}

func (p *parser) one() (c condition, err error) {
	negated := p.take("-")
	if p.take("(") {
		c, err = p.group()
	} else {
		c, err = p.name()
	}
	if negated {
		c = c.negated()
	}
	return c, err
}

func (p *parser) group() (condition, error) {
	p.depth++
	if p.depth > maxDepth {
		p.at--
		return condition{}, p.errorf("parentheses are nested more than %d deep", maxDepth)
	}
	c, err := p.all()
	p.depth--
	if err == nil && !p.take(")") {
		err = p.expected(`")"`)
	}
	return c, err
}

func (p *parser) name() (condition, error) {
	length := strings.IndexAny(p.text[p.at:]+",", ",|()")
	if length == 0 || p.text[p.at] == '-' {
		return condition{}, p.expected("a name")
	}
	p.names++
	if p.names > maxNames {
		return condition{}, p.errorf("there are more than %d names", maxNames)
	}
	p.at += length
	return p.meaning(p.text[p.at-length : p.at]), nil
}

// take passes over white space, and then over a token if it is next.
func (p *parser) take(token string) bool {
	rest, found := strings.CutPrefix(strings.TrimLeftFunc(p.text[p.at:], unicode.IsSpace), token)
	p.at = len(p.text) - len(rest)
	return found
}

func (p *parser) expected(what string) error {
	if p.at == len(p.text) {
		return p.errorf("expected %s, but the expression ends", what)
	}
	return p.errorf("expected %s, but found %.1q", what, p.text[p.at:])
}

func (p *parser) errorf(format string, args ...any) error {
	return fmt.Errorf("at position %d: %s", utf8.RuneCountInString(p.text[:p.at])+1, fmt.Sprintf(format, args...))
}
