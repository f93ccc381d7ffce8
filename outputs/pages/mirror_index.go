package pages

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/site"
)

// fixedFiles are the addresses of the site's own files, but for the sitemap's numbered parts.
func (o *Output) fixedFiles() []string {
	addresses := []string{site.HomeURL, notFoundURL, site.RobotsURL, site.SitemapURL, site.SitemapPartURL(site.SectionsPart)}
	for _, file := range o.files {
		if file.Path != "/"+indexFile { // That is the home page's file.
			addresses = append(addresses, file.Path)
		}
	}
	return addresses
}

func (o *Output) mirrorIndex(ctx context.Context, job *queue.Job) error {
	if err := o.writeIndex(ctx, job.Key); err != nil || !o.env.CDN.Enabled() {
		return err
	}
	return o.env.DB.Write(ctx, func(tx sqldb.Querier) error { return o.env.CDN.Purge(tx, job.Key, job.Priority == queue.Urgent) })
}

func (o *Output) writeIndex(ctx context.Context, address string) (err error) {
	if at := slices.IndexFunc(o.files, func(file site.File) bool { return file.Path == address }); at >= 0 {
		return o.putFile(ctx, mirrorFolder+address, o.files[at].ContentType, o.files[at].Body)
	}
	frame := o.renderer.frame
	var body []byte
	contentType := site.XMLType
	switch {
	case address == site.HomeURL:
		return o.writeHome(ctx)
	case address == notFoundURL:
		contentType = site.HTMLType
		body, err = frame.ErrorPage(web.Error{Status: http.StatusNotFound})
	case address == site.RobotsURL:
		contentType = site.TextType
		body = frame.Robots()
	case frame.Origin != "" && strings.HasPrefix(address, "/sitemap"):
		body, err = o.sitemapFile(ctx, address)
	}
	if err != nil {
		return err
	}
	return o.putFile(ctx, mirrorFolder+address, contentType, body)
}

// writeHome has no front to offer, so it lists the latest stories unless a document is the home page.
func (o *Output) writeHome(ctx context.Context) error {
	frame, key := o.renderer.frame, fileKey(site.HomeURL)
	h, err := o.lookUp(ctx, site.HomeURL, "")
	if err != nil {
		return err
	}
	if h.live() && !frame.FrontPage {
		err := o.writeAnswer(ctx, h, site.HomeURL, key)
		if errors.Is(err, errChanged) {
			return o.writeHome(ctx)
		}
		return err
	}
	latest, err := o.Latest(ctx)
	if err != nil {
		return err
	}
	document, err := frame.RenderHome(site.Home{Latest: latest})
	if err != nil {
		return err
	}
	return o.putFile(ctx, key, site.HTMLType, frame.WithPolicy(document))
}

func (o *Output) sitemapFile(ctx context.Context, address string) ([]byte, error) {
	frame := o.renderer.frame
	if address == site.SitemapURL {
		parts, err := o.SitemapParts(ctx)
		if err != nil {
			return nil, err
		}
		return frame.SitemapIndex(parts)
	}
	if address == site.SitemapPartURL(site.SectionsPart) {
		return frame.SitemapPart([]site.Mapped{{URL: site.HomeURL}})
	}
	part, err := strconv.ParseInt(strings.TrimFunc(address, func(r rune) bool { return r < '0' || r > '9' }), 10, 64)
	if err != nil {
		return nil, err
	}
	entries, err := o.Sitemap(ctx, part)
	if err != nil {
		return nil, err
	}
	return frame.SitemapPart(entries)
}
