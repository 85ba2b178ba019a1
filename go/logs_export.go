package kmirror

/*
#include "kmirror/capi/kmirror.h"
typedef const struct kmirror_leadership in_leadership;
typedef const struct kmirror_partition in_partition;
*/
import "C"

import (
	"time"
	"unsafe"
)

// kmirror_log_store's functions. Each copies its arguments, and leaves the rest to a goroutine.

func onLog(host unsafe.Pointer, in *C.in_leadership) (*calls, Leadership, logLane) {
	l := goLeadership(*in)
	return callsOf(host), l, logLane(l.Partition)
}

//export kmirrorGoDescribe
func kmirrorGoDescribe(host unsafe.Pointer, in *C.in_leadership, token C.kmirror_token) {
	c, l, lane := onLog(host, in)
	ask(c, lane, token, completeDescription, func() (LogDescription, error) {
		return c.Logs.Describe(c.ctx, l)
	})
}

func completeDescription(p *pins, token C.kmirror_token, log LogDescription) {
	C.kmirror_complete_description(token, &C.kmirror_log_description{
		size:          C.sizeof_kmirror_log_description,
		start:         C.int64_t(log.Start),
		end:           C.int64_t(log.End),
		committed_end: C.int64_t(log.CommittedEnd),
		epochs: array(p, log.Epochs, func(e EpochStart) C.kmirror_epoch_start {
			return C.kmirror_epoch_start{epoch: C.int32_t(e.Epoch), start: C.int64_t(e.Start)}
		}),
		epoch_count: count(log.Epochs),
		flags: C.uint64_t(bit(log.NeverHeldBatch, C.KMIRROR_LOG_NEVER_HELD_BATCH) |
			bit(log.Tiered, C.KMIRROR_LOG_TIERED) |
			bit(log.Tier.Draining, C.KMIRROR_LOG_DRAINING) |
			bit(log.Tier.UploadHeld, C.KMIRROR_LOG_UPLOAD_HELD)),
		local_start:  C.int64_t(log.Tier.LocalStart),
		cut_floor:    C.int64_t(log.Tier.CutFloor),
		room_bytes:   C.int64_t(log.Tier.RoomBytes),
		tier_trouble: p.text(log.Tier.Trouble),
	})
}

//export kmirrorGoRead
func kmirrorGoRead(host unsafe.Pointer, in *C.in_leadership, offset C.int64_t, maxBytes C.size_t,
	token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	ask(c, lane, token, completeBytes, func() ([]byte, error) {
		return c.Logs.Read(c.ctx, l, int64(offset), goLimit(maxBytes))
	})
}

//export kmirrorGoAppend
func kmirrorGoAppend(host unsafe.Pointer, in *C.in_leadership, expectedEnd C.int64_t,
	batches C.kmirror_slice, token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	complete := func(_ *pins, token C.kmirror_token, ends [2]int64) {
		C.kmirror_complete_append(token, C.int64_t(ends[0]), C.int64_t(ends[1]))
	}
	ask(c, lane, token, complete, func() ([2]int64, error) {
		// The batches last until the token ends.
		end, committedEnd, err := c.Logs.Append(c.ctx, l, int64(expectedEnd), borrow(batches))
		return [2]int64{end, committedEnd}, err
	})
}

//export kmirrorGoRestart
func kmirrorGoRestart(host unsafe.Pointer, in *C.in_leadership, expectedEnd, offset C.int64_t,
	token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	c.do(lane, token, func() error {
		return c.Logs.Restart(c.ctx, l, int64(expectedEnd), int64(offset))
	})
}

//export kmirrorGoTrim
func kmirrorGoTrim(host unsafe.Pointer, in *C.in_leadership, offset C.int64_t,
	token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	complete := func(_ *pins, token C.kmirror_token, start int64) {
		C.kmirror_complete_offset(token, C.int64_t(start))
	}
	ask(c, lane, token, complete, func() (int64, error) {
		return c.Logs.Trim(c.ctx, l, int64(offset))
	})
}

