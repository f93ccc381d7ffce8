package snapshots

import (
	"context"
	"math"

	"github.com/tidwall/gjson"

	"post-publication-combiner/internal/output"
	"post-publication-combiner/model"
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
		page = append(page, output.Snapshot{Timestamp: l.Timestamp.String(), Reason: info.Get("metadata.reason").Str, Title: info.Get("summary.live.content.title").Str})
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
