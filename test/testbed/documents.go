package testbed

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"post-publication-combiner/model"
	"post-publication-combiner/model/rawjson"
)

// ID is the nth UUID.
func ID(n int) model.UUID {
	sum := sha256.Sum256(fmt.Append(nil, n))
	return model.UUID(fmt.Sprintf("%x-%x-4000-8000-%012d", sum[:4], sum[4:6], n))
}

// Stamp is the lastModified of a revision.
func Stamp(revision int) string {
	return time.Unix(1_750_000_000+int64(revision), 0).UTC().Format("2006-01-02T15:04:05.000Z")
}

// Title is the title of a revision.
func Title(revision int) string { return fmt.Sprint("Edition ", revision) }

// Article is a revision of document n. members are JSON such as `"type":"Image"`, which add to its own or replace them.
func Article(n, revision int, members ...string) []byte {
	article := object(fmt.Sprintf(`"uuid":%q,"type":"Article","title":%q,"lastModified":%q`, ID(n), Title(revision), Stamp(revision)))
	for _, member := range object(strings.Join(members, ",")) {
		article = article.With(strings.Trim(string(member.Name), `"`), member.Value)
	}
	return article.Append(nil)
}

func object(members string) rawjson.Object {
	parsed, err := rawjson.ParseObject([]byte("{" + members + "}"))
	if err != nil {
		panic(fmt.Sprintf("a test's JSON is broken: %v: %.200s", err, members))
	}
	return parsed
}

// Annotations is a list as internal-content-api gives it. The ith is about the concept ID(1_000_000+i).
func Annotations(labels ...string) []byte {
	entries := make([]string, len(labels))
	for i, label := range labels {
		entries[i] = fmt.Sprintf(
			`{"id":"http://api.ft.com/things/%s","prefLabel":%q,"predicate":"http://www.ft.com/ontology/annotation/about"}`,
			ID(1_000_000+i), label)
	}
	return []byte("[" + strings.Join(entries, ",") + "]")
}