//export kmirrorGoAwaitReplicas
func kmirrorGoAwaitReplicas(host unsafe.Pointer, in *C.in_leadership, allAssigned C.bool,
	timeoutMs C.int64_t, token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	timeout := time.Duration(timeoutMs) * time.Millisecond
	// It takes its turn, and then leaves the lane.
	c.add(lane, func() {
		ask(c, nil, token, completeBrokers, func() ([]int32, error) {
			return c.Logs.AwaitReplicas(c.ctx, l, bool(allAssigned), timeout)
		})
	})
}

func completeBrokers(p *pins, token C.kmirror_token, brokers []int32) {
	C.kmirror_complete_brokers(token, array(p, brokers, as[int32, C.int32_t]), count(brokers))
}

//export kmirrorGoOpenTransactions
func kmirrorGoOpenTransactions(host unsafe.Pointer, in *C.in_leadership, token C.kmirror_token) {
	c, l, lane := onLog(host, in)
	ask(c, lane, token, completeTransactions, func() ([]OpenTransaction, error) {
		return c.Logs.OpenTransactions(c.ctx, l)
	})
}

func completeTransactions(p *pins, token C.kmirror_token, open []OpenTransaction) {
	convert := func(t OpenTransaction) C.kmirror_open_transaction {
		return C.kmirror_open_transaction{
			producer_id:       C.int64_t(t.ProducerID),
			producer_epoch:    C.int16_t(t.ProducerEpoch),
			coordinator_epoch: C.int32_t(t.CoordinatorEpoch),
			first_offset:      C.int64_t(t.FirstOffset),
		}
	}
	C.kmirror_complete_transactions(token, array(p, open, convert), count(open))
}

//export kmirrorGoSetWritable
func kmirrorGoSetWritable(host unsafe.Pointer, in *C.in_leadership, writable C.bool,
	token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	c.do(lane, token, func() error { return c.Logs.SetWritable(c.ctx, l, bool(writable)) })
}

//export kmirrorGoCut
func kmirrorGoCut(host unsafe.Pointer, in *C.in_leadership, expectedEnd, offset,
	preserveFrom C.int64_t, kept C.kmirror_producers, token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	cut := Cut{int64(offset), int64(preserveFrom), goProducers(kept)}
	c.do(lane, token, func() error { return c.Cuts.Cut(c.ctx, l, int64(expectedEnd), cut) })
}

func goProducers(producers C.kmirror_producers) []int64 {
	return goArray(producers.ids, producers.count, as[C.int64_t, int64])
}

func (p *pins) producers(ids []int64) C.kmirror_producers {
	return C.kmirror_producers{ids: array(p, ids, as[int64, C.int64_t]), count: count(ids)}
}

//export kmirrorGoPreserve
func kmirrorGoPreserve(host unsafe.Pointer, in *C.in_leadership, begin, end C.int64_t,
	token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	c.do(lane, token, func() error { return c.Tails.Preserve(c.ctx, l, int64(begin), int64(end)) })
}

//export kmirrorGoListTails
func kmirrorGoListTails(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, nil, token, completeTails, func() ([]Tail, error) { return c.Tails.ListTails(c.ctx) })
}

func completeTails(p *pins, token C.kmirror_token, tails []Tail) {
	described := array(p, tails, func(t Tail) C.kmirror_preserved_tail {
		return C.kmirror_preserved_tail{
			partition: p.partition(t.Partition),
			id:        C.int64_t(t.ID),
			topic_id:  cTopicID(t.TopicID),
			begin:     C.int64_t(t.Begin),
			end:       C.int64_t(t.End),
			cut:       C.int64_t(t.Cut),
			bytes:     C.uint64_t(t.Bytes),
			time_ms:   C.int64_t(t.Time.UnixMilli()),
			location:  p.text(t.Location),
		}
	})
	kept := array(p, tails, func(t Tail) C.kmirror_producers { return p.producers(t.KeptProducers) })
	C.kmirror_complete_tails_keeping(token, described, kept, count(tails))
}

