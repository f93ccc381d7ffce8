package snapshots

import (
	"strings"
	"time"

	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
)

// An erasure outlasts a restore. Each is noted in its document's row, and the notes are carried over the replacement of the tables.
// They keep the backup's rows and files out, and the messages that follow a restore from making the same snapshots again.

// resendTime is how long after a restore the service is taken to be sending earlier states again, under new versions.
const resendTime = 10 * time.Minute

// erasure is a document's last erasure, or zero if there has been none. Its members are microseconds since 1970.
type erasure struct {
	// version and modified come from the document's last message at the time. restored is the time of the last restore since.
	version, modified, restored int64
}

// covers reports whether a message shows a state whose snapshot has been erased.
func (e erasure) covers(message *model.Message) bool {
	if message.Version <= e.version {
		return true
	}
	mayBeResent := e.restored > 0 && message.Version >= e.restored && message.Version < e.restored+resendTime.Microseconds()
	return mayBeResent && modifiedOf(message) <= e.modified
}

func modifiedOf(message *model.Message) int64 {
	return int64(model.InstantOf(message.LastModified, time.Now()))
}

// noteErasure records an erasure of the snapshots that a document has now. It needs a transaction of output.Env.Write.
func noteErasure(tx sqldb.Querier, id model.UUID) error {
	var e erasure
	last, err := lastMessage(tx, id)
	if err != nil {
		return err
	}
	if last != nil {
		e.modified = modifiedOf(last)
	}
	e.version, err = output.LastVersion(tx, name, id)
	if err != nil {
		return err
	}
	return saveErasure(tx, id, e)
}

// aroundRestore runs a replacement of all tables, and erases again what has been erased since the backup was made.
func aroundRestore(tx sqldb.Querier, replace func() error) error {
	began := time.Now()
	if err := tx.ExecAll(keepingErasures...); err != nil {
		return err
	}
	if err := replace(); err != nil {
		return err
	}
	if err := restoreErasures(tx, began); err != nil {
		return err
	}
	erased, err := deleteErased(tx)
	if err != nil {
		return err
	}
	for _, at := range erased {
		if err := tx.Run(queue.Add(queue.Job{Kind: fileKind, Key: at.String(), Priority: queue.Urgent})...); err != nil {
			return err
		}
	}
	return nil
}

// isErasedFile reports whether a key of the bucket is a file of a snapshot that has been erased.
func isErasedFile(q sqldb.Querier, key string) (bool, error) {
	if !strings.HasPrefix(key, folder) {
		return false, nil
	}
	at := addressOfKey(key)
	until, err := erasedUntil(q, at.id)
	return until > 0 && at.taken <= until, err
}
