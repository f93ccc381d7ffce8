package recipes

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/internal/config"
	"post-publication-combiner/model/rawjson"
)

// An app fills in the fields of a templateUrl itself. The member url has the usual values in their place.
const (
	widthField, qualityField = "#{width}", "#{quality}"
	usualWidth, usualQuality = "1600", "85"
)

// resizer is the address of a picture at an image service, with placeholders. It is "" where there is none.
type resizer string

func (r *resizer) set(text string) error {
	text = strings.NewReplacer(widthField, widthField, qualityField, qualityField, "{width}", widthField, "{quality}", qualityField).
		Replace(text)
	namesPicture := strings.Contains(text, "{url}") || strings.Contains(text, "{path}")
	if !namesPicture || !strings.Contains(text, widthField) || !strings.Contains(text, qualityField) {
		return errors.New("it needs {url} or {path}, and both {width} and {quality}")
	}
	*r = resizer(text)
	return config.HTTP(new(string)).Set(text)
}

// apply points both of a recipe's pictures at the resizer. A recipe without a preview picture gets its featured picture as the preview.
func (r resizer) apply(recipe jsontext.Value) jsontext.Value {
	if r == "" {
		return recipe
	}
	members := rawjson.ObjectOf(recipe)
	featured := r.resized(members.Get("featuredImage"))
	preview := featured
	if !rawjson.IsNull(members.Get("previewImage")) {
		preview = r.resized(members.Get("previewImage"))
	}
	if featured != nil {
		members = members.With("featuredImage", featured)
	}
	if preview != nil {
		members = members.With("previewImage", preview)
	}
	return members.Append(nil)
}

// resized returns a picture, given as an object or a bare address, with the resizer's addresses. It returns
// nil if no resizer could fetch it.
func (r resizer) resized(picture jsontext.Value) jsontext.Value {
	members := rawjson.ObjectOf(picture)
	source, err := url.Parse(strings.TrimSpace(cmp.Or(members.Text("url"), rawjson.Text(picture))))
	isWeb := err == nil && (source.Scheme == "https" || source.Scheme == "http")
	if !isWeb || source.Host == "" {
		return nil
	}
	template := strings.NewReplacer("{url}", url.QueryEscape(source.String()), "{path}", strings.TrimPrefix(source.EscapedPath(), "/")).
		Replace(string(r))
	address := strings.NewReplacer(widthField, usualWidth, qualityField, usualQuality).Replace(template)
	return members.With("url", rawjson.AppendString(nil, address)).With("templateUrl", rawjson.AppendString(nil, template)).Append(nil)
}
