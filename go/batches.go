package kmirror

// #include "kmirror/capi/parts/kmirror_parts.h"
import "C"

import "fmt"

// A Batch is a record batch, and what can be known of it without reading its records. A v0 or v1
// message reads as a batch of one record, with no epoch and no producer.
type Batch struct {
	// Bytes is the whole batch, within the slice that was scanned.
	Bytes []byte

	BaseOffset, LastOffset      int64
	LeaderEpoch                 int32
	Magic                       int8
	Attributes                  uint16
	BaseTimestamp, MaxTimestamp int64
	ProducerID                  int64
	ProducerEpoch               int16
	BaseSequence, RecordCount   int32
	// ControlType is -1 in a batch of data, and in a control batch that compaction has emptied.
	ControlType int16
	// CoordinatorEpoch is that of an ABORT or COMMIT marker, and otherwise -1.
	CoordinatorEpoch int32
}

// ScanBatches splits whole batches, without copying or decompressing their records. With an error
// it gives the batches before the one that is corrupt or cut short. The engine has verified the
// CRCs of an append.
func ScanBatches(bytes []byte, verifyCRCs bool) ([]Batch, error) {
	var batches []Batch
	// No batch is shorter than 26 bytes.
	headers := make([]C.kmirror_batch, min(len(bytes)/26+1, 64))
	for len(bytes) > 0 {
		var n C.size_t
		err := call(func(*pins) C.kmirror_code {
			return C.kmirror_batches_scan(bytesView(bytes), C.bool(verifyCRCs), first(headers),
				count(headers), &n)
		})
		for _, header := range headers[:n] {
			batches = append(batches, goBatch(header, bytes[:header.bytes:header.bytes]))
			bytes = bytes[header.bytes:]
		}
		if err != nil {
			return batches, err
		}
		if n == 0 {
			return batches, fmt.Errorf("%w: a batch ends after %d bytes", ErrCorrupt, len(bytes))
		}
	}
	return batches, nil
}

// Transactional says whether it is a transaction's data or marker.
func (b Batch) Transactional() bool { return b.Attributes&C.KMIRROR_BATCH_TRANSACTIONAL != 0 }

// Control says whether it holds a control record, which no consumer is given.
func (b Batch) Control() bool { return b.Attributes&C.KMIRROR_BATCH_CONTROL != 0 }

// EndsTransaction says whether it is an ABORT or COMMIT marker.
func (b Batch) EndsTransaction() bool {
	return b.Control() && bool(C.kmirror_batch_ends_transaction(b.header()))
}

// ResetsProducers says whether it is a MIRROR_PID_RESET, at which a log forgets its producers.
func (b Batch) ResetsProducers() bool {
	return b.Control() && bool(C.kmirror_batch_resets_producers(b.header()))
}

func goBatch(h C.kmirror_batch, bytes []byte) Batch {
	return Batch{
		Bytes:            bytes,
		BaseOffset:       int64(h.base_offset),
		LastOffset:       int64(h.last_offset),
		LeaderEpoch:      int32(h.leader_epoch),
		Magic:            int8(h.magic),
		Attributes:       uint16(h.attributes),
		BaseTimestamp:    int64(h.base_timestamp),
		MaxTimestamp:     int64(h.max_timestamp),
		ProducerID:       int64(h.producer_id),
		ProducerEpoch:    int16(h.producer_epoch),
		BaseSequence:     int32(h.base_sequence),
		RecordCount:      int32(h.record_count),
		ControlType:      int16(h.control_type),
		CoordinatorEpoch: int32(h.coordinator_epoch),
	}
}

// header leaves out the CRC, which nothing that takes one reads.
func (b Batch) header() *C.kmirror_batch {
	return &C.kmirror_batch{
		bytes:             C.uint32_t(len(b.Bytes)),
		base_offset:       C.int64_t(b.BaseOffset),
		last_offset:       C.int64_t(b.LastOffset),
		leader_epoch:      C.int32_t(b.LeaderEpoch),
		magic:             C.int8_t(b.Magic),
		attributes:        C.uint16_t(b.Attributes),
		base_timestamp:    C.int64_t(b.BaseTimestamp),
		max_timestamp:     C.int64_t(b.MaxTimestamp),
		producer_id:       C.int64_t(b.ProducerID),
		producer_epoch:    C.int16_t(b.ProducerEpoch),
		base_sequence:     C.int32_t(b.BaseSequence),
		record_count:      C.int32_t(b.RecordCount),
		control_type:      C.int16_t(b.ControlType),
		coordinator_epoch: C.int32_t(b.CoordinatorEpoch),
	}
}
