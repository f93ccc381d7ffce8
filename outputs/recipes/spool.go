package recipes

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"
)

// spool is a temporary file without a name, which the system removes once it is closed. An index is too large for memory.
type spool struct {
	*bufio.Writer
	file *os.File
	size int64
}

func newSpool() (*spool, error) {
	file, err := os.CreateTemp("", "recipe-index-")
	if err != nil {
		return nil, fmt.Errorf("the recipe index needs a writable TMPDIR: %w", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &spool{Writer: bufio.NewWriterSize(file, 64<<10), file: file}, nil
}

// finish ends the writing, and reports any write that has failed.
func (s *spool) finish() (err error) {
	if err := s.Flush(); err != nil {
		return err
	}
	s.size, err = s.file.Seek(0, io.SeekCurrent)
	return err
}

// reader returns a reader of the file, which may be used concurrently with other readers.
func (s *spool) reader() io.ReadSeeker { return io.NewSectionReader(s.file, 0, s.size) }

// close closes the file. The spool may be nil.
func (s *spool) close() {
	if s != nil {
		_ = s.file.Close() // Nothing in it is wanted any more.
	}
}

func (s *spool) gzipped() (*spool, error) {
	out, err := newSpool()
	if err != nil {
		return nil, err
	}
	compressor, _ := gzip.NewWriterLevel(out, gzip.BestSpeed) // The level is valid.
	_, err = io.Copy(compressor, s.reader())
	if err := errors.Join(err, compressor.Close(), out.finish()); err != nil {
		out.close()
		return nil, err
	}
	return out, nil
}

// indexWriter writes one file of the index.
type indexWriter struct {
	*spool
	entries int
}

func newIndexWriter() (*indexWriter, error) {
	out, err := newSpool()
	if err != nil {
		return nil, err
	}
	_, _ = out.WriteString(`{"schemaVersion":1,"recipes":[`) // finish reports a failure.
	return &indexWriter{spool: out}, nil
}

func (w *indexWriter) add(entry []byte) {
	if w.entries > 0 {
		_ = w.WriteByte(',') // finish reports a failure.
	}
	_, _ = w.Write(entry)
	w.entries++
}

func (w *indexWriter) end(updated time.Time) error {
	_, _ = w.WriteString(updated.Format(`],"lastUpdated":"2006-01-02T15:04:05.000Z"}`)) // finish reports a failure.
	return w.finish()
}
