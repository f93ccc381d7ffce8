package store

import (
	"post-publication-combiner/internal/queue"
)

// The kinds of job that look at the document which is their key. rules.Trigger says what each is for.
const (
	Parked   queue.Kind = "parked"
	Delete   queue.Kind = "delete"
	Takedown queue.Kind = "takedown"
	Amend    queue.Kind = "amend"
	Refresh  queue.Kind = "refresh"
	Retract  queue.Kind = "retract"
	Recheck  queue.Kind = "recheck"
	Review   queue.Kind = "review"
	Resend   queue.Kind = "resend"
	Reindex  queue.Kind = "reindex"
	// Audit belongs to a full pass, and BackgroundAudit to the audit that runs in the background.
	Audit           queue.Kind = "audit"
	BackgroundAudit queue.Kind = "patrol"
	// Released makes a change that the brake, or an operator, has let through.
	Released queue.Kind = "released"
	// Timed waits for a time at which a verdict changes by itself, such as the end of an embargo.
	Timed queue.Kind = "timed"
)

// The kinds of job that find a target's dependants.
const (
	// FanOut refreshes the dependants whose messages do not show the target as it is now.
	FanOut queue.Kind = "fanout"
	// Reread is a FanOut that waits for a target which could not be read, or whose answer was provisional.
	Reread queue.Kind = "reread"
	// Removal takes a removed document out of its dependants and the outputs. Any replica does it, also while Kafka is away.
	Removal queue.Kind = "removal"
)

// CatchUp restores to a rewound database what Kafka has had since the job's Written time. Any replica may run it.
const CatchUp queue.Kind = "catch-up"

// Announce sends the events of one request to the built-in content store. Its key identifies the request.
const Announce queue.Kind = "announce"

// The kinds of which there is one job at most, whose key is Singleton.
const (
	// ListForReindex queues every document for a reindex, and ListForAudit for an audit.
	ListForReindex queue.Kind = "listing"
	ListForAudit   queue.Kind = "survey"
	// ScheduleAudit queues the background audit's checks, Brake decides on held changes, and WatchLateWrites looks for late writes.
	ScheduleAudit   queue.Kind = "rota"
	Brake           queue.Kind = "brake"
	WatchLateWrites queue.Kind = "watch"
)

// Singleton is the key of jobs that are about no document. It gives them a work partition, and so an owner. It sorts first, so a group
// commit locks it before any other key.
const Singleton = "00000000-0000-0000-0000-000000000000"

// Pending lists the kinds of job that operators see as pending work.
var Pending = []queue.Kind{Parked, Delete, Takedown, Amend, Review, FanOut, Removal, Refresh, Retract, Recheck, Reread, Resend, Reindex,
	ListForReindex, Released, Announce}

// IsPrecaution reports whether a kind only looks again at something that has been dealt with. No message waits for it.
func IsPrecaution(kind queue.Kind) bool { return kind == Recheck || kind == Reread || kind == Delete }
