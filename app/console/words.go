package console

import (
	"regexp"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// contextBytes is how much unchanged text is kept on each side of an edit, and editBytes how much of one edit.
	contextBytes = 120
	editBytes    = 4000
	// maxPassages bounds the places that are shown of one text.
	maxPassages = 200
)

// passage is one place in which two texts differ, with some of what is around it.
type passage []run

// run is a stretch of text. Mark is "del" or "ins" for an edit, after the HTML element, and "" for unchanged text.
type run struct{ Mark, Text string }

// token is a tag, a word or any other character.
var token = regexp.MustCompile(`(?s)<[^<>]{1,200}>|[\pL\pN\pM]+|.`)

// passagesOf compares two texts word by word. It gives up on detail after a second.
func passagesOf(before, after string) []passage {
	// The library compares characters, so each distinct token stands in as one.
	const firstCode = 0x10000
	var tokens []string
	codes := map[string]rune{}
	encode := func(text string) (encoded []rune) {
		for _, t := range token.FindAllString(text, -1) {
			if codes[t] == 0 {
				codes[t] = firstCode + rune(len(tokens))
				tokens = append(tokens, t)
			}
			encoded = append(encoded, codes[t])
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	marks := map[diffmatchpatch.Operation]string{diffmatchpatch.DiffDelete: "del", diffmatchpatch.DiffInsert: "ins"}
	prefix, suffix := sharedEnds(before, after)
	oldMiddle, newMiddle := before[prefix:len(before)-suffix], after[prefix:len(after)-suffix]
	runs := []run{{"", before[:prefix]}}
	if len(oldMiddle)+len(newMiddle) > maxTextBytes {
		return inContext(append(runs, run{"del", oldMiddle}, run{"ins", newMiddle}, run{"", before[len(before)-suffix:]}))
	}
	for _, edit := range differ.DiffCleanupSemantic(differ.DiffMainRunes(encode(oldMiddle), encode(newMiddle), false)) {
		var text strings.Builder
		for _, code := range edit.Text {
			text.WriteString(tokens[code-firstCode])
		}
		runs = append(runs, run{marks[edit.Type], text.String()})
	}
	return inContext(append(runs, run{"", before[len(before)-suffix:]}))
}

// maxTextBytes bounds the texts that are compared word by word, so that each distinct token can have a Unicode code point.
const maxTextBytes = 1 << 20

// sharedEnds measures, in whole words, what two texts have in common at their start and at their end.
func sharedEnds(a, b string) (prefix, suffix int) {
	const breaks = " \n"
	shortest := min(len(a), len(b))
	for prefix < shortest && a[prefix] == b[prefix] {
		prefix++
	}
	prefix = strings.LastIndexAny(a[:prefix], breaks) + 1
	for suffix < shortest-prefix && a[len(a)-1-suffix] == b[len(b)-1-suffix] {
		suffix++
	}
	if skip := strings.IndexAny(a[len(a)-suffix:], breaks); skip >= 0 {
		return prefix, suffix - skip
	}
	return prefix, 0
}

// inContext leaves out the middle of each long stretch that has not changed.
func inContext(runs []run) (passages []passage) {
	var open passage
	same := ""
	for _, r := range runs {
		if r.Mark == "" || r.Text == "" {
			same += r.Text
			continue
		}
		if open != nil && len(same) > 2*contextBytes {
			passages = append(passages, append(open, run{"", beginning(same, contextBytes)}))
			open = nil
		}
		if len(passages) == maxPassages {
			return append(passages, passage{{"", "… and more"}})
		}
		if open == nil {
			same = ending(same, contextBytes)
		}
		if same != "" {
			open = append(open, run{"", same})
		}
		open = append(open, run{r.Mark, beginning(r.Text, editBytes)})
		same = ""
	}
	if open != nil && same != "" {
		open = append(open, run{"", beginning(same, contextBytes)})
	}
	if open != nil {
		passages = append(passages, open)
	}
	return passages
}

func ending(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return "…" + strings.ToValidUTF8(text[len(text)-bytes:], "")
}
