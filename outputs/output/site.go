package output

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// Link is a title and an address.
type Link struct{ Title, URL string }

// siteSettings are the settings that all public outputs share.
type siteSettings struct {
	presentersDir, policy string
	name, origin          string
	ownAddresses          bool
	links                 []Link
	wholePaidContent      bool
}

// PresentersUsage describes PRESENTERS_DIR.
const PresentersUsage = "folder of the site's own look: <type>.html presenters, _site.html, static/ and labels/"

func (s *siteSettings) settings() []config.Setting {
	return []config.Setting{
		{Flag: "siteName", Env: "SITE_NAME", Default: "The Newsroom", Usage: "name in the masthead of public pages",
			Value: config.Text(&s.name)},
		{Flag: "siteURL", Env: "SITE_URL", Usage: "where readers find the site, for canonical links, the sitemap and feeds",
			Value: config.Value{Set: s.setOrigin}},
		{Flag: "siteLinks", Env: "SITE_LINKS", Usage: "title=address pairs for the masthead, such as Business=/fronts/uk/business",
			Value: config.Each(s.addLink)},
		{Flag: "siteAddresses", Env: "SITE_ADDRESSES", Default: "prefixed", Usage: "prefixed (/pages/vehicle-tax) or own (/vehicle-tax)",
			Value: config.Value{Set: s.setAddresses}},
		{
			Flag: "sitePaidContent", Env: "SITE_PAID_CONTENT", Default: "teaser", Value: config.Value{Set: s.setPaidContent},
			Usage: "teaser (a paid story's headline, standfirst and picture) or whole (for a site that something else guards)",
		},
		{Flag: "siteCSP", Env: "SITE_CSP", Usage: "Content-Security-Policy of public pages", Value: config.Value{Set: s.setPolicy}},
		{Flag: "presentersDir", Env: "PRESENTERS_DIR", Usage: PresentersUsage, Value: config.Folder(&s.presentersDir)},
	}
}

func (s *siteSettings) setOrigin(text string) error {
	s.origin = strings.ToLower(strings.TrimRight(text, "/"))
	address, err := url.Parse(s.origin)
	isWeb := err == nil && (address.Scheme == "http" || address.Scheme == "https")
	if !isWeb || address.Hostname() == "" || s.origin != address.Scheme+"://"+address.Host {
		return errors.New("it is not a scheme and a host with no path, such as https://www.example.com")
	}
	return nil
}

func (s *siteSettings) setAddresses(text string) error {
	s.ownAddresses = strings.EqualFold(text, "own")
	if !s.ownAddresses && !strings.EqualFold(text, "prefixed") {
		return fmt.Errorf("%q is neither prefixed nor own", text)
	}
	return nil
}

func (s *siteSettings) setPaidContent(text string) error {
	s.wholePaidContent = strings.EqualFold(text, "whole")
	if !s.wholePaidContent && !strings.EqualFold(text, "teaser") {
		return fmt.Errorf("%q is neither teaser nor whole", text)
	}
	return nil
}

// setPolicy reads SITE_CSP, which may be written over several lines.
func (s *siteSettings) setPolicy(text string) error {
	s.policy = markup.Line(text)
	if name, _, _ := strings.Cut(s.policy, " "); strings.Contains(name, ":") {
		return errors.New("it is not a list of directives, such as default-src 'self'; leave the header's name out")
	}
	return nil
}

func (s *siteSettings) addLink(entry string) error {
	title, address, _ := strings.Cut(entry, "=")
	link := Link{strings.TrimSpace(title), strings.TrimSpace(address)}
	if link.Title == "" || !markup.IsAddress(link.URL) {
		return fmt.Errorf("%q is not a title and an address, such as Business=/fronts/uk/business", entry)
	}
	s.links = append(s.links, link)
	return nil
}

func (s *siteSettings) lend(env *Env) {
	env.SiteName = s.name
	env.SiteLinks = s.links
	env.SiteURL = s.origin
	env.OwnAddresses = s.ownAddresses
	env.SitePolicy = s.policy
	env.PresentersDir = s.presentersDir
	env.WholePaidContent = s.wholePaidContent
}

// Story reads a message as every public output must: without paid text, unless SITE_PAID_CONTENT is whole.
func (e *Env) Story(message *model.Message) *story.Story {
	if e.WholePaidContent {
		return story.Whole(message)
	}
	return story.Of(message)
}

// Opened returns the Env that Open has lent to the outputs, and the chosen outputs.
func (s *Set) Opened() (*Env, []Output) { return &s.env, s.chosen }
