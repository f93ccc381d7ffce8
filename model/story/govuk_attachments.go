package story

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
)

// embed fills in govspeak's codes for attachments, images, contacts, links and content blocks.
func (p *govukPage) embed(kind, name string) bool {
	switch kind {
	case "attachment", "attachmentlink", "inlineattachment", "embed:attachments", "embed:attachments:inline":
		attachment := p.named("attachments", name)
		if kind == "attachment" {
			p.placed[attachment.code("id")] = true
			p.In("span.embed", func() { p.attachment(attachment) })
		} else {
			p.attachment(attachment)
		}
	case "image":
		p.picture(describedPicture(p.named("images", name)))
	case "embed:attachments:image":
		attachment := p.named("attachments", name)
		p.picture(Picture{URL: attachment.line("url"), Alt: attachment.line("title")})
	case "contact", "embed:link":
		if len(name) < 7 && number(name) > 0 { // Whitehall's own number for a contact, which no other application knows.
			p.Report("a body embeds [%s:%s], which is no content_id", kind, name)
			return true
		}
		return p.embedDocument(kind, name, "")
	default:
		id, field, _ := strings.Cut(strings.SplitN(name, "|", 2)[0], "/")
		if !strings.HasPrefix(kind, "content_block") {
			return false
		} else if !p.embedDocument(kind, id, field) {
			p.embedByAlias(id, field)
		}
	}
	return true
}

// named finds an attachment or an image by any of the names that govspeak takes, or else by its place in the list, from 1.
// A name such as "#2" is only a place.
func (p *govukPage) named(list, name string) members {
	p.Charge(len(p.details.Get(list)))
	fileName := func(text string) string { return strings.ToLower(strings.ReplaceAll(path.Base(text), " ", "_")) }
	items := p.details.objects(list)
	for _, item := range items {
		names := []string{item.code("id"), item.line("content_id"), item.line("filename"), item.line("url")}
		if slices.ContainsFunc(names, func(own string) bool { return own != "" && fileName(own) == fileName(name) }) {
			return item
		}
	}
	place := number(strings.TrimPrefix(name, "#"))
	if place >= 1 && place <= len(items) {
		return items[place-1]
	}
	p.Report("a body embeds %.80q, which is not among details.%s", name, list)
	return members{}
}

func (p *govukPage) embedDocument(kind, name, field string) bool {
	id, ok := model.ParseUUID(name)
	if !ok {
		return false
	}
	target := p.linked(id)
	if target == nil {
		target = p.resolve(id, members{})
	}
	p.embedTarget(kind, target, field)
	return true
}

func (p *govukPage) embedByAlias(alias, field string) {
	for _, link := range p.links.own {
		p.Charge(100)
		if link.copied.line("content_id_alias") == alias {
			p.embedTarget("", p.targets.ofLink(link), field)
			return
		}
	}
	p.Report("the content block %.80q is embedded, but is not among links", alias)
}

// embedTarget takes a field such as "rates/basic/amount" for a part of a content block.
func (p *govukPage) embedTarget(kind string, target *Target, field string) {
	if target == nil {
		return
	}
	p.Charge(target.size)
	details := target.members.object("details")
	value := details.at(strings.ReplaceAll(field, "/", "."))
	o := outline{composer: p.composer, page: p, quiet: true}
	switch {
	case kind == "embed:link":
		p.Link(target.URL, cmp.Or(target.Title, target.URL))
	case scalarOf(value) != "":
		p.Text(scalarOf(value))
	case field != "":
		p.Block("div.box", func() { o.object("", value, 3) })
	case details.Object == nil || details.has("phone") || details.has("email"):
		p.contactCard(target.Title, target.Contact)
	default:
		p.Block("div.box", func() {
			p.Put("h3", target.Title)
			o.members(members{Object: details.Without("title")}, 4)
		})
	}
}

// attachments lists the attachments that the page has not shown in full already. Some lists name attachments by their ids.
func (p *govukPage) attachments(list jsontext.Value) {
	p.In("ul.attachments", func() {
		for _, value := range listOf(list) {
			attachment := membersOf(value)
			if attachment.Object == nil {
				attachment = p.named("attachments", scalarOf(value))
			}
			if p.isPlaced(attachment) {
				continue
			}
			p.placed[attachment.code("id")] = true
			p.In("li", func() {
				p.attachment(attachment)
				p.Put("p.meta", references(attachment))
				email := attachment.line("alternative_format_contact_email")
				if attachment.is("accessible", false) && email != "" {
					p.In("p.meta", func() { p.Link(mailTo(email), "Request an accessible format") })
				}
			})
		}
	})
}

// isPlaced reports whether the page shows an attachment already. That includes the older lists, which hold attachments as finished HTML.
func (p *govukPage) isPlaced(attachment members) bool {
	title := bytes.Trim(attachment.Get("title"), `"`)
	for _, name := range []string{"documents", "final_outcome_documents", "public_feedback_documents"} {
		p.Charge(len(p.details.Get(name)) / 10)
		if len(title) > 0 && bytes.Contains(p.details.Get(name), title) {
			return true
		}
	}
	return p.Stopped() || attachment.has("id") && p.placed[attachment.code("id")]
}

// attachment writes a link to an attachment, with its format, size and number of pages.
func (p *govukPage) attachment(m members) {
	if m.Object == nil {
		return
	}
	address := m.line("url")
	p.Link(address, cmp.Or(m.line("title", "filename"), path.Base(address)))
	kind := strings.ToUpper(strings.TrimPrefix(path.Ext(m.line("filename", "url")), "."))
	if m.line("attachment_type") == "html" {
		kind = "HTML"
	} else if m.line("attachment_type") == "external" || len(kind) > 4 {
		kind = ""
	}
	pages := map[string]string{"": "", "0": "", "1": "1 page"}
	count, usual := pages[m.code("number_of_pages")]
	if !usual {
		count = m.code("number_of_pages") + " pages"
	}
	about := joined(", ", kind, fileSize(number(m.code("file_size"))), count)
	if about != "" {
		p.Text(" ")
		p.Put("span.meta", "("+about+")")
	}
}

func fileSize(bytes int) string {
	switch {
	case bytes <= 0:
		return ""
	case bytes < 1<<20:
		return fmt.Sprintf("%d KB", max(bytes>>10, 1))
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/(1<<20))
}

func references(m members) string {
	var found []string
	for _, kind := range [][2]string{
		{"isbn", "ISBN "}, {"unique_reference", ""}, {"command_paper_number", ""}, {"hoc_paper_number", "HC "},
		{"parliamentary_session", ""},
	} {
		if m.line(kind[0]) != "" {
			found = append(found, kind[1]+m.line(kind[0]))
		}
	}
	if found == nil {
		return ""
	}
	return "Ref: " + strings.Join(found, ", ")
}
