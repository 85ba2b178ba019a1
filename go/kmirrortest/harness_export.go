package kmirrortest

/*
#include "kmirror/capi/testkit/kmirror_contracts.h"
typedef const struct kmirror_partition in_partition;
*/
import "C"

import (
	"errors"
	"runtime"
	"unsafe"

	"kmirror"
	"kmirror/internal/bridge"
)

// kmirror_harness's functions. They run on the goroutine of the check, and may block.

func harnessOf[Ability any](context unsafe.Pointer) Ability {
	return bridge.Lent[*run](context).Harness.(Ability)
}

func goPartition(p *C.in_partition) kmirror.Partition {
	return kmirror.Partition{Topic: goText(p.topic), Index: int32(p.index)}
}

// failed ends the token if there is an error.
func failed(token C.kmirror_token, err error) bool {
	if err != nil {
		bridge.Fail(uint64(token.id), err)
	}
	return err != nil
}

func finish(token C.kmirror_token, err error) {
	if !failed(token, err) {
		C.kmirror_complete(token)
	}
}

//export kmirrorGoHarnessReport
func kmirrorGoHarnessReport(context unsafe.Pointer, failure C.kmirror_slice) {
	r := bridge.Lent[*run](context)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, errors.New(goText(failure)))
}

//export kmirrorGoHarnessStart
func kmirrorGoHarnessStart(context unsafe.Pointer, check *C.kmirror_check, token C.kmirror_token) {
	finish(token, harnessOf[Harness](context).Start(func(host kmirror.Host) (*kmirror.Engine, error) {
		engine, err := bridge.Start(host, &standIn{check: check})
		return engine.(*kmirror.Engine), err
	}))
}

//export kmirrorGoHarnessStop
func kmirrorGoHarnessStop(context unsafe.Pointer, token C.kmirror_token) {
	r := bridge.Lent[*run](context)
	err := r.Stop()
	r.producing.Wait()
	finish(token, err)
}

//export kmirrorGoHarnessElect
func kmirrorGoHarnessElect(context unsafe.Pointer, p *C.in_partition, broker C.int32_t,
	token C.kmirror_token,
) {
	finish(token, harnessOf[Harness](context).Elect(goPartition(p), int32(broker)))
}

//export kmirrorGoHarnessCrash
func kmirrorGoHarnessCrash(context unsafe.Pointer, token C.kmirror_token) {
	finish(token, harnessOf[Harness](context).Crash())
}

//export kmirrorGoHarnessProduce
func kmirrorGoHarnessProduce(context unsafe.Pointer, in *C.in_partition, bytes C.kmirror_slice,
	token C.kmirror_token,
) {
	r, p, batch := bridge.Lent[*run](context), goPartition(in), []byte(goText(bytes))
	// The answer may wait for an ack limit, which the check has yet to set.
	r.producing.Add(1)
	go func() {
		defer r.producing.Done()
		finish(token, r.Produce(p, batch))
	}()
}

//export kmirrorGoHarnessSetAsleep
func kmirrorGoHarnessSetAsleep(context unsafe.Pointer, broker C.int32_t, asleep C.bool,
	token C.kmirror_token,
) {
	finish(token, harnessOf[Sleeper](context).SetAsleep(int32(broker), bool(asleep)))
}

//export kmirrorGoHarnessNewProducerID
func kmirrorGoHarnessNewProducerID(context unsafe.Pointer, token C.kmirror_token) {
	if id, err := harnessOf[ProducerIDs](context).NewProducerID(); !failed(token, err) {
		C.kmirror_complete_producers(token, (*C.int64_t)(&id), 1)
	}
}

//export kmirrorGoHarnessClean
func kmirrorGoHarnessClean(context unsafe.Pointer, p *C.in_partition, token C.kmirror_token) {
	finish(token, harnessOf[Cleaner](context).Clean(goPartition(p)))
}

//export kmirrorGoHarnessUpload
func kmirrorGoHarnessUpload(context unsafe.Pointer, p *C.in_partition, token C.kmirror_token) {
	finish(token, harnessOf[Uploader](context).Upload(goPartition(p)))
}

//export kmirrorGoHarnessConsume
func kmirrorGoHarnessConsume(context unsafe.Pointer, p *C.in_partition, token C.kmirror_token) {
	if offsets, err := harnessOf[Reader](context).Consume(goPartition(p)); !failed(token, err) {
		first := (*C.int64_t)(unsafe.SliceData(offsets))
		C.kmirror_complete_consumed(token, first, C.size_t(len(offsets)))
	}
}

//export kmirrorGoHarnessFetchOffset
func kmirrorGoHarnessFetchOffset(context unsafe.Pointer, group C.kmirror_slice, p *C.in_partition,
	token C.kmirror_token,
) {
	offset, err := harnessOf[Consumers](context).FetchOffset(goText(group), goPartition(p))
	if failed(token, err) {
		return
	}
	if offset == nil {
		C.kmirror_complete_stored_offsets(token, nil, 0)
		return
	}
	var pins runtime.Pinner
	defer pins.Unpin()
	stored := C.kmirror_stored_offset{position: C.kmirror_group_offset{
		group:        C.kmirror_group{id: group},
		offset:       C.int64_t(offset.Offset),
		leader_epoch: C.int32_t(offset.LeaderEpoch),
		metadata:     pinned(&pins, offset.Metadata),
	}}
	C.kmirror_complete_stored_offsets(token, &stored, 1)
}

func pinned(pins *runtime.Pinner, text string) C.kmirror_slice {
	view := textView(text)
	if view.data != nil {
		pins.Pin(view.data)
	}
	return view
}

//export kmirrorGoHarnessCommitOffset
func kmirrorGoHarnessCommitOffset(context unsafe.Pointer, group C.kmirror_slice, p *C.in_partition,
	offset C.int64_t, token C.kmirror_token,
) {
	consumers := harnessOf[Consumers](context)
	finish(token, consumers.CommitOffset(goText(group), goPartition(p), int64(offset)))
}

//export kmirrorGoHarnessSetMember
func kmirrorGoHarnessSetMember(context unsafe.Pointer, group, topic C.kmirror_slice, present C.bool,
	token C.kmirror_token,
) {
	consumers := harnessOf[Consumers](context)
	finish(token, consumers.SetMember(goText(group), goText(topic), bool(present)))
}

//export kmirrorGoHarnessAgeOffsets
func kmirrorGoHarnessAgeOffsets(context unsafe.Pointer, token C.kmirror_token) {
	finish(token, harnessOf[OffsetAger](context).AgeOffsets())
}

//export kmirrorGoHarnessInitTransactions
func kmirrorGoHarnessInitTransactions(context unsafe.Pointer, id C.kmirror_slice,
	token C.kmirror_token,
) {
	finish(token, harnessOf[Transactor](context).InitTransactions(goText(id)))
}
