package kmirror

// #include "kmirror/capi/parts/kmirror_parts.h"
import "C"

import (
	"fmt"
	"runtime"
)

// Producers is the producer state of one partition: a function of the batches that were applied to
// it. It cannot go back. After a cut, make a new one, from a snapshot from below the cut or from
// none, and apply the batches from there on. It is for one goroutine at a time.
type Producers struct{ c *C.kmirror_tracker }

// A ProducerState is what a partition knows of one producer.
type ProducerState struct {
	ID               int64
	Epoch            int16
	CoordinatorEpoch int32
	LastTimestampMs  int64
	// TransactionStart is where its open transaction begins, or -1.
	TransactionStart int64
	// Recent has its last batches of data under Epoch, oldest first: at most five.
	Recent []RecentBatch
}

// A RecentBatch is one that its producer may send again.
type RecentBatch struct {
	FirstSequence, LastSequence int32
	BaseOffset, LastOffset      int64
}

// Count gives the number of its offsets, and so of its sequence numbers.
func (b RecentBatch) Count() int32 { return int32(b.LastOffset - b.BaseOffset + 1) }

// An OpenTransaction has records in a log, and no marker yet.
type OpenTransaction struct {
	ProducerID    int64
	ProducerEpoch int16
	// CoordinatorEpoch is that of the producer's last marker, or -1.
	CoordinatorEpoch int32
	FirstOffset      int64
}

// An AbortedTransaction is an entry of Kafka's transaction index.
type AbortedTransaction struct {
	ProducerID, FirstOffset, MarkerOffset int64
	// LastStableOffset is what that was just after the marker.
	LastStableOffset int64
}

// NewProducers begins from a snapshot. With none it knows no producer, and cannot fail.
func NewProducers(snapshot []ProducerState) (*Producers, error) {
	for _, s := range snapshot {
		if len(s.Recent) > C.KMIRROR_RECENT_BATCHES_MAX {
			return nil, fmt.Errorf("%w: producer %d has too many recent batches", ErrInvalid, s.ID)
		}
	}
	var created *C.kmirror_tracker
	err := call(func(p *pins) C.kmirror_code {
		return C.kmirror_tracker_create(array(p, snapshot, cProducer), count(snapshot), &created)
	})
	if err != nil {
		return nil, err
	}
	p := &Producers{created}
	runtime.AddCleanup(p, func(c *C.kmirror_tracker) { C.kmirror_tracker_destroy(c) }, created)
	return p, nil
}

// Apply takes in the log's next batch, whatever its sequence. It gives the transaction that the
// batch aborts, if that had any records. A MIRROR_PID_RESET forgets every producer, but for the
// transactions that are open.
func (p *Producers) Apply(batch Batch) (*AbortedTransaction, error) {
	defer runtime.KeepAlive(p)
	var a C.kmirror_aborted_transaction
	err := call(func(*pins) C.kmirror_code { return C.kmirror_tracker_apply(p.c, batch.header(), &a) })
	if err != nil || a.producer_id < 0 {
		return nil, err
	}
	return &AbortedTransaction{
		ProducerID:       int64(a.producer_id),
		FirstOffset:      int64(a.first_offset),
		MarkerOffset:     int64(a.marker_offset),
		LastStableOffset: int64(a.last_stable_offset),
	}, nil
}

// An Admission says what to do with a client's batch.
type Admission int32

// The last two are Kafka's OUT_OF_ORDER_SEQUENCE_NUMBER and INVALID_PRODUCER_EPOCH.
const (
	AdmissionAppend     Admission = C.KMIRROR_ADMISSION_APPEND
	AdmissionDuplicate  Admission = C.KMIRROR_ADMISSION_DUPLICATE
	AdmissionOutOfOrder Admission = C.KMIRROR_ADMISSION_OUT_OF_ORDER
	AdmissionStaleEpoch Admission = C.KMIRROR_ADMISSION_STALE_EPOCH
)

// Check judges a client's batch, never the engine's, by its producer's epoch and sequence. For a
// duplicate it also gives the offset of the first copy.
func (p *Producers) Check(batch Batch) (admission Admission, firstCopy int64, err error) {
	defer runtime.KeepAlive(p)
	var verdict C.kmirror_admission
	var offset C.int64_t
	err = call(func(*pins) C.kmirror_code {
		return C.kmirror_tracker_check(p.c, batch.header(), &verdict, &offset)
	})
	return Admission(verdict), int64(offset), err
}

// OpenTransactions gives them in the order of their first offsets.
func (p *Producers) OpenTransactions() []OpenTransaction {
	defer runtime.KeepAlive(p)
	var open *C.kmirror_open_transaction
	var n C.size_t
	must(func(*pins) C.kmirror_code { return C.kmirror_tracker_open_transactions(p.c, &open, &n) })
	return goArray(open, n, func(t C.kmirror_open_transaction) OpenTransaction {
		return OpenTransaction{
			ProducerID:       int64(t.producer_id),
			ProducerEpoch:    int16(t.producer_epoch),
			CoordinatorEpoch: int32(t.coordinator_epoch),
			FirstOffset:      int64(t.first_offset),
		}
	})
}

// LastStableOffset is where read-committed consumers stop, in a log that is committed up to end.
func (p *Producers) LastStableOffset(end int64) int64 {
	defer runtime.KeepAlive(p)
	return int64(C.kmirror_tracker_last_stable_offset(p.c, C.int64_t(end)))
}

// Snapshot gives every producer, in the order of their ids.
func (p *Producers) Snapshot() []ProducerState {
	defer runtime.KeepAlive(p)
	var producers *C.kmirror_producer_state
	var n C.size_t
	must(func(*pins) C.kmirror_code { return C.kmirror_tracker_snapshot(p.c, &producers, &n) })
	return goArray(producers, n, goProducer)
}

func goProducer(s C.kmirror_producer_state) ProducerState {
	return ProducerState{
		ID:               int64(s.id),
		Epoch:            int16(s.epoch),
		CoordinatorEpoch: int32(s.coordinator_epoch),
		LastTimestampMs:  int64(s.last_timestamp_ms),
		TransactionStart: int64(s.transaction_start),
		Recent: mapped(s.recent[:s.recent_count], func(b C.kmirror_recent_batch) RecentBatch {
			return RecentBatch{
				FirstSequence: int32(b.first_sequence),
				LastSequence:  int32(b.last_sequence),
				BaseOffset:    int64(b.base_offset),
				LastOffset:    int64(b.last_offset),
			}
		}),
	}
}

func cProducer(s ProducerState) C.kmirror_producer_state {
	state := C.kmirror_producer_state{
		id:                C.int64_t(s.ID),
		epoch:             C.int16_t(s.Epoch),
		coordinator_epoch: C.int32_t(s.CoordinatorEpoch),
		last_timestamp_ms: C.int64_t(s.LastTimestampMs),
		transaction_start: C.int64_t(s.TransactionStart),
		recent_count:      count(s.Recent),
	}
	for i, b := range s.Recent {
		state.recent[i] = C.kmirror_recent_batch{
			first_sequence: C.int32_t(b.FirstSequence),
			last_sequence:  C.int32_t(b.LastSequence),
			base_offset:    C.int64_t(b.BaseOffset),
			last_offset:    C.int64_t(b.LastOffset),
		}
	}
	return state
}
