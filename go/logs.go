package kmirror

import (
	"context"
	"time"
)

// A LogStore is the host's partition logs. A method that takes an expectedEnd fails with
// [ErrConflict] unless the log ends there.
type LogStore interface {
	Describe(ctx context.Context, l Leadership) (LogDescription, error)

	// Read gives whole batches, committed or not, from the first whose last offset is at or above
	// offset. They fit in maxBytes, but at least one comes if there is one.
	Read(ctx context.Context, l Leadership, offset int64, maxBytes int) ([]byte, error)

	// Append stores whole batches unchanged, at the offsets and with the epochs that they carry,
	// whatever the write gate says. Producer state follows them, with no check of sequences. An
	// empty log's first batch may begin below its end.
	//
	// The bytes are the buffer that the socket filled. Do not change them, or use them after
	// Append returns.
	Append(ctx context.Context, l Leadership, expectedEnd int64, batches []byte) (
		end, committedEnd int64, err error)

	// Restart drops every batch, epoch and producer, and makes offset both start and end, durably.
	Restart(ctx context.Context, l Leadership, expectedEnd, offset int64) error

	// Trim raises the log's start to offset, which may be inside a batch, or to the committed end
	// if that is lower. It never lowers it. If that empties the log, the last epoch stays.
	Trim(ctx context.Context, l Leadership, offset int64) (start int64, err error)

	// AwaitReplicas waits until the in-sync replicas, or all assigned ones, hold the log as it is
	// now. It gives the brokers that are still awaited at the time-out. It begins after the
	// partition's earlier calls have returned, but later ones do not wait for it.
	AwaitReplicas(ctx context.Context, l Leadership, allAssigned bool, timeout time.Duration) (
		awaited []int32, err error)

	// OpenTransactions gives those that are open at the log's end.
	OpenTransactions(ctx context.Context, l Leadership) ([]OpenTransaction, error)

	// SetWritable opens or closes the write gate, for this leadership only. While it is closed,
	// [Catalog.Gate] judges clients' writes. Once a close returns, none is still on its way.
	SetWritable(ctx context.Context, l Leadership, writable bool) error
}

// A LogDescription says what a log holds.
type LogDescription struct {
	Start, End, CommittedEnd int64
	// Epochs is the history as [Epochs] keeps it. The leader's own is not in it until a batch is.
	Epochs []EpochStart
	// NeverHeldBatch vouches that no replica has ever held a batch, and that none can take a
	// client's. False is safe.
	NeverHeldBatch bool
	// Tiered says that part of it may be in tiered storage, and cannot be cut.
	Tiered bool
	// Tier is read only with Tiered, of a host that has an [UploadHolder].
	Tier Tier
}

// A Tier says where a tiered log's batches are. The host answers without asking the remote tier.
type Tier struct {
	// LocalStart is the first offset on the leader's own disk.
	LocalStart int64
	// CutFloor is just above the highest offset that is uploaded or being uploaded, and 0 if there
	// is none. It is exact after HoldCleanup, and otherwise the best that is known.
	CutFloor int64
	// RoomBytes is how much more may be appended before the local part is larger than the host
	// wants it. It may be negative, and is [math.MaxInt64] for no bound.
	RoomBytes int64
	// Draining says that under the present upload limit, the host will free some of its disk with
	// no further append.
	Draining bool
	// UploadHeld says that local retention would delete a segment which only the limit keeps from
	// being uploaded.
	UploadHeld bool
	// Trouble tells the operator why uploads fail, if they do.
	Trouble string
}

// An UploadHolder is a host whose mirror topics may use tiered storage. It must be a
// [CleanupHolder] too. Its Read serves the remote tier, and a Cut or Restart below the cut floor
// fails with [ErrUnsupported]. docs/tiered-storage.md has the rules.
type UploadHolder interface {
	// AllowUploads lets this leadership upload the segments that end at or below end, which at
	// first is 0. Each call replaces that limit. A topic without a write gate has none.
	AllowUploads(ctx context.Context, l Leadership, end int64) error
}

