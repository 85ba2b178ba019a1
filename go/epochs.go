package kmirror

// #include "kmirror/capi/parts/kmirror_parts.h"
import "C"

import "runtime"

// An EpochStart is a leader epoch, and the offset of its first record.
type EpochStart struct {
	Epoch int32
	Start int64
}

// Epochs says which leader epoch wrote which offsets of a log: Kafka's leader epoch cache. To store
// it, store its entries. To load it, observe each. It is for one goroutine at a time, and its
// methods fail only for an offset or an epoch that is out of range.
type Epochs struct{ c *C.kmirror_epochs }

// NewEpochs gives the history of an empty log.
func NewEpochs() *Epochs {
	var created *C.kmirror_epochs
	must(func(*pins) C.kmirror_code { return C.kmirror_epochs_create(&created) })
	e := &Epochs{created}
	runtime.AddCleanup(e, func(c *C.kmirror_epochs) { C.kmirror_epochs_destroy(c) }, created)
	return e
}

// Observe is for each batch that is stored, with its base offset.
func (e *Epochs) Observe(epoch int32, offset int64) error {
	defer runtime.KeepAlive(e)
	return call(func(*pins) C.kmirror_code {
		return C.kmirror_epochs_observe(e.c, C.int32_t(epoch), C.int64_t(offset))
	})
}

// Trim is for each rise of the log's start. If that empties the log, the last epoch stays.
func (e *Epochs) Trim(start int64) error {
	defer runtime.KeepAlive(e)
	return call(func(*pins) C.kmirror_code { return C.kmirror_epochs_trim(e.c, C.int64_t(start)) })
}

// Cut takes the new end after a cut, and 0 after a restart.
func (e *Epochs) Cut(end int64) error {
	defer runtime.KeepAlive(e)
	return call(func(*pins) C.kmirror_code { return C.kmirror_epochs_cut(e.c, C.int64_t(end)) })
}

// Entries gives the history, oldest first, as a [LogDescription] takes it.
func (e *Epochs) Entries() []EpochStart {
	defer runtime.KeepAlive(e)
	var entries *C.kmirror_epoch_start
	var n C.size_t
	must(func(*pins) C.kmirror_code { return C.kmirror_epochs_entries(e.c, &entries, &n) })
	return goArray(entries, n, func(entry C.kmirror_epoch_start) EpochStart {
		return EpochStart{int32(entry.epoch), int64(entry.start)}
	})
}

// Last gives the highest epoch, or -1.
func (e *Epochs) Last() int32 {
	defer runtime.KeepAlive(e)
	return int32(C.kmirror_epochs_last(e.c))
}

// At gives the epoch that covers an offset, or -1 below the first entry.
func (e *Epochs) At(offset int64) int32 {
	defer runtime.KeepAlive(e)
	return int32(C.kmirror_epochs_at(e.c, C.int64_t(offset)))
}

// EndOf is Kafka's answer to OffsetForLeaderEpoch, for a log that ends at logEnd. It is -1, -1 for
// an epoch above every entry.
func (e *Epochs) EndOf(epoch int32, logEnd int64) (found int32, end int64) {
	defer runtime.KeepAlive(e)
	answer := C.kmirror_epochs_end_of(e.c, C.int32_t(epoch), C.int64_t(logEnd))
	return int32(answer.epoch), int64(answer.end)
}

// must is call for a function that fails only if memory runs out.
func must(function func(*pins) C.kmirror_code) {
	if err := call(function); err != nil {
		panic(err)
	}
}
