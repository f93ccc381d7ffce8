package shadow

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wI2L/jsondiff"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

const (
	// maxComparedBytes is the size above which messages are compared only as bytes, since a JSON comparison decodes both.
	maxComparedBytes = 4 << 20
	// maxPatchBytes bounds one patch, and patchesKept is how many differences keep their patch.
	maxPatchBytes, patchesKept = 32 << 10, 2000
)

// originalMembers is a message's body without the members that this service adds.
func originalMembers(message *model.Message) rawjson.Object {
	return slices.DeleteFunc(rawjson.ObjectOf(bytes.TrimSpace(message.Body)), func(member rawjson.Member) bool {
		return slices.ContainsFunc([]string{"version", "trigger", "recipes", "recipeErrors", "dependencies"}, member.Is)
	})
}

// difference is a pair of messages that do not say the same.
type difference struct {
	key
	// patch leads from the original's message to ours.
	patch []byte
	// members names the top-level members in which the messages differ.
	members   []string
	withdrawn bool
	// revised is set if the messages show different revisions. written is when their event was written.
	revised bool
	written time.Time
}

// annotationMember matches the paths of annotation members that this service keeps and the original drops.
var annotationMember = regexp.MustCompile(`^/metadata/\d+/thing/[^/]+$`)

func (p *Pairs) compare(k key, e *entry, bodies [2][]byte, withdrawn bool) {
	p.paired[k.digest()] = true
	if bytes.Equal(bodies[ours], bodies[theirs]) {
		p.same++
		return
	}
	patch := jsondiff.Patch{{Type: jsondiff.OperationReplace, Path: "", Value: "the messages are too large to compare"}}
	if max(len(bodies[ours]), len(bodies[theirs])) <= maxComparedBytes {
		var err error
		patch, err = jsondiff.CompareJSON(bodies[theirs], bodies[ours]) // Numbers become floats, as they do in the original.
		p.fail(err)
	}
	patch = slices.DeleteFunc(patch, func(op jsondiff.Operation) bool {
		return op.Type == jsondiff.OperationAdd && annotationMember.MatchString(op.Path)
	})
	if len(patch) == 0 {
		p.same++
		return
	}
	d := difference{key: k, withdrawn: withdrawn, written: e.written, patch: []byte("[]")}
	for _, op := range patch {
		member, _, _ := strings.Cut(strings.TrimPrefix(op.Path, "/"), "/")
		d.members = append(d.members, member)
	}
	slices.Sort(d.members)
	d.members = slices.Clone(slices.Compact(d.members))
	d.revised = slices.Contains(d.members, "lastModified") || slices.Contains(d.members, "deleted")
	if len(p.changed) < patchesKept {
		d.patch = encodeWithin(patch)
	}
	p.changed = append(p.changed, d)
}

// encodeWithin encodes a patch. Above maxPatchBytes, it keeps only the first operations, without their values.
func encodeWithin(patch jsondiff.Patch) []byte {
	encoded, _ := json.Marshal(patch) // Its values have been decoded from JSON.
	if len(encoded) <= maxPatchBytes {
		return encoded
	}
	patch = patch[:min(len(patch), 100)]
	for i := range patch {
		patch[i].Value = "…"
	}
	encoded, _ = json.Marshal(patch)
	return encoded
}
