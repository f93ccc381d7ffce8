package fronts

import (
	"cmp"
	"context"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story/markup"
	"post-publication-combiner/outputs/search"
	"post-publication-combiner/outputs/site"
)

const (
	notAnAddress    = "it is not a path, or an http, https or mailto URL"
	maxAddressBytes = 2048
)

// address returns an editor's address, or "" if it is not safe in a link. The check matters, since other teams render the pressed file too.
func address(given string) string {
	given = strings.TrimSpace(given)
	if given == "" {
		return ""
	}
	parsed, err := url.Parse(strings.ReplaceAll(given, "%", "%25")) // Browsers take a stray %.
	if err != nil || len(given) > maxAddressBytes || !slices.Contains([]string{"", "http", "https", "mailto"}, parsed.Scheme) {
		return ""
	}
	return given
}

// link is where an editor's address leads.
type link struct {
	url string
	// dead says why no page or front of this site answers at the address. It is "" for an address elsewhere.
	dead string
	// ours is set where the address is written as a front's, so that nothing else could answer there.
	ours bool
}

// link resolves an address on this site to the route of the page or the front that it means, and leaves any other address as it is. A page
// takes precedence over a front with the same path, unless the address lacks a leading slash, as fronts' paths do.
func (p *press) link(ctx context.Context, given string) (link, error) {
	given = address(given)
	written, suffix, local := p.splitLocal(given)
	path, err := model.ParsePath(written)
	if !local || err != nil || path == site.HomeURL {
		return link{url: given}, nil //nolint:nilerr // What is not a path is no page's or front's.
	}
	relative := !strings.HasPrefix(written, "/")
	namesFront := strings.HasPrefix(path, site.FrontsURL)
	finders := []func(context.Context, string) (link, error){p.pageLink, p.frontLink}
	switch {
	case namesFront:
		path, finders = path[len(site.FrontsURL)-1:], finders[1:]
	case strings.HasPrefix(path, site.PagesURL):
		path, finders = path[len(site.PagesURL)-1:], finders[:1]
	case p.env.Routed(path) && !relative:
		return link{url: given}, nil
	case relative:
		slices.Reverse(finders)
	}
	unresolved := link{url: given, ours: relative || namesFront}
	for _, find := range finders {
		found, err := find(ctx, path)
		if found.url != "" || err != nil {
			return link{url: found.url + suffix}, err
		}
		unresolved.dead = cmp.Or(unresolved.dead, found.dead)
	}
	if isFile := markup.Href(path) == path; isFile || p.env.Routed(path) {
		return link{url: given}, nil
	}
	unresolved.dead = cmp.Or(unresolved.dead, "no page or front has this path")
	return unresolved, nil
}

// splitLocal cuts an address into its path and what follows. It reports false for an address on another site, or within a page.
func (p *press) splitLocal(given string) (path, suffix string, local bool) {
	if p.frame.Origin != "" && strings.HasPrefix(given, p.frame.Origin+"/") {
		given = given[len(p.frame.Origin):]
	}
	end := strings.IndexAny(given+"?", "?#")
	parsed, err := url.Parse(strings.ReplaceAll(given[:end], "%", "%25"))
	isRelative := err == nil && parsed.Scheme == "" && parsed.Host == ""
	return given[:end], given[end:], isRelative && end > 0
}

// pageLink returns the link to the page at a clean path. It has no URL if no page answers there.
func (p *press) pageLink(ctx context.Context, path string) (link, error) {
	found, err := p.storyAt(ctx, path)
	switch {
	case found.Absence == "":
		return link{url: found.PartURL(p.frame, partNamed(found, path))}, err
	case found.Absence == unknownName:
		return link{}, nil
	case found.Absence == search.Redirect && p.frame.Pages:
		return link{url: site.DocumentURL(path)}, nil
	}
	return link{dead: "its story cannot be shown: " + string(found.Absence)}, nil
}

// frontLink returns the link to the front at a clean path. It has no URL if readers can see no front there.
func (p *press) frontLink(ctx context.Context, path string) (link, error) {
	path = strings.TrimPrefix(path, "/")
	p.sources.watches[watchFront(path)] = true
	exists, hidden, err := frontExists(p.db.Read(ctx), path)
	switch {
	case !exists:
		return link{}, err
	case hidden:
		return link{dead: "its front is hidden"}, nil
	}
	return link{url: site.FrontURL(path)}, nil
}

// checkedLink is link, and reports an address that cannot be used or that leads nowhere.
func (p *press) checkedLink(ctx context.Context, where problem, given string) (link, error) {
	found, err := p.link(ctx, given)
	if found.dead != "" {
		p.report(where, "the link to %.80q is dead: %s", given, found.dead)
	} else if found.url == "" && text(given) != "" {
		p.report(where, "the address %.80q is ignored: %s", given, notAnAddress)
	}
	return found, err
}

// pageHrefs are the links that the sanitiser has taken for base paths.
var pageHrefs = regexp.MustCompile(` href="/pages(/[^"]*)"`)

// relink rewrites the links of sanitised HTML that mean a front, so that they lead to the front.
func (p *press) relink(ctx context.Context, safe string) (string, error) {
	for _, match := range pageHrefs.FindAllStringSubmatch(safe, -1) {
		given := html.UnescapeString(match[1])
		found, err := p.link(ctx, given)
		if err != nil {
			return "", err
		}
		if found.url != given {
			safe = strings.ReplaceAll(safe, match[0], ` href="`+html.EscapeString(found.url)+`"`)
		}
	}
	return safe, nil
}
