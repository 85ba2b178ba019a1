// Package kmirrortest checks a host of package kmirror, and starts Kafka clusters inside a test.
//
// It calls libkmirror_testkit.so, which it finds through pkg-config.
package kmirrortest

import (
	"time"

	"kmirror"
)

// A Harness runs a cluster of your brokers for one check, and does what [kmirror.Host] cannot. Each
// method returns once it has taken effect, and its error fails the check. The suites learn from the
// Host what the brokers lack, and check that they refuse it.
//
// It may also be a [Sleeper], [ProducerIDs], [Cleaner], [Uploader], [Reader], [Consumers],
// [OffsetAger], [Transactor] or [Peculiar].
type Harness interface {
	// Start starts a new cluster with no topics, groups or mirrors, in which a new topic gets a
	// replica on each broker. Each broker calls start in place of [kmirror.Start], before this
	// returns.
	Start(start kmirror.StartFunc) error
	// Stop ends the cluster and closes its engines. It comes last, even if Start failed.
	Stop() error

	// Elect has that broker lead the partition, in a higher epoch. It is the leader already, or a
	// follower that has the whole log.
	Elect(p kmirror.Partition, broker int32) error
	// Crash has every broker lose whatever it does not promise to keep. It closes its engine, starts
	// another, and gives that the catalog and its leaderships, in higher epochs.
	Crash() error
	// Produce sends one batch to the leader with acks=all, once. Its error fails no check, and
	// wraps [kmirror.ErrRetriable] if a Kafka client would try again. Other calls may come while it
	// waits.
	Produce(p kmirror.Partition, batch []byte) error
}

// A Sleeper has more than one broker.
type Sleeper interface {
	// SetAsleep keeps a broker from fetching, so that it leaves the in-sync replicas.
	SetAsleep(broker int32, asleep bool) error
}

// ProducerIDs is for a host that has a [kmirror.ProducerResetter].
type ProducerIDs interface {
	// NewProducerID does what InitProducerId does for a new producer.
	NewProducerID() (int64, error)
}

// A Cleaner has retention or compaction, neither of which may run by itself.
type Cleaner interface {
	// Clean runs both on every replica, as for a topic with cleanup.policy=compact,delete and a
	// retention.ms of a day.
	Clean(p kmirror.Partition) error
}

// An Uploader is for a host that has a [kmirror.UploadHolder].
type Uploader interface {
	// Upload turns tiered storage on for the topic, unless it is. The leader then closes its active
	// segment, uploads what it may, and deletes its own copy of that.
	Upload(p kmirror.Partition) error
}

// A Reader lets the suites check what consumers see.
type Reader interface {
	// Consume gives the offsets of all records that a read_committed consumer gets now.
	Consume(p kmirror.Partition) ([]int64, error)
}

// Consumers is for a host that has [kmirror.GroupOffsets].
type Consumers interface {
	// FetchOffset gives what OffsetFetch does, or nil.
	FetchOffset(group string, p kmirror.Partition) (*kmirror.GroupOffset, error)
	// CommitOffset commits for a group that has no members, with no epoch and no metadata.
	CommitOffset(group string, p kmirror.Partition, offset int64) error
	// SetMember has the group's only member join, subscribed to the topic, or leave.
	SetMember(group, topic string, present bool) error
}

// An OffsetAger can move the clock by which committed offsets expire.
type OffsetAger interface {
	// AgeOffsets lets more than half of their retention pass, but not all of it.
	AgeOffsets() error
}

// A Transactor is for a host whose [kmirror.Resources] have transactional ids.
type Transactor interface {
	// InitTransactions has a producer begin to use this one.
	InitTransactions(transactionalID string) error
}

// A Peculiar harness has other traits than the zero value.
type Peculiar interface {
	Traits() Traits
}

// Traits are what the suites cannot learn from a [kmirror.Host].
type Traits struct {
	// Patience is how long a call or a condition may take. 0 means a minute.
	Patience time.Duration
	// Without ShareGroups, the suites check that the host ignores them.
	ShareGroups bool
	// OpenWithoutACLs is the opposite of [kmirror.Resources].ClosedWithoutACLs.
	OpenWithoutACLs bool
	// These say that it takes values which Kafka refuses, such as max.message.bytes=many.
	TakesAnyTopicSetting, TakesAnyGroupSetting bool
}
