package output_test

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"post-publication-combiner/internal/budget"
	"post-publication-combiner/internal/sqldb"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
	"post-publication-combiner/outputs/output"
	"post-publication-combiner/test/testbed"
)

// probe is the smallest output: it lists the titles that it has applied of each document, and purges them as paths.
type probe struct {
	env      *output.Env
	failing  atomic.Bool
	failures atomic.Int32
}

func (*probe) Describe() output.Description {
	return output.Description{Name: "probe", PublicBucket: true, PrivateBucket: true, Migrations: fstest.MapFS{
		"migrations/001_probe.sql": {Data: []byte(
			`CREATE TABLE probe (id {{.Serial}}, uuid TEXT NOT NULL, title TEXT NOT NULL CHECK (title <> 'unstorable'))`)},
	}}
}

func (p *probe) Open(env *output.Env, _ web.Routes) error {
	p.env = env
	return nil
}

func (*probe) Run(context.Context) error            { return nil }
func (*probe) Backlog(context.Context) (int, error) { return 0, nil }

func (p *probe) Explain(ctx context.Context, id model.UUID) (titles string, err error) {
	_, err = p.env.DB.Read(ctx).Row(`SELECT coalesce(string_agg(title, ' ' ORDER BY id), '') FROM probe WHERE uuid = $1`,
		string(id)).Scan(&titles)
	return titles, err
}

func (p *probe) Apply(_ context.Context, message *output.Message, _ *budget.Lease) (output.Change, error) {
	title := "gone"
	if !message.Deleted {
		title = message.Content.Text("title")
	}
	if title == "unusable" {
		return nil, output.Reject(errors.New("the title is unusable"))
	}
	return output.Change{func(q sqldb.Querier) error {
		if _, err := q.Exec(`INSERT INTO probe (uuid, title) VALUES ($1, $2)`, string(message.UUID), title); err != nil {
			return err
		}
		if p.failing.Load() {
			p.failures.Add(1)
			return errors.New("a passing failure")
		}
		p.env.CDN.Purge(q, "/"+string(message.UUID)+"/a b?", message.Deleted)
		return nil
	}}, nil
}

func newBed(t *testing.T) *testbed.Bed {
	t.Parallel()
	bed := testbed.New(t)
	bed.Env["OUTPUTS"] = "probe"
	return bed
}

// message is a delete where it has no title.
func message(t *testing.T, n int, version int64, title string) *model.Combination {
	m := &model.Combination{UUID: testbed.ID(n), Version: version, Deleted: title == "", Trigger: model.Trigger{Kind: model.TriggerContent}}
	if title != "" {
		var err error
		m.Content, err = model.ParseDocument(testbed.Article(n, 1, `"title":"`+title+`"`))
		require.NoError(t, err)
	}
	return m
}

func state(r *testbed.Replica, n int, member string) string {
	return r.Admin(http.MethodGet, "/admin/documents/"+string(testbed.ID(n)), "").Text("outputs.0." + member)
}

func metrics(r *testbed.Replica) string { return string(r.Get("/metrics").Body) }
