package kmirror

// #include "kmirror/capi/kmirror.h"
import "C"

import (
	"maps"
	"math"
	"runtime"
	"slices"
	"unsafe"
)

// Values on their way to C and back. C keeps no pointer beyond a call, so Go's memory is pinned for
// that long and not copied. What comes from C is copied, since it leaves the engine's thread.

type pins struct{ runtime.Pinner }

// call gives the error of one C function. The message belongs to the thread that it ran on.
func call(function func(*pins) C.kmirror_code) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var p pins
	defer p.Unpin()
	if code := function(&p); code != C.KMIRROR_OK {
		return failure{Code(code), C.GoString(C.kmirror_last_error())}
	}
	return nil
}

func first[T any](items []T) *T      { return unsafe.SliceData(items) }
func count[T any](s []T) C.size_t    { return C.size_t(len(s)) }
func as[T, U ~int32 | ~int64](v T) U { return U(v) }

func bit(set bool, value uint64) uint64 {
	if set {
		return value
	}
	return 0
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	if len(items) == 0 {
		return nil
	}
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// To C.

// textView and bytesView need no pin if they are passed by value.
func textView(text string) C.kmirror_slice {
	return bytesView(unsafe.Slice(unsafe.StringData(text), len(text)))
}

func bytesView(bytes []byte) C.kmirror_slice {
	if len(bytes) == 0 {
		return C.kmirror_slice{}
	}
	return C.kmirror_slice{data: (*C.char)(unsafe.Pointer(&bytes[0])), size: count(bytes)}
}

func (p *pins) pinned(view C.kmirror_slice) C.kmirror_slice {
	if view.data != nil {
		p.Pin(view.data)
	}
	return view
}

func (p *pins) text(text string) C.kmirror_slice   { return p.pinned(textView(text)) }
func (p *pins) bytes(bytes []byte) C.kmirror_slice { return p.pinned(bytesView(bytes)) }

func array[T, U any](p *pins, items []T, convert func(T) U) *U {
	converted := first(mapped(items, convert))
	if converted != nil {
		p.Pin(converted)
	}
	return converted
}

func (p *pins) settings(settings map[string]string) (*C.kmirror_setting, C.size_t) {
	keys := slices.Sorted(maps.Keys(settings))
	return array(p, keys, func(key string) C.kmirror_setting {
		return C.kmirror_setting{key: p.text(key), value: p.text(settings[key])}
	}), count(keys)
}

func (p *pins) partition(partition Partition) C.kmirror_partition {
	return C.kmirror_partition{topic: p.text(partition.Topic), index: C.int32_t(partition.Index)}
}

func cTopicID(id TopicID) C.kmirror_topic_id { return *(*C.kmirror_topic_id)(unsafe.Pointer(&id)) }

// From C.

func borrow(slice C.kmirror_slice) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(slice.data)), slice.size)
}

func goBytes(slice C.kmirror_slice) []byte { return slices.Clone(borrow(slice)) }
func goText(slice C.kmirror_slice) string  { return string(borrow(slice)) }

func goArray[T, U any](items *T, n C.size_t, convert func(T) U) []U {
	return mapped(unsafe.Slice(items, n), convert)
}

func goSettings(items *C.kmirror_setting, n C.size_t) map[string]string {
	settings := make(map[string]string, n)
	for _, item := range unsafe.Slice(items, n) {
		settings[goText(item.key)] = goText(item.value)
	}
	return settings
}

// goLimit keeps a size that an operator chose from turning negative.
func goLimit[T ~uint64](size T) int { return int(min(size, math.MaxInt)) }

func goTopicID(id C.kmirror_topic_id) TopicID { return *(*TopicID)(unsafe.Pointer(&id)) }

func goPartition(p C.kmirror_partition) Partition {
	return Partition{goText(p.topic), int32(p.index)}
}

func goLeadership(l C.kmirror_leadership) Leadership {
	return Leadership{goPartition(l.partition), goTopicID(l.topic_id), int32(l.epoch)}
}
