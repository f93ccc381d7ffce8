package fronts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"post-publication-combiner/internal/bucket"
)

// stage is the version of a front or a collection: live or draft.
type stage string

const (
	live  stage = "live"
	draft stage = "draft"
)

// target is one pressed file.
type target struct {
	path  string
	stage stage
}

const (
	configKey                    = "frontsapi/config/config.json"
	collectionsFolder            = "frontsapi/collection/"
	collectionName, pressedName  = "collection.json", "pressed.v2.json"
	pressedFolder, pressedSuffix = "frontsapi/pressed/", "/fapi/" + pressedName
	maxIDBytes, maxSegmentBytes  = 512, 200
)

func collectionKey(id string) string { return collectionsFolder + id + "/" + collectionName }

func collectionID(key string) string {
	return strings.TrimSuffix(strings.TrimPrefix(key, collectionsFolder), "/"+collectionName)
}

func (t target) key() string {
	return t.stage.folder() + t.path + pressedSuffix
}

func (s stage) folder() string { return pressedFolder + string(s) + "/" }

// pressedPaths lists the fronts that have a pressed file at a stage.
func (o *Output) pressedPaths(ctx context.Context, s stage) (paths []string, err error) {
	err = o.env.Private.List(ctx, s.folder(), func(keys []string) error {
		for _, key := range keys {
			if path, isPressed := strings.CutSuffix(strings.TrimPrefix(key, s.folder()), pressedSuffix); isPressed {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths, err
}

// cleanID normalises a front's path or a collection's id, without outer slashes. It refuses an id that could leave its folder, or collide
// with another id's file or that file's temporary files.
func cleanID(text string) (string, error) {
	id := norm.NFC.String(strings.Trim(text, "/ \t\r\n"))
	switch {
	case id == "":
		return "", errors.New("an id or a path may not be empty")
	case len(id) > maxIDBytes:
		return "", fmt.Errorf("%.60q… is longer than %d bytes", id, maxIDBytes)
	case !utf8.ValidString(id) || strings.ContainsFunc(id, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }):
		return "", fmt.Errorf("%q has a backslash or a control character, or is not UTF-8", id)
	}
	for segment := range strings.SplitSeq(id, "/") {
		namesAFile := strings.HasPrefix(segment, collectionName) || strings.HasPrefix(segment, pressedName)
		if strings.Trim(segment, ".") == "" || namesAFile || len(segment) > maxSegmentBytes {
			return "", fmt.Errorf("%q may not have the segment %.60q", id, segment)
		}
	}
	return id, nil
}

// maxFileBytes bounds what is read from the bucket, whoever wrote it.
const maxFileBytes = 8 << 20

var errTooLarge = fmt.Errorf("the file is larger than %d bytes", maxFileBytes)

// file is a key of the private bucket as it was read. body is nil where there was no file, and is cut off just past maxFileBytes.
type file struct {
	key, etag string
	body      []byte
}

func (o *Output) read(ctx context.Context, key string) (file, error) {
	body, etag, err := o.env.Private.Read(ctx, key, maxFileBytes+1)
	return file{key, etag, body}, err
}

// swap replaces a file, or deletes it where body is nil. It returns bucket.ErrReplaced unless the file is still as it was read.
func (o *Output) swap(ctx context.Context, old file, body []byte) error {
	return o.env.Private.Replace(ctx, old.replacedBy(body))
}

func (f file) replacedBy(body []byte) bucket.File {
	return bucket.File{Key: f.key, Body: body, Replaces: f.etag}
}