//export kmirrorGoReadTail
func kmirrorGoReadTail(host unsafe.Pointer, in *C.in_partition, id C.int64_t, position C.uint64_t,
	maxBytes C.size_t, token C.kmirror_token,
) {
	c, p := callsOf(host), goPartition(*in)
	ask(c, logLane(p), token, completeBytes, func() ([]byte, error) {
		return c.Tails.ReadTail(c.ctx, p, int64(id), int64(goLimit(position)), goLimit(maxBytes))
	})
}

//export kmirrorGoPurgeTail
func kmirrorGoPurgeTail(host unsafe.Pointer, in *C.in_partition, id C.int64_t,
	token C.kmirror_token,
) {
	c, p := callsOf(host), goPartition(*in)
	c.do(logLane(p), token, func() error { return c.Tails.PurgeTail(c.ctx, p, int64(id)) })
}

//export kmirrorGoResetProducers
func kmirrorGoResetProducers(host unsafe.Pointer, in *C.in_leadership, token C.kmirror_token) {
	c, l, lane := onLog(host, in)
	c.do(lane, token, func() error { return c.Producers.ResetProducers(c.ctx, l) })
}

//export kmirrorGoAllowCompaction
func kmirrorGoAllowCompaction(host unsafe.Pointer, in *C.in_leadership, end C.int64_t,
	token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	c.do(lane, token, func() error { return c.Cleanup.AllowCompaction(c.ctx, l, int64(end)) })
}

//export kmirrorGoHoldCleanup
func kmirrorGoHoldCleanup(host unsafe.Pointer, in *C.in_leadership, token C.kmirror_token) {
	c, l, lane := onLog(host, in)
	ask(c, lane, token, completeCleanup, func() (CleanupExtent, error) {
		return c.Cleanup.HoldCleanup(c.ctx, l)
	})
}

func completeCleanup(p *pins, token C.kmirror_token, e CleanupExtent) {
	C.kmirror_complete_cleanup(token, C.int64_t(e.Start), C.int64_t(e.CompactedEnd),
		array(p, e.Awaited, as[int32, C.int32_t]), count(e.Awaited))
}

//export kmirrorGoAllowUploads
func kmirrorGoAllowUploads(host unsafe.Pointer, in *C.in_leadership, end C.int64_t,
	token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	c.do(lane, token, func() error { return c.Uploads.AllowUploads(c.ctx, l, int64(end)) })
}

//export kmirrorGoAwaitGuard
func kmirrorGoAwaitGuard(host unsafe.Pointer, in *C.in_leadership, token C.kmirror_token) {
	c, l, lane := onLog(host, in)
	complete := func(p *pins, token C.kmirror_token, ids []int64) {
		C.kmirror_complete_producers(token, p.producers(ids).ids, count(ids))
	}
	ask(c, lane, token, complete, func() ([]int64, error) { return c.Guard.AwaitGuard(c.ctx, l) })
}

//export kmirrorGoSetAckLimit
func kmirrorGoSetAckLimit(host unsafe.Pointer, in *C.in_leadership, limit C.int64_t,
	refuses C.bool, token C.kmirror_token,
) {
	c, l, lane := onLog(host, in)
	c.do(lane, token, func() error {
		return c.Guard.SetAckLimit(c.ctx, l, int64(limit), bool(refuses))
	})
}

//export kmirrorGoAbortTransactions
func kmirrorGoAbortTransactions(host unsafe.Pointer, in C.kmirror_producers,
	token C.kmirror_token,
) {
	c, producers := callsOf(host), goProducers(in)
	c.do(nil, token, func() error { return c.Guard.AbortTransactions(c.ctx, producers) })
}
