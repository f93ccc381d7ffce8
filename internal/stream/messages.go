package stream

import (
	"sync"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
)

// versions has, for each request, the range of versions that this package can use. Kafka 2.1 serves every request but
// OffsetForLeaderEpoch.
var versions = map[protocol.ApiKey]struct{ oldest, newest int16 }{
	protocol.ApiVersions:          {0, 0},
	protocol.SaslHandshake:        {1, 1},
	protocol.SaslAuthenticate:     {0, 1},
	protocol.Metadata:             {7, 10},
	protocol.Produce:              {3, 7},
	protocol.Fetch:                {7, 10},
	protocol.ListOffsets:          {2, 4},
	protocol.OffsetForLeaderEpoch: {3, 3},
	protocol.FindCoordinator:      {0, 2},
	protocol.JoinGroup:            {1, 4},
	protocol.SyncGroup:            {0, 2},
	protocol.Heartbeat:            {0, 0}, // kafka-go mixes up the fields of later answers.
	protocol.LeaveGroup:           {0, 0}, // Here too.
	protocol.OffsetCommit:         {5, 6},
	protocol.OffsetFetch:          {2, 5},
	protocol.DescribeGroups:       {0, 2},
	protocol.CreateTopics:         {2, 4},
	protocol.DescribeConfigs:      {1, 2},
}

// registerMessages teaches kafka-go the two requests that it lacks: metadata with topic IDs, and the end of a leader epoch.
var registerMessages = sync.OnceFunc(func() {
	protocol.Register(&metadataRequest{}, &metadataResponse{})
	protocol.Register(&epochRequest{}, &epochResponse{})
})

// failure is the error that a code in a broker's answer stands for, or nil.
func failure(code int16) error {
	if code == 0 {
		return nil
	}
	return kafka.Error(code)
}

type metadataRequest struct {
	_                        struct{}      `kafka:"min=v9,max=v10,tag"`
	Topics                   []wantedTopic `kafka:"min=v7,max=v10"`
	AllowAutoTopicCreation   bool          `kafka:"min=v7,max=v10"`
	IncludeClusterOperations bool          `kafka:"min=v8,max=v10"`
	IncludeTopicOperations   bool          `kafka:"min=v8,max=v10"`
}

type wantedTopic struct {
	IDHigh, IDLow int64  `kafka:"min=v10,max=v10"`
	Name          string `kafka:"min=v7,max=v10"`
}

type metadataResponse struct {
	_              struct{} `kafka:"min=v9,max=v10,tag"`
	ThrottleTimeMs int32    `kafka:"min=v7,max=v10"`
	Brokers        []struct {
		NodeID int32  `kafka:"min=v7,max=v10"`
		Host   string `kafka:"min=v7,max=v10"`
		Port   int32  `kafka:"min=v7,max=v10"`
		Rack   string `kafka:"min=v7,max=v10,nullable"`
	} `kafka:"min=v7,max=v10"`
	ClusterID    string           `kafka:"min=v7,max=v10,nullable"`
	ControllerID int32            `kafka:"min=v7,max=v10"`
	Topics       []describedTopic `kafka:"min=v7,max=v10"`
	Operations   int32            `kafka:"min=v8,max=v10"`
}

type describedTopic struct {
	ErrorCode     int16  `kafka:"min=v7,max=v10"`
	Name          string `kafka:"min=v7,max=v10"`
	IDHigh, IDLow int64  `kafka:"min=v10,max=v10"`
	IsInternal    bool   `kafka:"min=v7,max=v10"`
	Partitions    []struct {
		ErrorCode        int16   `kafka:"min=v7,max=v10"`
		Index, Leader    int32   `kafka:"min=v7,max=v10"`
		LeaderEpoch      int32   `kafka:"min=v7,max=v10"`
		Replicas, InSync []int32 `kafka:"min=v7,max=v10"`
		Offline          []int32 `kafka:"min=v7,max=v10"`
	} `kafka:"min=v7,max=v10"`
	Operations int32 `kafka:"min=v8,max=v10"`
}

type epochRequest struct {
	ReplicaID int32        `kafka:"min=v3,max=v3"`
	Topics    []epochTopic `kafka:"min=v3,max=v3"`
}

type epochTopic struct {
	Name       string           `kafka:"min=v3,max=v3"`
	Partitions []epochPartition `kafka:"min=v3,max=v3"`
}

type epochPartition struct {
	Index, CurrentLeaderEpoch, Epoch int32 `kafka:"min=v3,max=v3"`
}

type epochResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v3,max=v3"`
	Topics         []struct {
		Name       string `kafka:"min=v3,max=v3"`
		Partitions []struct {
			ErrorCode    int16 `kafka:"min=v3,max=v3"`
			Index, Epoch int32 `kafka:"min=v3,max=v3"`
			EndOffset    int64 `kafka:"min=v3,max=v3"`
		} `kafka:"min=v3,max=v3"`
	} `kafka:"min=v3,max=v3"`
}

func (*metadataRequest) ApiKey() protocol.ApiKey  { return protocol.Metadata }             //nolint:revive // kafka-go's spelling.
func (*metadataResponse) ApiKey() protocol.ApiKey { return protocol.Metadata }             //nolint:revive // kafka-go's spelling.
func (*epochRequest) ApiKey() protocol.ApiKey     { return protocol.OffsetForLeaderEpoch } //nolint:revive // kafka-go's spelling.
func (*epochResponse) ApiKey() protocol.ApiKey    { return protocol.OffsetForLeaderEpoch } //nolint:revive // kafka-go's spelling.
