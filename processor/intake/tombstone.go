package intake

import (
	"errors"
	"fmt"

	"post-publication-combiner/model"
)

// ErrNoEvent is a tombstone that names no document. It is part of a compacted topic's housekeeping, and no fault.
var ErrNoEvent = errors.New("the record is a tombstone whose key is no UUID")

// bodyOfTombstone returns the event that a record without a value stands for: something has become of the document in its key.
// On the content topic that is an event with a null payload, which deletes the document once the document store has lost it too.
func bodyOfTombstone(key []byte, kind model.TriggerKind) ([]byte, error) {
	id, isUUID := model.TrailingUUID(string(key))
	switch {
	case !isUUID:
		return nil, ErrNoEvent
	case kind == model.TriggerContent:
		return fmt.Appendf(nil, `{"contentUri":"/content/%s","payload":null}`, id), nil
	}
	return fmt.Appendf(nil, `{"payload":{"uuid":"%s"}}`, id), nil
}
