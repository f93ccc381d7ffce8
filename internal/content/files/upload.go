package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"post-publication-combiner/internal/content"
	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
	"post-publication-combiner/model/story"
)

// upload streams the documents of some files, as JSON lines.
type upload struct {
	*Publisher
	// splits lets it go on in another request where one is full. stored counts the documents of those that have succeeded.
	splits bool
	stored int
	read   int64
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
	reader := content.NewReader(progressReader{from, u})
	for number := 1; ; number++ {
		document, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return unreadable{err}
		}
		named, err := withIdentity(document)
		if err != nil {
			return unreadable{fmt.Errorf("document %d: %w", number, err)}
		}
		if err := u.add(ctx, named); err != nil {
			return err
		}
	}
}

// withIdentity gives a story that someone has written by hand a uuid, which is the same whenever they send it again.
func withIdentity(document *model.Document) ([]byte, error) {
	_, err := story.Identify(document)
	if err == nil || !rawjson.IsNull(document.Get("uuid")) || document.Get("content_id") != nil {
		return document.Raw, err
	}
	name := document.Text("basePath")
	if name == "" && document.Get("body") != nil {
		name = story.Title(document)
	}
	if name == "" {
		return nil, fmt.Errorf("it is no document in a known format: %w", err)
	}
	path, err := model.ParsePath(name)
	if err != nil {
		return nil, err
	}
	return document.With("uuid", rawjson.AppendString(nil, string(story.UUIDOfPath(path)))).Append(nil), nil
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
