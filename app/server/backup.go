package server

import (
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	"post-publication-combiner/app/backup"
	"post-publication-combiner/internal/web"
)

// backupRoutes adds the backup and restore routes, which have no time limit. A backup needs POST, so that a read-only key
// cannot download the whole database.
func (s *Server) backupRoutes() {
	s.Route(http.MethodPost, "/admin/backup", func(w http.ResponseWriter, r *http.Request) error {
		withoutDeadlines(w)
		return s.Ops.Backups.Write(r.Context(), func(file *os.File, size int64) error {
			w.Header().Set("Content-Type", "application/vnd.sqlite3")
			w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
			_, _ = io.Copy(w, file) // The caller notices an answer that is cut short.
			return nil
		})
	})
	s.Route(http.MethodPost, "/admin/restore", func(w http.ResponseWriter, r *http.Request) error {
		withoutDeadlines(w)
		restored, err := s.Ops.Backups.Restore(r.Context(), r.Body)
		if errors.Is(err, backup.ErrUnusable) {
			return web.Errorf(http.StatusBadRequest, "%v", err)
		}
		return answer(w, http.StatusOK, restored, err)
	})
}

func withoutDeadlines(w http.ResponseWriter) {
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Time{}) // A failure means that the caller has gone.
	_ = connection.SetWriteDeadline(time.Time{})
}
