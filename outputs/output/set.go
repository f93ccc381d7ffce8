package output

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/outputs/current"
)

//go:embed migrations
var migrations embed.FS

// Set holds every output that the binary has, and runs the outputs that OUTPUTS chooses.
type Set struct {
	known, chosen   []Output
	public, private bucket.Setting
	draftURL        string
	site            siteSettings
	env             Env
	cdn             cdn.CDN
	followers       []*follower
	outcomes        *prometheus.CounterVec
	started         time.Time
	// open is the context of work that several callers share. It ends with Close.
	open  context.Context //nolint:containedctx // Shared work outlives each of its callers.
	close context.CancelFunc
}

// NewSet takes the outputs in the order in which they are to be opened. An output must come after the output that it brings.
func NewSet(known ...Output) *Set {
	return &Set{
		known:   known,
		public:  bucket.Setting{Name: "PUBLIC_BUCKET_URL", Folder: "public", Marker: "recipes/.bucket-id"},
		private: bucket.Setting{Name: "BUCKET_URL", Folder: "private", Marker: ".bucket-id"},
	}
}

// Settings lists the shared settings, and every output's own.
func (s *Set) Settings() []config.Setting {
	settings := append([]config.Setting{
		{Flag: "outputs", Env: "OUTPUTS", Usage: "outputs to run: " + strings.Join(names(s.known), ", "), Value: config.Each(s.choose)},
		{Flag: "publicBucketURL", Env: s.public.Name, Usage: "file:// or s3:// URL for the recipe feed; a folder in DATA_DIR by default",
			Value: config.URL(&s.public.URL, "file", "s3")},
		{Flag: "bucketURL", Env: s.private.Name, Usage: "file:// or s3:// URL for snapshots and fronts; a folder in DATA_DIR by default",
			Value: config.URL(&s.private.URL, "file", "s3")},
		{Flag: "draftContentURL", Env: "DRAFT_CONTENT_URL", Usage: "address of a document's draft, with {uuid}",
			Value: config.WithUUID(config.HTTP(&s.draftURL))},
	}, slices.Concat(s.site.settings(), s.cdn.Settings())...)
	for _, output := range s.known {
		settings = append(settings, output.Describe().Settings...)
	}
	return settings
}

func (s *Set) choose(name string) error {
	i := slices.Index(names(s.known), strings.ToLower(name))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", name, strings.Join(names(s.known), ", "))
	}
	if brings := s.known[i].Describe().Brings; brings != "" {
		if err := s.choose(brings); err != nil {
			return err
		}
	}
	if !slices.Contains(s.chosen, s.known[i]) {
		s.chosen = append(s.chosen, s.known[i])
	}
	return nil
}

func names(outputs []Output) (list []string) {
	for _, output := range outputs {
		list = append(list, output.Describe().Name)
	}
	return list
}

func (s *Set) anyChosen(has func(Description) bool) bool {
	return slices.ContainsFunc(s.chosen, func(output Output) bool { return has(output.Describe()) })
}

// Public reports whether a chosen output opens the port to the public.
func (s *Set) Public() bool { return s.anyChosen(func(d Description) bool { return d.Public }) }

// ShowsImplied reports whether a chosen output needs the dependencies that the FT's format implies.
func (s *Set) ShowsImplied() bool {
	return s.anyChosen(func(d Description) bool { return d.ShowsImplied })
}

// Any reports whether any output is chosen, and so whether the table of current messages is kept.
func (s *Set) Any() bool { return len(s.chosen) > 0 }

// Readers names the chosen outputs that read the table.
func (s *Set) Readers() []string {
	return names(slices.DeleteFunc(slices.Clone(s.chosen), func(output Output) bool {
		_, applies := output.(Applier)
		return !applies && !output.Describe().ServesTable
	}))
}

// tableServer is the name of the output that serves the table as it is, or "".
func (s *Set) tableServer() string {
	for _, output := range s.chosen {
		if d := output.Describe(); d.ServesTable {
			return d.Name
		}
	}
	return ""
}

func (s *Set) followersThat(keep func(*follower) bool) []*follower {
	return slices.DeleteFunc(slices.Clone(s.followers), func(f *follower) bool { return !keep(f) })
}

// tableFollowers lists the followers that want only each document's current message, and not every message.
func (s *Set) tableFollowers() []*follower {
	return s.followersThat(func(f *follower) bool { return !f.description.EveryMessage })
}

