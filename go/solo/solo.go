// Package solo makes a kmirror host of a broker that has no replication and keeps its data in
// memory, such as a fake for tests.
//
// The broker gives it plain access to its logs. It adds the fences, the write gate, the epoch
// history, the open transactions, the catalog, the partitions' records and the preserved tails. All
// of that ends with the process, so a broker whose logs outlive it must not use this package: a
// restart would open its copies to clients' writes.
package solo

import (
	"fmt"
	"sync"
	"sync/atomic"

	"kmirror"
)

// A Broker leads every partition. But for Do, its methods and those of its logs are called only
// inside Do or inside one of the [Host]'s hooks.
type Broker interface {
	// Do runs f while nothing else uses the broker's topics, logs or groups, and then returns.
	Do(f func())
	// Logs gives those of all partitions.
	Logs() []Log
	// GrowTopic adds partitions until the topic has that many. It creates the topic, with that id,
	// if there is none. Neither its name nor its id is another topic's.
	GrowTopic(topic kmirror.Topic) error
	// HasMembers says whether a consumer group is in use.
	HasMembers(group string) bool
}

// A Log is one partition. A cut resets it, and appends again the batches that stay.
type Log interface {
	Leadership() kmirror.Leadership
	SetEpoch(epoch int32)
	Range() (start, end int64)

	// Read gives the first batch whose last offset is at or above offset, or nil.
	Read(offset int64) ([]byte, error)
	// Append stores a copy of the batch unchanged, and makes the offset after it the log's end. The
	// batch may begin after a gap, or below the start of an empty log. Aborted is nil unless it
	// aborts a transaction.
	Append(batch kmirror.Batch, aborted *kmirror.AbortedTransaction) error
	// Trim raises the start to an offset, which may be inside a batch, and is at most the end.
	Trim(start int64)
	// Reset drops every batch and transaction, and makes offset both start and end.
	Reset(offset int64)
	// SetProducers replaces what the log knows of producers' sequences, before clients may write.
	SetProducers(producers []kmirror.ProducerState)

	// Offsets gives what each consumer group has committed.
	Offsets() []kmirror.GroupOffset
	// SetOffset commits for a group, and begins that offset's retention anew.
	SetOffset(offset kmirror.GroupOffset)
	// DeleteOffset is called only for a group that has one.
	DeleteOffset(group string)
}

// A Host is the mirroring of one broker. Its hooks are for the broker to call wherever it has the
// exclusion of [Broker.Do]. A nil Host is a broker without mirroring: it allows everything.
type Host struct {
	broker Broker
	config kmirror.Host

	starting sync.Mutex
	engine   atomic.Pointer[kmirror.Engine]

	// Broker.Do guards the rest.
	partitions map[kmirror.Partition]*partition
	topics     map[string]kmirror.Topic
	catalog    *kmirror.Catalog
	entries    map[string][]byte
	records    map[kmirror.RecordKey]kmirror.Record
	tails      []tail
	nextTail   int64
}

// New completes config, which needs a ClusterID, with the broker's logs, groups and metadata. Of
// its Lacks, only [kmirror.LacksLegacyBatches] may be set.
func New(broker Broker, config kmirror.Host) (*Host, error) {
	if config.Lacks&^kmirror.LacksLegacyBatches != 0 {
		return nil, fmt.Errorf("%w: a solo broker may lack only legacy batches", kmirror.ErrInvalid)
	}
	catalog, err := kmirror.LoadCatalog(nil)
	if err != nil {
		return nil, err
	}
	h := &Host{broker: broker, catalog: catalog, records: map[kmirror.RecordKey]kmirror.Record{}}
	config.Logs, config.Cuts, config.Cleanup = logs{h}, logs{h}, logs{h}
	config.Metadata, config.Epochs = metadata{h}, metadata{h}
	config.Tails, config.Groups = tails{h}, groups{h}
	h.config = config
	return h, nil
}

// Start starts an engine: with [kmirror.Start], outside the contract suites. It may follow a Stop.
func (h *Host) Start(start kmirror.StartFunc) (*kmirror.Engine, error) {
	h.starting.Lock()
	defer h.starting.Unlock()
	if h.Engine() != nil {
		return nil, fmt.Errorf("%w: the engine is running already", kmirror.ErrConflict)
	}
	engine, err := start(h.config)
	if err != nil {
		return nil, err
	}
	h.broker.Do(func() {
		if err = engine.OnCatalog(h.catalog); err == nil {
			h.engine.Store(engine)
			h.Refresh()
		}
	})
	if err != nil {
		engine.Close()
		return nil, err
	}
	return engine, nil
}

// Stop closes the engine and ends every leadership, as a restart of the broker would. Call it
// outside [Broker.Do], and before the broker closes. It is safe to repeat.
func (h *Host) Stop() {
	if h == nil {
		return
	}
	h.starting.Lock()
	defer h.starting.Unlock()
	if engine := h.engine.Swap(nil); engine != nil {
		engine.Close()
		h.broker.Do(func() {
			for _, p := range h.partitions {
				p.SetEpoch(p.Leadership().Epoch + 1)
			}
		})
	}
}

// Engine is nil unless one is running. It is safe from any goroutine.
func (h *Host) Engine() *kmirror.Engine {
	if h == nil {
		return nil
	}
	return h.engine.Load()
}
