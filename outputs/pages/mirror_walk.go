package pages

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/site"
)

// The walk marks the site's own files and the fronts, then every path that has ever been claimed, and then the files in the bucket
// that nothing accounts for. Its cursor is the id of the last claim that it has passed, and at the end straysCursor.
const (
	straysCursor = "strays"
	walkClaims   = 500
)

// fingerprintOfSettings hashes everything that is fixed at the start and that the files depend on.
func (m *mirror) fingerprintOfSettings() (int64, error) {
	frame := m.frame()
	sample := page{BasePath: "/sample", HTML: `<a href="` + site.DocumentURL("/sample") + `"><a href="` + site.DocumentURL("/") + `">`}
	document, err := sample.document(frame)
	outputs := slices.Sorted(slices.Values(m.env.Chosen)) // Links to their routes are taken out.
	inputs := [][]byte{site.WithPolicy(document, frame.Policy()), fmt.Append(nil, frame.AllLabels(), outputs)}
	if m.fronts() != nil {
		inputs = append(inputs, []byte(m.fronts().Fingerprint()))
	}
	for _, file := range slices.Sorted(maps.Keys(m.static)) {
		inputs = append(inputs, []byte(file), m.static[file].Body)
	}
	return int64(model.DigestOf(inputs...)), err
}

func (m *mirror) walk(ctx context.Context, cursor string) (next string, err error) {
	switch cursor {
	case "":
		return "0", m.markOwnFiles(ctx)
	case straysCursor:
		return "", m.markStrays(ctx)
	}
	after, err := strconv.ParseInt(cursor, 10, 64)
	if err != nil {
		return "", err
	}
	claims, err := listClaimsAfter(m.env.DB.Read(ctx), after, walkClaims)
	if len(claims) == 0 {
		return straysCursor, err
	}
	var routes []string
	for _, c := range claims {
		routes = append(routes, site.DocumentURL(c.path))
		if c.alias() != "" {
			routes = append(routes, site.DocumentURL(c.alias()))
		}
	}
	return strconv.FormatInt(claims[len(claims)-1].id, 10), m.files.MarkAll(ctx, m.filesOf(routes)...)
}

// filesOf leaves out a route that can have no file.
func (m *mirror) filesOf(routes []string) (files []string) {
	for _, route := range routes {
		if file := fileOf(m.renderer.frame.Addresses, route); file != "" {
			files = append(files, file)
		}
	}
	return files
}

// markOwnFiles marks every file but the pages. That includes each file which static/ has ever had, so that a
// file which has left it is removed.
func (m *mirror) markOwnFiles(ctx context.Context) error {
	var files []string
	err := m.env.DB.Write(ctx, func(tx sqldb.Querier) (err error) {
		files, err = addStaticFiles(m.env.DB, tx, slices.Sorted(maps.Keys(m.static)))
		return err
	})
	if err != nil {
		return err
	}
	fronts, err := m.frontFiles(ctx)
	if err != nil {
		return err
	}
	parts, err := m.SitemapParts(ctx)
	if err != nil {
		return err
	}
	for _, part := range parts {
		files = append(files, numberedPart(part))
	}
	fixed := []string{homeFile, notFoundURL, site.RobotsURL, site.SitemapPartURL(site.SectionsPart)}
	return m.files.MarkAll(ctx, slices.Concat(files, fixed, fronts)...)
}

func (m *mirror) frontFiles(ctx context.Context) ([]string, error) {
	if m.fronts() == nil {
		return nil, nil
	}
	paths, err := m.fronts().Paths(ctx)
	routes := make([]string, len(paths))
	for i, path := range paths {
		routes[i] = site.FrontURL(path)
	}
	return append(m.filesOf(routes), fileAt(site.FrontsURL)), err
}

// leftover matches the temporary file of a write or a restore that an earlier release has not finished.
var leftover = regexp.MustCompile(`\.(html|xml)\.([0-9a-f]{16}\.tmp|restoring)$`)

// markStrays marks the files that the service has written and the rest of the walk has not reached: files at earlier addresses, and files
// that a restored database does not know. Files that someone else has put into the folder stay.
func (m *mirror) markStrays(ctx context.Context) error {
	fronts, err := m.frontFiles(ctx)
	if err != nil {
		return err
	}
	return m.env.Public.List(ctx, mirrorFolder+"/", func(keys []string) error {
		var strays []string
		for _, key := range keys {
			file := strings.TrimPrefix(key, mirrorFolder)
			isStray, err := m.isStray(ctx, file)
			if err != nil {
				return err
			}
			if isStray && !slices.Contains(fronts, file) {
				strays = append(strays, file)
			}
		}
		if len(strays) > 0 { // A database that has yet to be filled would take every page for a stray.
			m.env.AwaitFilled(ctx, name)
		}
		return m.files.MarkAll(ctx, strays...)
	})
}

func (m *mirror) isStray(ctx context.Context, file string) (bool, error) {
	if _, isStatic := m.static[file]; isStatic || file == homeFile {
		return false, nil
	}
	if !strings.HasSuffix(file, homeFile) {
		return leftover.MatchString(file) || m.isNumberedPart(file), nil
	}
	if basePath := m.basePathOf(file); basePath != "" {
		h, err := claimFor(ctx, m.env.DB, basePath)
		if err != nil || h.path == basePath || h.status == http.StatusFound {
			return false, err
		}
	}
	const headBytes = 4 << 10
	head, _, err := m.env.Public.Read(ctx, mirrorFolder+file, headBytes)
	return bytes.Contains(head, []byte(site.PolicyMark)) || bytes.Contains(head, []byte(site.RedirectMark)), err
}

// isNumberedPart reports whether a file is a numbered part of the sitemap, which a restored database may have no claim in.
func (m *mirror) isNumberedPart(file string) bool {
	return sitemapFile.MatchString(file) && strings.ContainsAny(file, "0123456789")
}

// unwalked estimates how many paths the walk has yet to mark. It is at least 1 until the walk has ended.
func (m *mirror) unwalked(ctx context.Context) (int, error) {
	cursor, walking, err := m.files.Walking(ctx)
	if err != nil || !walking {
		return 0, err
	}
	if cursor == straysCursor {
		return 1, nil
	}
	after, _ := strconv.ParseInt(cursor, 10, 64) // It is 0 before the first claim.
	newest, err := newestClaim(m.env.DB.Read(ctx))
	return int(max(newest-after, 0)) + 1, err
}
