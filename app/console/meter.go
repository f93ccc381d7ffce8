package console

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"post-publication-combiner/app/ops"
	"post-publication-combiner/internal/config"
	"post-publication-combiner/internal/stream"
	"post-publication-combiner/internal/wait"
)

const (
	meterInterval = 5 * time.Second
	// meterBars is how many intervals the chart shows: ten minutes.
	meterBars = 120
	// barHeight is the height of the chart's viewBox.
	barHeight = 100
)

// meter measures throughput by how the topics' ends move, so it covers all replicas without their talking to each other.
type meter struct {
	cluster *stream.Cluster
	kafka   *config.Kafka

	mu       sync.Mutex
	readings []reading
}

// reading counts the records that had ever been written to the topics at one time.
type reading struct {
	at               time.Time
	events, messages int64
}

func (m *meter) run(ctx context.Context) {
	for pause := time.Duration(0); wait.Sleep(ctx, pause); pause = meterInterval {
		events, eventsErr := m.written(ctx, m.kafka.ContentTopic, m.kafka.MetadataTopic)
		messages, messagesErr := m.written(ctx, m.kafka.CombinedTopic, m.kafka.ForcedTopic)
		if errors.Join(eventsErr, messagesErr) == nil { // The health checks report a failure.
			m.add(reading{time.Now(), events, messages})
		}
	}
}

func (m *meter) written(ctx context.Context, topics ...string) (records int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, ops.PartTimeout)
	defer cancel()
	for _, topic := range topics {
		spans, err := m.cluster.Spans(ctx, topic)
		if err != nil {
			return 0, err
		}
		for _, span := range spans {
			records += span.End
		}
	}
	return records, nil
}

func (m *meter) add(r reading) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readings = slices.DeleteFunc(append(m.readings, r), func(old reading) bool { return r.at.Sub(old.at) > meterBars*meterInterval })
}

type throughput struct{ Events, Messages chart }

// chart has rates in records a second.
type chart struct {
	// Current is set if Now is known, which takes two readings, the later of them recent.
	Current   bool
	Now, Peak float64
	Total     int64
	Bars      []bar
}

// bar is in the chart's coordinates, where the present is at x = meterBars. A bar is wider if readings were missed.
type bar struct{ X, Width, Height float64 }

func (m *meter) throughput() throughput {
	m.mu.Lock()
	defer m.mu.Unlock()
	return throughput{chartOf(m.readings, time.Now(), func(r reading) int64 { return r.events }),
		chartOf(m.readings, time.Now(), func(r reading) int64 { return r.messages })}
}

func chartOf(readings []reading, now time.Time, count func(reading) int64) (c chart) {
	position := func(r reading) float64 { return meterBars - float64(now.Sub(r.at))/float64(meterInterval) }
	for i := 1; i < len(readings); i++ {
		from, to := readings[i-1], readings[i]
		records := max(count(to)-count(from), 0) // A topic that is made anew starts again at 0.
		rate := float64(records) / to.at.Sub(from.at).Seconds()
		c.Peak = max(c.Peak, rate)
		c.Total += records
		if now.Sub(to.at) < 3*meterInterval {
			c.Current, c.Now = true, rate
		}
		if records > 0 {
			c.Bars = append(c.Bars, bar{position(from), position(to) - position(from), rate})
		}
	}
	for i := range c.Bars {
		c.Bars[i].Height = max(c.Bars[i].Height/c.Peak*barHeight, 2)
	}
	return c
}
