package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/story/markup"
)

// maxRoutes bounds the rows that one document's routes make.
const maxRoutes = 500

// standInClaim returns the claim of a redirect, a gone or a vanished document at its own path. notice is a gone document's page, or nil.
func standInClaim(s *story.Story, notice *page) claim {
	c := claim{path: s.Path, status: s.Status, declared: true, version: s.Message.Version}
	if notice != nil {
		rendered := claimOf(*notice)
		c.page, c.digest = rendered.page, rendered.digest
	} else if s.Status == http.StatusMovedPermanently {
		c.status = http.StatusGone // A route gives it its destination.
	}
	return c
}

// withRoutes adds a story's routes to its claims, the first of which is at the story's own path. A route without a destination answers as
// that first claim does, or redirects to it if it is a page.
func withRoutes(s *story.Story, claims []claim) (all []claim, warnings []string) {
	own := claims[0]
	at := map[string]int{}
	for i, c := range claims {
		at[c.path] = i
	}
	if len(s.Routes) > maxRoutes {
		warnings = append(warnings, fmt.Sprintf("only the first %d routes and redirects count", maxRoutes))
	}
	for _, route := range s.Routes[:min(len(s.Routes), maxRoutes)] {
		path, err := model.ParsePath(route.Path)
		hasBadDestination := route.Destination != "" && (!markup.IsAddress(route.Destination) || route.Destination == path)
		if err != nil || route.Path == "" || hasBadDestination {
			const why = "it has no path, or no usable destination"
			warnings = append(warnings, fmt.Sprintf("the route %.100q is left out, since %s", route.Path, why))
			continue
		}
		i, exists := at[path]
		if !exists {
			i = len(claims)
			at[path] = i
			claims = append(claims, claim{
				path: path, status: own.status, slug: path, declared: true, version: own.version, page: own.page, digest: own.digest,
			})
		}
		c := &claims[i]
		c.prefix = c.prefix || route.Prefix
		if c.declared && route.Destination != "" {
			c.redirectTo(route.Destination, route.Preserve)
		} else if c.declared && c.live() {
			c.redirectTo(strings.TrimPrefix(markup.PageURL(own.path), "/pages"), false)
		}
	}
	if s.Status == http.StatusMovedPermanently && claims[0].status != s.Status {
		warnings = append(warnings, "redirects has no destination for "+s.Path)
	}
	return claims, warnings
}

func (c *claim) redirectTo(destination string, preserve bool) {
	*c = claim{path: c.path, slug: c.slug, version: c.version, prefix: c.prefix, declared: true, status: http.StatusMovedPermanently,
		location: destination, preserve: preserve}
}

// goneTitle heads the notice of a page that has gone.
const goneTitle = "This page is no longer available"

// destination is where a redirect leads a request. rest is what the path adds to the claim's own.
func (c claim) destination(routePrefix, rest, query string) string {
	if !c.declared {
		return routePrefix + markup.PageURL(c.location)
	}
	address, err := url.Parse(c.location)
	if err != nil {
		address = &url.URL{Path: c.location}
	}
	if c.preserve && rest != "" {
		address = address.JoinPath((&url.URL{Path: rest}).EscapedPath())
	}
	if c.preserve {
		address.RawQuery = cmp.Or(address.RawQuery, query)
	}
	if address.Scheme == "" {
		return routePrefix + "/pages" + address.String()
	}
	return address.String()
}