func (s *Set) receivers() []*follower {
	return s.followersThat(func(f *follower) bool { return f.remote })
}

// followerNamed returns the follower of an output or a receiver. It is nil for an output that is no Applier.
func (s *Set) followerNamed(name string) *follower {
	if at := slices.IndexFunc(s.followers, func(f *follower) bool { return f.name == name }); at >= 0 {
		return s.followers[at]
	}
	return nil
}

// ChooseImplied chooses each output that its own settings switch on. Call it once the settings have been read.
func (s *Set) ChooseImplied() {
	for _, output := range s.known {
		if output.Describe().Implied && !slices.Contains(s.chosen, output) {
			s.chosen = append(s.chosen, output)
		}
	}
}

// Open completes env with buckets, drafts and the CDN, and opens the chosen outputs. Call Close, also after an error.
func (s *Set) Open(ctx context.Context, env Env, dataDir string, routes web.Routes) (err error) {
	s.started = time.Now()
	s.open, s.close = context.WithCancel(context.WithoutCancel(ctx))
	if err := s.cdn.Validate(); err != nil {
		return err
	}
	if err := bucket.KeepApart(&s.public, &s.private, dataDir); err != nil {
		return err
	}
	if s.anyChosen(func(d Description) bool { return d.PublicBucket }) {
		env.Public, err = s.public.Open(ctx, dataDir)
		if err != nil {
			return err
		}
	}
	if s.anyChosen(func(d Description) bool { return d.PrivateBucket }) {
		env.Private, err = s.private.Open(ctx, dataDir)
		if err != nil {
			return err
		}
	}
	if s.draftURL != "" {
		env.Drafts = firstDraft{env.Drafts, env.Clients.Documents("drafts", "", s.draftURL)}
	}
	env.CDN = &s.cdn
	env.Chosen = names(s.chosen)
	s.site.lend(&env)
	env.set = s
	env.Outflow = web.NewOutflow(env.Budget)
	env.Answers = NewAnswers()
	env.Messages = &current.Table{
		DB: env.DB, Store: env.Store, Budget: env.Budget, Edited: s.queueEdited,
		Whole: s.anyChosen(func(d Description) bool { return d.ServesTable || d.EveryMessage }),
	}
	s.env = env
	s.outcomes = env.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "combiner_output_messages_total", Help: "Combined messages that an output has read, by outcome.",
	}, []string{"output", "outcome"})
	for _, output := range s.chosen {
		own := env
		own.Log = env.Log.WithField("output", output.Describe().Name)
		if err := output.Open(&own, routes); err != nil {
			return err
		}
		s.addFollowers(output)
	}
	return nil
}

func (s *Set) addFollowers(output Output) {
	d := output.Describe()
	if applier, ok := output.(Applier); ok {
		s.followers = append(s.followers, s.newFollower(applier, d.Name, d))
	}
	for _, receiver := range d.Receivers {
		f := s.newFollower(receiver, receiver.Name(), Description{})
		f.remote = true
		f.largeRequests = semaphore.NewWeighted(largeRequestBytes)
		s.followers = append(s.followers, f)
	}
}

// Close cancels the commits that are still running, waits for them, and closes the buckets.
func (s *Set) Close() error {
	if s.close != nil {
		s.close()
	}
	for _, f := range s.followers {
		f.preparations.Wait()
		f.commits.Wait()
	}
	return errors.Join(s.public.Close(), s.private.Close())
}

// Migrate brings the chosen outputs' tables up to date. It also notes what this replica keeps in the table of current messages,
// and queues a new reading of the topics where that table lacks some of it.
func (s *Set) Migrate(ctx context.Context) error {
	if err := s.env.DB.Migrate(ctx, "outputs", migrations); err != nil {
		return err
	}
	if err := s.env.DB.Migrate(ctx, bucket.Schema().Owner, bucket.Schema().Files); err != nil {
		return err
	}
	for _, output := range s.chosen {
		if d := output.Describe(); d.Migrations != nil {
			if err := s.env.DB.Migrate(ctx, d.Name, d.Migrations); err != nil {
				return err
			}
		}
	}
	if err := s.unmarkUnservedTable(ctx); err != nil {
		return err
	}
	if !s.Any() {
		return nil
	}
	return s.env.Messages.NoteWhole(ctx, s.queueHistory)
}
