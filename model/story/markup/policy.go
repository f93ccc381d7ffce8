package markup

import "strings"

// kind is how an element is treated. The zero kind loses its tags and keeps its content.
type kind uint8

const (
	inline kind = iota + 1
	block
	// medium is a player, a gauge or an element with no content. It may stand in a paragraph, and parts the words around it.
	medium
	// unseen is dropped with its content, which no reader would see.
	unseen
	// unsupported is dropped with its content, and is reported.
	unsupported
)

var kinds = Index(map[kind]string{
	inline: `a abbr acronym b bdi bdo cite code del dfn em i ins kbd mark picture q rp rt ruby s samp small span strike strong sub sup
		time tt u var`,
	block: `address article aside blockquote caption colgroup dd details div dl dt figcaption figure h1 h2 h3 h4 h5 h6 hgroup li ol p pre
		section summary table tbody td tfoot th thead tr ul`,
	medium:      "audio br col hr img meter progress source track video wbr",
	unseen:      "datalist noembed noframes noscript script style svg template title",
	unsupported: "canvas object select textarea",
})

// IsInline reports whether an element stands within a line of text.
func IsInline(name string) bool { return kinds[name] == inline }

// IsUnseen reports whether an element's content is no text for a reader.
func IsUnseen(name string) bool {
	kind := kinds[name]
	return kind == unseen || kind == unsupported || name == "iframe"
}

// plainBlocks become a div. impliedEnd need no end tag, and voids have none.
var (
	plainBlocks = Set("center fieldset footer form header label legend main nav")
	impliedEnd  = Set("p li dt dd tr td th")
	voids       = Set("area base br col embed hr img input link meta param source track wbr")
)

// media are seen though they hold no text.
var media = Set("img audio video")

// attributes lists the attributes that are kept as they are, by element. Addresses and classes have rules of their own.
var attributes = Set(`*.dir *.id *.lang *.title img.sizes img.width img.height ol.start ol.type ol.reversed li.value details.open
	td.colspan td.rowspan td.headers th.colspan th.rowspan th.headers th.scope th.abbr td.align th.align col.span colgroup.span
	time.datetime ins.datetime del.datetime
	source.type source.media source.sizes track.kind track.srclang track.label
	meter.value meter.min meter.max progress.value progress.max`)

// classes maps the publishers' classes that carry meaning to those of the site's stylesheet. Any other is dropped.
var classes = Index(map[string]string{
	"callout": `application-notice info-notice advisory example information additional-information summary highlight-answer
		place devolved-content`,
	"callout warning": "help-notice",
	"box":             "call-to-action form-download contact address attachment gem-c-attachment n-content-layout element-rich-link",
	"steps":           "steps",
	"unmarked":        "legislative-list",
	"big-number":      "stat-headline",
	"button":          "button govuk-button",
	"credit":          "element-image__credit",
	"pull-quote":      "element-pullquote",
	"visually-hidden": "visuallyhidden govuk-visually-hidden",
})

// Set makes a set of some words.
func Set(words string) map[string]bool { return Index(map[bool]string{true: words}) }

// Index maps each word to the value that it is listed under.
func Index[T comparable](lists map[T]string) map[string]T {
	values := map[string]T{}
	for value, words := range lists {
		for word := range strings.FieldsSeq(words) {
			values[word] = value
		}
	}
	return values
}
