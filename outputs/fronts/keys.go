package fronts

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// stage is a front's or a collection's version.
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
	configKey                   = "frontsapi/config/config.json"
	collectionName, pressedName = "collection.json", "pressed.v2.json"
	maxIDBytes, maxSegmentBytes = 512, 200
)

func collectionKey(id string) string { return "frontsapi/collection/" + id + "/" + collectionName }

func (t target) key() string {
	return "frontsapi/pressed/" + string(t.stage) + "/" + t.path + "/fapi/" + pressedName
}

// cleanID gives a front's path or a collection's id its one spelling, without outer slashes.
// It refuses whatever could leave its folder, or collide with another's file or with what a folder's driver keeps beside that.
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
		if strings.Trim(segment, ".") == "" || strings.HasPrefix(segment, collectionName) || strings.HasPrefix(segment, pressedName) || len(segment) > maxSegmentBytes {
			return "", fmt.Errorf("%q may not have the segment %.60q", id, segment)
		}
	}
	return id, nil
}
