package app

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
)

func TestALogEntryIsOneLineOfJSONWhateverItsText(t *testing.T) {
	t.Parallel()
	var out bytes.Buffer
	newLogger(&out).WithTime(time.Date(2026, 3, 1, 10, 0, 0, 0, time.FixedZone("", 3600))).
		WithFields(logrus.Fields{"title": "a\"\n\xff", "count": 2, "version": int64(3), "error": errors.New("away")}).Warn("Two\nlines")

	assert.Equal(t, 1, bytes.Count(out.Bytes(), []byte("\n")))
	assert.JSONEq(t, `{"time":"2026-03-01T09:00:00Z","level":"warning","service_name":"post-publication-combiner","msg":"Two\nlines",
		"title":"a\"\n\ufffd","count":2,"version":3,"error":"away"}`, out.String())
}
