package pages

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"

	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

func newSanitiser() *bluemonday.Policy {
	policy := bluemonday.UGCPolicy()
	policy.RequireNoFollowOnLinks(false) // The links are the publisher's own.
	policy.AllowURLSchemes("tel")
	policy.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	return policy
}

// markup sanitises a body, fills in its embeds and mends its links. It also drops stray end tags and closes what is
// left open, so that a body cannot spill into the page around it.
func (s *source) markup(body string) template.HTML {
	if body == "" || s.written > maxBytes {
		return ""
	}
	var out strings.Builder
	open := openElements{count: map[string]int{}}
	unsafe, err := site.UnsafeHTML(body)
	if err != nil {
		s.flaws = append(s.flaws, err.Error())
	}
	tokens := html.NewTokenizer(strings.NewReader(s.sanitiser.Sanitize(unsafe)))
	for kind := tokens.Next(); kind != html.ErrorToken && s.written+out.Len() <= maxBytes; kind = tokens.Next() {
		switch kind {
		case html.TextToken:
			s.embed(&out, string(tokens.Raw()), open.count["a"] > 0)
		case html.EndTagToken:
			name, _ := tokens.TagName()
			open.close(&out, string(name))
		default:
			tag := tokens.Token()
			leadToPages(&tag)
			out.WriteString(tag.String())
			open.push(tag.Data)
		}
	}
	for len(open.stack) > 0 {
		open.close(&out, open.stack[0])
	}
	s.written += out.Len()
	return template.HTML(strings.TrimSpace(out.String())) //nolint:gosec // It has been sanitised.
}

var (
	ownRoute = regexp.MustCompile(`^(/pages/|` + site.HomeURL + `|` + site.SearchURL + `$)`)
	fileName = regexp.MustCompile(`(?i)\.(pdf|csv|txt|xml|json|zip|docx?|xlsx?|pptx?|od[tsp]|jpe?g|png|gif|svg|webp|mp[34])$`)
)

// leadToPages takes a link from the root for a base path, as editors mean it, unless it is to a file or to this site's own routes.
func leadToPages(tag *html.Token) {
	for i, attribute := range tag.Attr {
		if attribute.Key != "href" || !strings.HasPrefix(attribute.Val, "/") {
			continue
		}
		address, err := url.Parse(attribute.Val)
		if err == nil && address.Host == "" && !ownRoute.MatchString(address.Path) && !fileName.MatchString(address.Path) {
			tag.Attr[i].Val = "/pages" + attribute.Val
		}
	}
}

type openElements struct {
	stack []string
	count map[string]int
}

func (o *openElements) push(name string) {
	if !slices.Contains([]string{"area", "br", "col", "hr", "img", "wbr"}, name) {
		o.stack = append(o.stack, name)
		o.count[name]++
	}
}

// close ends the innermost element of a name, and all within it. Those that a browser ends by itself are left to it.
func (o *openElements) close(out *strings.Builder, name string) {
	for last := ""; last != name && o.count[name] > 0; {
		last = o.stack[len(o.stack)-1]
		o.stack = o.stack[:len(o.stack)-1]
		o.count[last]--
		if last == name || !slices.Contains([]string{"p", "li", "dt", "dd", "tr", "td", "th"}, last) {
			out.WriteString("</" + last + ">")
		}
	}
}

// embed writes escaped text with its embeds filled in.
func (s *source) embed(out *strings.Builder, text string, inLink bool) {
	for strings.Contains(text, "[") && s.written+out.Len() <= maxBytes {
		match := site.Embed.FindStringSubmatchIndex(text)
		if match == nil {
			break
		}
		out.WriteString(text[:match[0]])
		id, _ := model.ParseUUID(text[match[4]:match[5]])
		switch target := s.embeds[id]; {
		case target == nil:
		case strings.EqualFold(text[match[2]:match[3]], "contact"):
			writeContact(out, target.Title, target.Contact)
		case inLink:
			out.WriteString(html.EscapeString(target.Title))
		default:
			writeLink(out, target.URL, cmp.Or(target.Title, target.URL))
		}
		text = text[match[1]:]
	}
	out.WriteString(text)
}

// writeContact uses only inline elements, since an embed may stand in a paragraph.
func writeContact(out *strings.Builder, title string, contact Contact) {
	out.WriteString(`<span class="contact"><strong>` + html.EscapeString(title) + `</strong>`)
	for _, link := range contact.Links() {
		out.WriteString(" ")
		writeLink(out, string(link.URL), link.Text)
	}
	out.WriteString(`</span>`)
}

func writeLink(out *strings.Builder, address, text string) {
	if address == "" {
		out.WriteString(html.EscapeString(text))
	} else {
		fmt.Fprintf(out, `<a href="%s">%s</a>`, html.EscapeString(address), html.EscapeString(text))
	}
}
