package story

import (
	"html/template"
	"net/url"
	"regexp"
	"strings"
)

// Contact is how to reach someone.
type Contact struct {
	Phones, Emails []string
	// Addresses are postal, each on one line.
	Addresses []string
}

func contactOf(m members) Contact {
	contact := Contact{Phones: m.lines("phone", "details.phone"), Emails: m.lines("email", "details.email")}
	for _, phone := range m.objects("details.phone_numbers") {
		contact.Phones = append(contact.Phones, phone.lines("number")...)
	}
	for _, email := range m.objects("details.email_addresses") {
		contact.Emails = append(contact.Emails, email.lines("email")...)
	}
	for _, address := range m.objects("details.post_addresses") {
		lines := address.lines("title", "street_address", "locality", "region", "postal_code", "world_location")
		contact.Addresses = appendSome(contact.Addresses, strings.Join(lines, ", "))
	}
	return contact
}

// ContactLink is a phone number or an email address, with the URL that calls it or writes to it.
type ContactLink struct {
	Text string
	// URL is empty where the text has no number to call.
	URL template.URL
}

// Links lists the phone numbers, then the email addresses.
func (c Contact) Links() (links []ContactLink) {
	for _, phone := range c.Phones {
		links = append(links, ContactLink{phone, template.URL(dial(phone))}) //nolint:gosec // It has only digits and a plus.
	}
	for _, email := range c.Emails {
		links = append(links, ContactLink{email, template.URL(mailTo(email))}) //nolint:gosec // The scheme is fixed.
	}
	return links
}

var (
	phoneNumber = regexp.MustCompile(`\+?\(?\d+(?:[ .-]?(?:\(\d+\)|\d+\b)|\) ?\d+)*`)
	punctuation = strings.NewReplacer(" ", "", ".", "", "-", "", "(", "", ")", "")
)

// dial takes the first number out of a text such as "+44 (0)20 7946 0000 (9am to 5pm)".
func dial(phone string) string {
	number := phoneNumber.FindString(phone)
	if strings.HasPrefix(number, "+") {
		number = strings.Replace(number, "(0)", "", 1)
	}
	number = punctuation.Replace(number)
	if len(number) < 3 {
		return ""
	}
	return "tel:" + number
}

func mailTo(email string) string { return "mailto:" + url.PathEscape(email) }

// contactCard writes a contact. It uses only inline elements, since an embed may stand in a paragraph.
func (c *composer) contactCard(title string, contact Contact) {
	c.In("span.contact", func() {
		c.Put("strong", title)
		for _, address := range contact.Addresses {
			c.Text(" ")
			c.Put("span", address)
		}
		for _, link := range contact.Links() {
			c.Text(" ")
			c.Link(string(link.URL), link.Text)
		}
	})
}
