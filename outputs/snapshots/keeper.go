package snapshots

import (
	"context"
	"fmt"
	"math"

	"github.com/tidwall/gjson"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/outputs/output"
)

// Snapshots implements output.SnapshotKeeper.
func (a *Archive) Snapshots(ctx context.Context, id model.UUID, before string) (page []output.Snapshot, more bool, err error) {
	end := timestamp(math.MaxInt64)
	if before != "" {
		if end, err = timestampOf("before", before); err != nil {
			return nil, false, err
		}
	}
	listed, err := listSnapshots(a.env.DB.Read(ctx), id, end, pageSize+1)
	for _, l := range listed[:min(len(listed), pageSize)] {
		info := gjson.ParseBytes(l.Info)
		page = append(page, output.Snapshot{
			Timestamp: l.Timestamp.String(), Reason: info.Get("metadata.reason").Str, Title: info.Get("summary.live.content.title").Str,
			Restorable: !info.Get("summary.live.deleted").Bool(),
		})
	}
	return page, len(listed) > pageSize, err
}

// Compare implements output.SnapshotKeeper.
func (a *Archive) Compare(ctx context.Context, id model.UUID, from, to string) (old, patch []byte, err error) {
	earlier, err := timestampOf("from", from)
	if err != nil {
		return nil, nil, err
	}
	later, err := timestampOf("to", to)
	if err != nil {
		return nil, nil, err
	}
	if patch, err = a.compare(ctx, address{id, earlier}, address{id, later}); err != nil {
		return nil, nil, err
	}
	old, err = a.open(ctx, address{id, earlier})
	return old, patch, err
}

// Message implements output.SnapshotKeeper.
func (a *Archive) Message(ctx context.Context, id model.UUID, at string) (*model.Message, error) {
	taken, err := timestampOf("snapshot", at)
	if err != nil {
		return nil, err
	}
	body, err := a.open(ctx, address{id, taken})
	live := rawjson.ObjectOf(body).Get("live")
	if err != nil || rawjson.IsNull(live) {
		return nil, err
	}
	return model.ParseMessage(live)
}

// Patch implements output.SnapshotKeeper.
func (a *Archive) Patch(from, to []byte) ([]byte, error) {
	a.diffing.Lock()
	defer a.diffing.Unlock()
	if hasMoreTokens(from, a.maxDiffTokens) || hasMoreTokens(to, a.maxDiffTokens) {
		return fmt.Appendf(nil, `[{"op":"replace","path":"","value":%s}]`, to), nil
	}
	return patchBetween(from, to)
}
