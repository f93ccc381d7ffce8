package pages

import (
	"html/template"
	"net/url"
	"regexp"
	"strings"

	"post-publication-combiner/outputs/site"
)

// Contact is how to reach someone.
type Contact struct{ Phones, Emails []string }

func contactOf(content site.Content) Contact {
	return Contact{
		Phones: lines(content.At("phone"), content.At("details.phone"), content.At("details.phone_numbers.#.number")),
		Emails: lines(content.At("email"), content.At("details.email"), content.At("details.email_addresses.#.email")),
	}
}

// ContactLink is a phone number or an email address, with the URL that calls it or writes to it.
type ContactLink struct {
	Text string
	// URL is empty where the text has no number to call.
	URL template.URL
}

// Links lists the phone numbers, then the addresses.
func (c Contact) Links() (links []ContactLink) {
	for _, phone := range c.Phones {
		links = append(links, ContactLink{phone, dial(phone)})
	}
	for _, email := range c.Emails {
		links = append(links, ContactLink{email, template.URL("mailto:" + url.PathEscape(email))}) //nolint:gosec // The scheme is fixed.
	}
	return links
}

var (
	phoneNumber = regexp.MustCompile(`\+?\(?\d+(?:[ .-]?(?:\(\d+\)|\d+\b)|\) ?\d+)*`)
	punctuation = strings.NewReplacer(" ", "", ".", "", "-", "", "(", "", ")", "")
)

// dial takes the first number out of a text such as "+44 (0)20 7946 0000 (9am to 5pm)".
func dial(phone string) template.URL {
	number := phoneNumber.FindString(phone)
	if strings.HasPrefix(number, "+") {
		number = strings.Replace(number, "(0)", "", 1)
	}
	number = punctuation.Replace(number)
	if len(number) < 3 {
		return ""
	}
	return template.URL("tel:" + number) //nolint:gosec // It has only digits and a plus.
}
