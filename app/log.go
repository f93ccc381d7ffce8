package app

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sirupsen/logrus"

	"post-publication-combiner/app/server"
)

func newLogger(out io.Writer) *logrus.Logger {
	log := logrus.New()
	log.SetOutput(out)
	log.SetFormatter(lineFormatter{})
	return log
}

// lineFormatter writes JSON lines. Every message is logged, and logrus's own formatter would take a tenth of a message's CPU time.
type lineFormatter struct{}

func (lineFormatter) Format(entry *logrus.Entry) ([]byte, error) {
	buffer := entry.Buffer
	if buffer == nil {
		buffer = new(bytes.Buffer)
	}
	line := entry.Time.UTC().AppendFormat(append(buffer.AvailableBuffer(), `{"time":"`...), time.RFC3339Nano)
	line = append(line, `","level":"`...)
	line = append(line, entry.Level.String()...)
	line = append(line, `","service_name":"`+server.Name+`","msg":`...)
	line = quote(line, entry.Message)

	names := make([]string, 0, 8)
	for name := range entry.Data {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		line = append(quote(append(line, ','), name), ':')
		switch value := entry.Data[name].(type) {
		case string:
			line = quote(line, value)
		case int:
			line = strconv.AppendInt(line, int64(value), 10)
		case int64:
			line = strconv.AppendInt(line, value, 10)
		default:
			line = quote(line, fmt.Sprint(value))
		}
	}
	buffer.Write(append(line, "}\n"...))
	return buffer.Bytes(), nil
}

func quote(line []byte, text string) []byte {
	line, _ = jsontext.AppendQuote(line, text) // Invalid UTF-8 becomes U+FFFD.
	return line
}
