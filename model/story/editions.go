package story

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story/markup"
)

// This file answers a store's questions about how one write of a document relates to another.

// StandsIn reports whether a document is a redirect, or a notice that a page has gone.
func StandsIn(doc *model.Document) bool {
	if isUnpublished(topOf(doc)) {
		doc = afterUnpublishing(topOf(doc))
	}
	return standInStatus(topOf(doc)) != 0
}

// CheckRedirect fails for a redirectTo that would put a dead end in place of the page at a clean path.
func CheckRedirect(doc *model.Document, path string) error {
	m := topOf(doc)
	switch destination := m.source("redirectTo"); {
	case !m.has("redirectTo"):
		return nil
	case !markup.IsAddress(destination):
		return fmt.Errorf("redirectTo is %.80s, which is neither a path that starts with / nor an http or https URL",
			string(m.Get("redirectTo")))
	case strings.TrimSuffix(destination, "/") == strings.TrimSuffix(path, "/"):
		return errors.New("redirectTo is the document's own path")
	}
	return nil
}

// StatesIdentity reports whether a document has a UUID or a code of its own. Without one, its UUID is made from its address.
func StatesIdentity(doc *model.Document) bool {
	m := topOf(doc)
	_, idIsUUID := model.TrailingUUID(m.Text("id"))
	return idIsUUID || !rawjson.IsNull(m.Get("uuid")) || m.has("content_id") || m.has("fields.internalComposerCode")
}

// IsOurs reports whether a document is in this service's own format, or the FT's.
func IsOurs(doc *model.Document) bool {
	_, ours := formatOf(topOf(doc)).(ft)
	return ours
}

// PayloadVersion is the number by which GOV.UK's Publishing API orders its writes, or 0.
func PayloadVersion(doc *model.Document) int64 {
	version, _ := strconv.ParseInt(topOf(doc).code("payload_version"), 10, 64) // What is no number orders nothing.
	return max(version, 0)
}

// bookkeeping has the folded names of the members that TextDigest ignores: those that publishing a draft may change, and the UUID and path.
// In a Guardian story they lie within "fields".
var bookkeeping = markup.Set(`uuid basepath
	draft publishat embargodate publicationstate accesslimited authbypassids publishtime publishingscheduledat
	scheduledpublishingdelayseconds islive scheduledpublicationdate
	publisheddate firstpublisheddate webpublicationdate firstpublicationdate firstpublishedat publishedat
	lastmodified updatedat publicupdatedat lasteditedat publishingapifirstpublishedat publishingapilasteditedat
	publishreference publishingrequestid govukrequestid payloadversion lockversion statehistory warnings internalrevision`)

// TextDigest is the same for two writes that differ only in their UUIDs, paths, marks of a draft or a schedule, times and counters.
// Spaces between values, escapes and the order of members do not count.
func TextDigest(doc *model.Document) model.Digest { return model.Digest(digestOfText(doc.Object) | 1) }

func digestOfText(object rawjson.Object) (sum uint64) {
	var room [maxFoldedName]byte
	for _, member := range object {
		switch name := foldedName(room[:0], member.Name); {
		case bookkeeping[string(name)]:
		case string(name) == "fields" && member.Value.Kind() == '{':
			sum += digestOfText(rawjson.ObjectOf(member.Value))
		default:
			sum += pair(digestOfValue(member.Name, 0), digestOfValue(member.Value, 0))
		}
	}
	return sum
}

// maxComparedDepth bounds how often a byte is scanned. A value that lies deeper is compared as it is written.
const maxComparedDepth = 12

func digestOfValue(value jsontext.Value, depth int) (sum uint64) {
	switch kind := value.Kind(); {
	case kind == '"' && bytes.IndexByte(value, '\\') >= 0:
		text, _ := jsontext.AppendUnquote(make([]byte, 0, len(value)), value) // A lone surrogate becomes U+FFFD.
		return xxhash.Sum64(text)
	case kind == '"':
		return xxhash.Sum64(value[1 : len(value)-1])
	case kind == '{' && depth < maxComparedDepth:
		for _, member := range rawjson.ObjectOf(value) {
			sum += pair(digestOfValue(member.Name, depth), digestOfValue(member.Value, depth+1))
		}
		return sum
	case kind == '[' && depth < maxComparedDepth:
		for _, element := range rawjson.Elements(value) {
			sum = pair(sum, digestOfValue(element, depth+1))
		}
		return sum
	}
	return xxhash.Sum64(value)
}

// pair hashes two numbers in their order.
func pair(first, second uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], first)
	binary.LittleEndian.PutUint64(both[8:], second)
	return xxhash.Sum64(both[:])
}
