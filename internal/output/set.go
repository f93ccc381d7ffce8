package output

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"post-publication-combiner/internal/bucket"
	"post-publication-combiner/internal/cdn"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/queue"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/web"
	"post-publication-combiner/model"
)

//go:embed migrations
var migrations embed.FS

// Set is the outputs that the binary has, and runs those that OUTPUTS chooses.
type Set struct {
	known, chosen   []Output
	public, private bucket.Setting
	draftURL        string
	site            siteSettings
	env             Env
	cdn             cdn.CDN
	appliers        []*applier
}

// NewSet takes the outputs in the order in which they are opened: each after the one that it brings.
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
		{Flag: "publicBucketURL", Env: s.public.Name, Usage: "file:// or s3:// URL for the recipe feed; a folder in DATA_DIR by default", Value: config.URL(&s.public.URL, "file", "s3")},
		{Flag: "bucketURL", Env: s.private.Name, Usage: "file:// or s3:// URL for snapshots and fronts; a folder in DATA_DIR by default", Value: config.URL(&s.private.URL, "file", "s3")},
		{Flag: "draftContentURL", Env: "DRAFT_CONTENT_URL", Usage: "address of a document's draft, with {uuid}", Value: config.WithUUID(config.HTTP(&s.draftURL))},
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

// Readers names the chosen outputs that have a consumer group.
func (s *Set) Readers() []string {
	return names(slices.DeleteFunc(slices.Clone(s.chosen), func(output Output) bool {
		_, reads := output.(Applier)
		return !reads
	}))
}

// Open completes env with buckets, drafts and the CDN, and opens the chosen outputs. Call Close, also after an error.
func (s *Set) Open(ctx context.Context, env Env, dataDir string, routes web.Routes) (err error) {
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
		env.Drafts = env.Clients.Documents("drafts", "", s.draftURL)
	}
	env.CDN = &s.cdn
	env.Chosen = names(s.chosen)
	s.site.lend(&env)
	s.env = env
	messages := env.Metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "combiner_output_messages_total", Help: "Combined messages that an output has read, by outcome.",
	}, []string{"output", "outcome"})
	large := semaphore.NewWeighted(largeBytes)
	for _, output := range s.chosen {
		if reader, ok := output.(Applier); ok {
			s.appliers = append(s.appliers, newApplier(reader, output.Describe(), &s.env, messages, large))
		}
		own := env
		own.Log = env.Log.WithField("output", output.Describe().Name)
		if err := output.Open(&own, routes); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the buckets.
func (s *Set) Close() error { return errors.Join(s.public.Close(), s.private.Close()) }

// Migrate brings the chosen outputs' tables up to date.
func (s *Set) Migrate(ctx context.Context) error {
	if err := s.env.DB.Migrate(ctx, "outputs", migrations); err != nil {
		return err
	}
	for _, output := range s.chosen {
		if d := output.Describe(); d.Migrations != nil {
			if err := s.env.DB.Migrate(ctx, d.Name, d.Migrations); err != nil {
				return err
			}
		}
	}
	return nil
}

// Run runs the chosen outputs until ctx ends. An output that needs a bucket starts once that has proved to be
// the one that the other replicas use; if it is not, Run returns an error that names the setting.
func (s *Set) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		s.env.Queue.Run(ctx, queue.Everything, s.hideWorker())
		return nil
	})
	group.Go(func() error {
		s.cdn.Run(ctx, s.env.Queue)
		return nil
	})
	for _, output := range s.chosen {
		d := output.Describe()
		group.Go(func() error {
			if err := s.verifyBuckets(ctx, d); err != nil || ctx.Err() != nil {
				return err
			}
			if i := slices.IndexFunc(s.appliers, func(a *applier) bool { return a.name == d.Name }); i >= 0 {
				consumer := &stream.Consumer{
					Cluster: s.env.Cluster, Group: s.env.Kafka.Own(d.Name), Topics: s.topics(),
					WindowRecords: windowRecords, WindowBytes: windowBytes, LeaveLarge: true, Lane: stream.ByKey, Handle: s.appliers[i].handleAll, Mirror: s.env.Store,
				}
				group.Go(func() error { return consumer.Run(ctx) })
			}
			return output.Run(ctx)
		})
	}
	return group.Wait()
}

func (s *Set) topics() []string { return []string{s.env.Kafka.CombinedTopic, s.env.Kafka.ForcedTopic} }

func (s *Set) verifyBuckets(ctx context.Context, d Description) error {
	if d.PublicBucket {
		if err := s.public.Verify(ctx, s.env.Log, s.env.Store.Agree); err != nil {
			return err
		}
	}
	if d.PrivateBucket {
		return s.private.Verify(ctx, s.env.Log, s.env.Store.Agree)
	}
	return nil
}

// State is what one output holds of a document.
type State struct {
	Output string `json:"output"`
	// Version is that of the last message applied, or 0.
	Version int64  `json:"version"`
	State   string `json:"state"`
	Problem string `json:"problem,omitempty"`
}

// Explain asks each chosen output about a document.
func (s *Set) Explain(ctx context.Context, id model.UUID) ([]State, error) {
	states := make([]State, len(s.chosen))
	for i, output := range s.chosen {
		state := &states[i]
		state.Output = output.Describe().Name
		var err error
		state.Version, state.Problem, err = lastApplied(s.env.DB.Read(ctx), state.Output, id)
		if err == nil {
			state.State, err = output.Explain(ctx, id)
		}
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}

// Status is how one output is doing.
type Status struct {
	Output   string `json:"output"`
	Backlog  int    `json:"backlog"`
	Problems int    `json:"problems"`
}

// Statuses lists the chosen outputs, and then the CDN's purges where there is one.
func (s *Set) Statuses(ctx context.Context) ([]Status, error) {
	var statuses []Status
	for _, output := range s.chosen {
		status := Status{Output: output.Describe().Name}
		var err error
		status.Problems, err = countProblems(s.env.DB.Read(ctx), status.Output)
		if err == nil {
			status.Backlog, err = output.Backlog(ctx)
		}
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	if !s.cdn.Enabled() {
		return statuses, nil
	}
	purges, err := s.env.Queue.Total(ctx, cdn.Kind)
	return append(statuses, Status{"cdn", purges.Count, purges.Failing}), err
}

// HasCDN reports whether changed URLs are purged.
func (s *Set) HasCDN() bool { return s.cdn.Enabled() }

// CheckCDN fails while a purge does.
func (s *Set) CheckCDN(ctx context.Context) error {
	failing, _ := s.env.Queue.Failing(ctx, 1, cdn.Kind) // The database's own check reports its being away.
	if len(failing) > 0 {
		return errors.New("purges are failing: " + failing[0].Error)
	}
	return nil
}
