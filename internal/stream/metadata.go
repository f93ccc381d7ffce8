package stream

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"golang.org/x/time/rate"
)

const (
	// metadataTTL bounds how long a change stays unnoticed that causes no error, such as a new partition.
	metadataTTL = 2 * time.Second
	// hedgeDelay is how long one broker has to answer before the next is asked as well.
	hedgeDelay = 300 * time.Millisecond
)

// layout is a topic as a broker last described it. It is never changed.
type layout struct {
	// id is "" on a broker that has no topic IDs.
	id string
	// leaders has each partition's leader, by partition number.
	leaders  []leader
	replicas int
	err      error
}

// leader is the broker that leads a partition. Its address is "" while the partition has no leader.
type leader struct {
	address string
	epoch   int32
}

func (l *layout) equal(other *layout) bool {
	return l.id == other.id && slices.Equal(l.leaders, other.leaders)
}

// leaderOf returns a partition's leader, or the zero leader for a new partition that this metadata does not have yet.
func (l *layout) leaderOf(partition int) leader {
	if partition >= len(l.leaders) {
		return leader{}
	}
	return l.leaders[partition]
}

// layout returns a topic's partitions and leaders. It waits for a broker only the first time, and afterwards answers from memory, even
// in an outage.
func (c *Cluster) layout(ctx context.Context, topic string) (*layout, error) {
	c.mu.Lock()
	known := c.layouts[topic]
	if known == nil {
		c.layouts[topic] = nil
	}
	c.mu.Unlock()
	if known == nil {
		return c.freshLayout(ctx, topic)
	}
	return known, known.err
}

// freshLayout is layout after the next refresh of the metadata. The topic must have been named to Connect or to layout before.
func (c *Cluster) freshLayout(ctx context.Context, topic string) (*layout, error) {
	c.mu.Lock()
	refreshed := c.refreshed
	c.mu.Unlock()
	c.refreshSoon()
	select {
	case <-refreshed:
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := cmp.Or(c.unreachable, ctx.Err()); err != nil {
		return nil, err
	}
	known := c.layouts[topic]
	if known == nil {
		return nil, fmt.Errorf("topic %s: the broker's answer leaves it out", topic)
	}
	return known, known.err
}

// refreshSoon asks for a refresh of the metadata. It is called after every failure that a change of leader could explain.
func (c *Cluster) refreshSoon() {
	select {
	case c.refreshWanted <- struct{}{}:
	default:
	}
}

func (c *Cluster) keepRefreshing(ctx context.Context) {
	pace := rate.NewLimiter(5, 10)
	for pace.Wait(ctx) == nil {
		select {
		case <-c.refreshWanted:
		case <-time.After(metadataTTL):
		case <-ctx.Done():
			return
		}
		c.refresh(ctx)
		c.pool.closeIdle(idleTime)
	}
}

func (c *Cluster) refresh(ctx context.Context) {
	request := &metadataRequest{}
	c.mu.Lock()
	for topic := range c.layouts {
		request.Topics = append(request.Topics, wantedTopic{Name: topic})
	}
	refreshed := c.refreshed
	defer close(refreshed)
	c.refreshed = make(chan struct{})
	c.mu.Unlock()

	answer, err := c.askAny(ctx, request)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unreachable = err
	if err != nil {
		return
	}
	response := answer.(*metadataResponse)
	addresses := map[int32]string{}
	c.brokers = nil
	for _, broker := range response.Brokers {
		addresses[broker.NodeID] = address(broker.Host, broker.Port)
		c.brokers = append(c.brokers, addresses[broker.NodeID])
	}
	c.controller = addresses[response.ControllerID]
	for _, topic := range response.Topics {
		c.layouts[topic.Name] = topic.layout(addresses, c.layouts[topic.Name])
	}
}

func address(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// layout converts a broker's description of a topic. It keeps a leader of the former layout that has a later epoch, since a broker
// that is cut off from its cluster describes the past.
func (t describedTopic) layout(addresses map[int32]string, former *layout) *layout {
	if t.ErrorCode != 0 || len(t.Partitions) == 0 {
		return &layout{err: fmt.Errorf("topic %s: %w", t.Name, cmp.Or(kafka.Error(t.ErrorCode), kafka.LeaderNotAvailable))}
	}
	l := &layout{leaders: make([]leader, len(t.Partitions)), replicas: len(t.Partitions[0].Replicas)}
	if t.IDHigh != 0 || t.IDLow != 0 {
		id := binary.BigEndian.AppendUint64(nil, uint64(t.IDHigh))
		id = binary.BigEndian.AppendUint64(id, uint64(t.IDLow))
		l.id = base64.RawURLEncoding.EncodeToString(id)
	}
	sameTopic := former != nil && l.id != "" && former.id == l.id
	for _, partition := range t.Partitions {
		i := int(partition.Index)
		if i < 0 || i >= len(l.leaders) {
			continue
		}
		l.leaders[i] = leader{addresses[partition.Leader], partition.LeaderEpoch}
		if sameTopic && partition.LeaderEpoch >= 0 && former.leaderOf(i).epoch > partition.LeaderEpoch {
			l.leaders[i] = former.leaders[i]
		}
	}
	return l
}

// askAny returns the first answer that any broker gives. It asks the brokers in the metadata before the brokers in the settings.
func (c *Cluster) askAny(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	type result struct {
		response protocol.Message
		err      error
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	candidates := c.candidates()
	results := make(chan result, len(candidates))
	var failures error
	for asked, failed := 0, 0; failed < len(candidates); {
		var next <-chan time.Time
		if asked < len(candidates) {
			to := route{candidates[asked], control}
			asking.Go(func() {
				response, err := c.pool.call(ctx, to, 2*requestTimeout, request)
				results <- result{response, err}
			})
			asked++
			next = time.After(hedgeDelay)
		}
		select {
		case r := <-results:
			if r.err == nil {
				return r.response, nil
			}
			failures = errors.Join(failures, r.err)
			failed++
		case <-next:
		}
	}
	return nil, cmp.Or(failures, errors.New("there is no broker to ask"))
}

func (c *Cluster) candidates() []string {
	c.mu.Lock()
	addresses := slices.Clone(c.brokers)
	c.mu.Unlock()
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	for _, seed := range c.seeds {
		if !slices.Contains(addresses, seed) {
			addresses = append(addresses, seed)
		}
	}
	return addresses
}
