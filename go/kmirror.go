// Package kmirror lets a Kafka-compatible broker in Go mirror other clusters, as in KIP-1279.
//
// The broker describes itself in a [Host], whose interfaces have plain blocking methods, and gives
// that to [Start]. It then tells the [Engine] of its catalog and its leaderships. A broker of one
// node needs less: see package [kmirror/solo]. Package [kmirror/kmirrortest] checks either kind.
//
// This package calls libkmirror.so, which it finds through pkg-config. That library's header,
// kmirror.h, states each contract in full. An offset or an epoch of -1 means "none".
package kmirror

// #cgo pkg-config: kmirror-c
// #include "kmirror/capi/kmirror.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
)

// Version gives the release of the library, such as "1.0.0".
func Version() string { return C.GoString(C.kmirror_version()) }

// A Partition is one log of a topic.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }

// A TopicID is Kafka's. The zero value means "none".
type TopicID [16]byte

// A Leadership is the right to act on a partition. The host refuses a call with [ErrFenced]
// unless, atomically with it, this broker leads that partition of that topic in exactly that epoch.
type Leadership struct {
	Partition Partition
	TopicID   TopicID
	Epoch     int32
}

// A Code is a kind of failure. Test for one with [errors.Is].
//
// A host wraps one in the errors that it returns, to tell the engine what to do. The error of a
// context counts as [ErrOutcomeUnknown], [errors.ErrUnsupported] as [ErrUnsupported], and any other
// as [ErrFailed]. Operators see the text, so it names the cause and holds no secret.
type Code int32

// After each of the last four, a partition goes to FAILED.
const (
	ErrRetriable      Code = C.KMIRROR_RETRIABLE       // Nothing changed. Try again.
	ErrFenced         Code = C.KMIRROR_FENCED          // Nothing changed. The leadership is over.
	ErrConflict       Code = C.KMIRROR_CONFLICT        // Nothing changed. Read the state again.
	ErrOutcomeUnknown Code = C.KMIRROR_OUTCOME_UNKNOWN // It may have happened.
	ErrUnsupported    Code = C.KMIRROR_UNSUPPORTED     // Nothing changed, and never will.
	ErrCorrupt        Code = C.KMIRROR_CORRUPT
	ErrNotFound       Code = C.KMIRROR_NOT_FOUND
	ErrInvalid        Code = C.KMIRROR_INVALID // A bad argument or setting.
	ErrFailed         Code = C.KMIRROR_FAILED
)

var codeNames = map[Code]string{
	ErrRetriable:      "unavailable for now",
	ErrFenced:         "that leadership is over",
	ErrConflict:       "conflict",
	ErrOutcomeUnknown: "the outcome is unknown",
	ErrUnsupported:    "unsupported",
	ErrCorrupt:        "corrupt",
	ErrNotFound:       "not found",
	ErrInvalid:        "invalid",
}

func (c Code) Error() string {
	if name, ok := codeNames[c]; ok {
		return name
	}
	return "failed"
}

// A failure has the library's own words for a Code.
type failure struct {
	code    Code
	message string
}

func (f failure) Error() string { return f.message }
func (f failure) Unwrap() error { return f.code }

func codeOf(err error) Code {
	var code Code
	switch {
	case errors.As(err, &code) && codeNames[code] != "":
		return code
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return ErrOutcomeUnknown
	case errors.Is(err, errors.ErrUnsupported):
		return ErrUnsupported
	}
	return ErrFailed
}
