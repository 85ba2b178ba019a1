package kmirror

// #include "kmirror/capi/kmirror.h"
import "C"

import "runtime"

// A Catalog is what the operator has asked for, at one version. It never changes, so any goroutines
// may use it at once. A nil Catalog stands for one that is not loaded yet: it refuses every write
// and every cleanup.
type Catalog struct{ c *C.kmirror_catalog }

// LoadCatalog takes the values of all stored entries, in any order. None give the first catalog.
func LoadCatalog(values [][]byte) (*Catalog, error) {
	var loaded *C.kmirror_catalog
	err := call(func(p *pins) C.kmirror_code {
		return C.kmirror_catalog_load(array(p, values, p.bytes), count(values), &loaded)
	})
	if err != nil {
		return nil, err
	}
	catalog := &Catalog{loaded}
	runtime.AddCleanup(catalog, func(c *C.kmirror_catalog) { C.kmirror_catalog_destroy(c) }, loaded)
	return catalog, nil
}

// handle lasts only while c is kept alive.
func (c *Catalog) handle() *C.kmirror_catalog {
	if c == nil {
		return nil
	}
	return c.c
}

// Version is 0 at first, and rises by one with each change.
func (c *Catalog) Version() int64 {
	defer runtime.KeepAlive(c)
	return int64(C.kmirror_catalog_version(c.handle()))
}

// Mirrors gives the names of the mirrors.
func (c *Catalog) Mirrors() []string {
	defer runtime.KeepAlive(c)
	names := make([]C.kmirror_slice, C.kmirror_catalog_mirrors(c.handle(), nil, 0))
	C.kmirror_catalog_mirrors(c.handle(), first(names), count(names))
	return mapped(names, goText)
}

// Topics gives the names of one mirror's topics.
func (c *Catalog) Topics(mirror string) []string {
	defer runtime.KeepAlive(c)
	names := make([]C.kmirror_slice, C.kmirror_catalog_topics(c.handle(), textView(mirror), nil, 0))
	C.kmirror_catalog_topics(c.handle(), textView(mirror), first(names), count(names))
	return mapped(names, goText)
}

// IsObsolete says whether a record's mirror or topic has left the catalog, so that it may go.
func (c *Catalog) IsObsolete(key RecordKey, record Record) bool {
	defer runtime.KeepAlive(c)
	var p pins
	defer p.Unpin()
	return bool(C.kmirror_catalog_is_obsolete(c.handle(), &C.kmirror_record_key{
		mirror:    p.text(key.Mirror),
		topic_id:  cTopicID(key.TopicID),
		partition: C.int32_t(key.Partition),
	}, bytesView(record.Value)))
}

// A Gate says what to do with a client's write, unless [LogStore.SetWritable] has opened the
// partition in this leadership.
type Gate int32

// While a topic is GateMirrored, refuse a client's request for more partitions too.
const (
	GateNone     Gate = C.KMIRROR_GATE_NONE     // Take it.
	GateMirrored Gate = C.KMIRROR_GATE_MIRRORED // Refuse it.
	GateStopped  Gate = C.KMIRROR_GATE_STOPPED  // It is about to open: have the client try again.
)

// ErrorCode gives the error of Kafka's protocol with which to answer a request that has this API
// key: 0 for [GateNone]. A refused marker gets the one after which its coordinator goes on.
func (g Gate) ErrorCode(apiKey int16) int16 {
	const writeTxnMarkers = 27
	if g == GateMirrored && apiKey == writeTxnMarkers {
		return C.KMIRROR_KAFKA_UNSUPPORTED_FOR_MESSAGE_FORMAT
	}
	return int16(C.kmirror_gate_error(C.kmirror_gate(g)))
}

// Gate judges clients' writes to a topic.
func (c *Catalog) Gate(topic string, id TopicID) Gate {
	defer runtime.KeepAlive(c)
	return Gate(C.kmirror_catalog_gate(c.handle(), textView(topic), cTopicID(id)))
}

// A Guard is a set of things that a [WriteGuard] does with writes that have passed the gate.
type Guard uint32

// The first two refuse with an error that clients retry.
const (
	// GuardRefusesRecords refuses producers' records, and DeleteRecords.
	GuardRefusesRecords Guard = C.KMIRROR_GUARD_REFUSES_RECORDS
	// GuardRefusesMarkers refuses transaction markers.
	GuardRefusesMarkers Guard = C.KMIRROR_GUARD_REFUSES_MARKERS
	// GuardHoldsAcks acknowledges only up to the ack limit, and refuses a write that cannot wait.
	GuardHoldsAcks Guard = C.KMIRROR_GUARD_HOLDS_ACKS
	// GuardRefusesTransactions refuses transactional records, with an error that is not retried.
	GuardRefusesTransactions Guard = C.KMIRROR_GUARD_REFUSES_TRANSACTIONS
	// GuardFailsAcks fails the writes that still wait, and forgets SetWritable.
	GuardFailsAcks Guard = C.KMIRROR_GUARD_FAILS_ACKS
)

// Guard is empty for an ordinary topic.
func (c *Catalog) Guard(topic string, id TopicID) Guard {
	defer runtime.KeepAlive(c)
	return Guard(C.kmirror_catalog_guard(c.handle(), textView(topic), cTopicID(id)))
}

// A Cleanup says what a replica may do to a topic by that topic's settings. Whatever lies below the
// log's start may always go.
type Cleanup struct {
	ByTime, BySize bool
	// Without CompactsFreely, it compacts only as [CleanupHolder.AllowCompaction] permits.
	CompactsFreely bool
}

// Cleanup allows everything for an ordinary or a stopped topic.
func (c *Catalog) Cleanup(topic string, id TopicID) Cleanup {
	defer runtime.KeepAlive(c)
	bits := C.kmirror_catalog_cleanup(c.handle(), textView(topic), cTopicID(id))
	return Cleanup{
		ByTime:         bits&C.KMIRROR_CLEANUP_BY_TIME != 0,
		BySize:         bits&C.KMIRROR_CLEANUP_BY_SIZE != 0,
		CompactsFreely: bits&C.KMIRROR_CLEANUP_COMPACTS_FREELY != 0,
	}
}
