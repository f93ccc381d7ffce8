package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"time"

	"post-publication-combiner/clients/content"
	"post-publication-combiner/model"
	"post-publication-combiner/model/story"
	"post-publication-combiner/model/submission"
)

// upload streams the documents of some files, as JSON lines.
type upload struct {
	*Publisher
	// splits allows a further request when one is full. stored counts the documents of the requests that have succeeded.
	splits bool
	stored int
	read   int64
	// filling is Publisher.filled for the request that is being sent.
	filling map[place]origin
	// request is nil until there is a document for it.
	request *request
}

type request struct {
	pipe        *io.PipeWriter
	body        *bufio.Writer
	count, size int
	// ended is closed once receipt and err are set.
	ended   chan struct{}
	receipt content.Receipt
	err     error
}

func (u *upload) send(ctx context.Context, group []file) error {
	for _, f := range group {
		if err := u.sendFile(ctx, f.path); err != nil {
			u.abort(err)
			return err
		}
	}
	return u.finish()
}

func (u *upload) sendFile(ctx context.Context, path string) error {
	from := u.Input
	if path != standardInput {
		opened, err := os.Open(path)
		if err != nil {
			return unreadable{err}
		}
		defer opened.Close()
		from = opened
	}
	reader := submission.NewReader(progressReader{from, u})
	for {
		sent, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unreadable{err}
		}
		if err := u.checkRepeat(sent, path); err != nil {
			return unreadable{err}
		}
		if err := u.add(ctx, sent.Sent); err != nil {
			return err
		}
	}
}

// place is an edition of a story whose UUID is made from its path.
type place struct {
	id   model.UUID
	hold story.HoldKind
}

// origin is the file that has filled a place, and with which text.
type origin struct {
	file string
	text model.Digest
}

// checkRepeat refuses a story without a uuid that would replace a story from another file. If the files go in two requests, the store
// cannot tell that from an edit.
func (u *upload) checkRepeat(sent *submission.Submission, file string) error {
	if sent.Identity != submission.ByPath || sent.IsDelete() {
		return nil
	}
	at, own := place{sent.UUID, story.Release(sent.Document, time.Now()).Kind}, origin{file, story.TextDigest(sent.Document)}
	if earlier, found := u.filled[at]; found && earlier.file != file && earlier.text != own.text {
		return fmt.Errorf("%s: %s has the path %s too, and this story has no uuid. Give each story a path of its own",
			sent, earlier.file, sent.Path)
	}
	u.filling[at] = own
	return nil
}

func (u *upload) add(ctx context.Context, document []byte) error {
	full := u.request != nil && (u.request.count == content.MaxDocuments || u.request.size+len(document) >= content.MaxRequestBytes)
	if full && !u.splits {
		return content.ErrTooLarge
	}
	if full {
		if err := u.finish(); err != nil {
			return err
		}
	}
	if u.request == nil {
		u.request = u.start(ctx)
	}
	r := u.request
	r.count++
	r.size += len(document) + 1
	_, _ = r.body.Write(document) // The writer keeps its failure.
	if err := r.body.WriteByte('\n'); err != nil {
		<-r.ended
		return cmp.Or(r.err, err)
	}
	return nil
}

func (u *upload) start(ctx context.Context) *request {
	body, pipe := io.Pipe()
	r := &request{pipe: pipe, body: bufio.NewWriterSize(pipe, 64<<10), ended: make(chan struct{})}
	go func() {
		defer close(r.ended)
		defer body.Close()
		r.receipt, r.err = u.Post(ctx, body)
	}()
	return r
}

// abort breaks the request off, so that nothing of it is stored.
func (u *upload) abort(why error) {
	if u.request != nil {
		u.request.pipe.CloseWithError(why)
		<-u.request.ended
	}
}

func (u *upload) finish() error {
	r := u.request
	if r == nil {
		return nil
	}
	u.request = nil
	r.pipe.CloseWithError(r.body.Flush())
	<-r.ended
	if r.err != nil {
		return r.err
	}
	u.stored += r.count
	maps.Copy(u.filled, u.filling)
	clear(u.filling)
	u.Stored(r.receipt.Documents)
	return nil
}

type progressReader struct {
	from   io.Reader
	upload *upload
}

func (p progressReader) Read(into []byte) (int, error) {
	n, err := p.from.Read(into)
	u := p.upload
	u.read += int64(n)
	if u.Progress != nil {
		u.Progress(u.done+u.read, u.total)
	}
	return n, err
}