// A Cutter truncates logs.
type Cutter interface {
	// Cut drops the batches from an offset on, with their epochs and producer state, durably.
	Cut(ctx context.Context, l Leadership, expectedEnd int64, cut Cut) error
}

// A Cut is one truncation.
type Cut struct {
	// Offset is the new end: the end of a batch, or else the log's start, which drops every batch.
	Offset int64
	// The batches from PreserveFrom on first become a durable [Tail], unless that is -1. A host
	// that has no [TailKeeper] refuses any other value as unsupported.
	PreserveFrom int64
	// KeptProducers is for that tail to remember.
	KeptProducers []int64
}

// A TailKeeper keeps the batches that cuts remove, until an operator purges them. A tail that is
// not on this broker gives [ErrNotFound].
type TailKeeper interface {
	// Preserve makes a durable tail of the batches that hold the offsets from begin up to end, and
	// leaves the log as it is. It may fail with [ErrUnsupported].
	Preserve(ctx context.Context, l Leadership, begin, end int64) error
	// ListTails gives every tail on this broker.
	ListTails(ctx context.Context) ([]Tail, error)
	// ReadTail gives at most maxBytes of a tail from byte position on, and none only at its end.
	ReadTail(ctx context.Context, p Partition, id, position int64, maxBytes int) ([]byte, error)
	PurgeTail(ctx context.Context, p Partition, id int64) error
}

// A Tail describes the batches that one Cut or Preserve kept.
type Tail struct {
	Partition Partition
	// ID is higher than that of any earlier tail of the partition on this broker, and not negative.
	ID      int64
	TopicID TopicID
	// The offsets from Begin up to Cut stayed in the log too. After a Preserve, Cut is End.
	Begin, End, Cut int64
	Bytes           int64
	Time            time.Time
	// Location is where an operator finds it, such as a directory.
	Location      string
	KeptProducers []int64
}

// A CleanupHolder is a host whose retention and cleaner follow [Catalog.Cleanup] on every replica.
// One that has neither is one too.
type CleanupHolder interface {
	// AllowCompaction lets each replica compact as if its log ended at end, until HoldCleanup, the
	// end of this leadership or the replica's restart. It need not wait for the followers.
	AllowCompaction(ctx context.Context, l Leadership, end int64) error
	// HoldCleanup takes that back on each assigned replica, and ends any cleanup that is under way
	// there. It waits a few seconds at most.
	HoldCleanup(ctx context.Context, l Leadership) (CleanupExtent, error)
}

// A CleanupExtent says how far retention and compaction have come on the furthest replica.
type CleanupExtent struct {
	Start int64
	// No record at or above CompactedEnd has been removed, or has had another removed. Too high is
	// safe, and costs a new copy of the partition.
	CompactedEnd int64
	// Awaited has the brokers that did not answer, and so are left out.
	Awaited []int32
}

// A ProducerResetter stands in for MIRROR_PID_RESET.
type ProducerResetter interface {
	// ResetProducers makes sure, durably, that no new producer is mistaken for one in the log.
	ResetProducers(ctx context.Context, l Leadership) error
}

// A WriteGuard is a host whose leaders follow [Catalog.Guard]. Its cluster can be closed for a
// switchover, and be the source of synchronous mirroring.
type WriteGuard interface {
	// AwaitGuard waits until each client's write that is still on its way is one that the guard
	// allows, by a catalog no older than the engine's. It gives the transactional producers that
	// were refused since the last call.
	AwaitGuard(ctx context.Context, l Leadership) (refused []int64, err error)
	// SetAckLimit lets this leadership, under [GuardHoldsAcks], acknowledge the writes that end at
	// or below limit, which at first is -1. With refuses, producers get an error that they retry.
	SetAckLimit(ctx context.Context, l Leadership, limit int64, refuses bool) error
	// AbortTransactions begins to abort those producers' undecided transactions that this broker
	// coordinates, and fences the producers. It may fail with [ErrUnsupported].
	AbortTransactions(ctx context.Context, producers []int64) error
}
