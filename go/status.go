package kmirror

/*
#include "kmirror/capi/admin/kmirror_admin.h"
typedef const kmirror_partition_status* const in_status;
typedef const struct kmirror_metric in_metric;

// tables.c
extern const kmirror_admin_caller kmirror_go_admin_caller;
kmirror_code kmirror_go_status(kmirror_engine*, const kmirror_partition*, void* context);
kmirror_code kmirror_go_metrics(kmirror_engine*, void* context);
*/
import "C"

import (
	"context"
	"fmt"
	"time"
	"unsafe"

	"kmirror/internal/bridge"
)

// A State is a mirror partition's. The numbers are the KIP's.
type State int32

// The glossary says what each one means.
const (
	StateUnknown      State = C.KMIRROR_STATE_UNKNOWN
	StateLogAlignment State = C.KMIRROR_STATE_LOG_ALIGNMENT
	StateEpochFencing State = C.KMIRROR_STATE_EPOCH_FENCING
	StateULERecovery  State = C.KMIRROR_STATE_ULE_RECOVERY
	StateMirroring    State = C.KMIRROR_STATE_MIRRORING
	StatePausing      State = C.KMIRROR_STATE_PAUSING
	StatePaused       State = C.KMIRROR_STATE_PAUSED
	StateStopping     State = C.KMIRROR_STATE_STOPPING
	StateStopped      State = C.KMIRROR_STATE_STOPPED
	StateFailed       State = C.KMIRROR_STATE_FAILED
)

// String gives the KIP's spelling, such as "LOG_ALIGNMENT".
func (s State) String() string { return goText(C.kmirror_state_name(C.int32_t(s))) }

// A Status is that of one mirror partition. A number or a duration that is unknown is negative.
type Status struct {
	Mirror      string
	Partition   Partition
	State       State
	LeaderEpoch int32

	// Writable says that clients may write.
	Writable bool
	// Suspect says that it may lack records, or hold some that the source has deleted.
	Suspect bool
	// NeedsRecovery says that it is FAILED, and does not try again before [ActionRecover].
	NeedsRecovery bool
	// Synchronous says that the source acknowledges a write only once it is committed here.
	Synchronous bool

	// The two high watermarks.
	SourceOffset, DestinationOffset int64
	// Lag, in offsets, is known only while fetches succeed, so a 0 is never stale.
	Lag int64
	// LagTime is at most how long the oldest record that is missing has waited.
	LagTime      time.Duration
	LastFetchAge time.Duration
	// CopiedBytes counts from when this engine began to lead the partition.
	CopiedBytes int64
	// StrayOffsets is, once it is STOPPED, how many offsets only the old source has.
	StrayOffsets int64
	// WaitingFor names what holds it up, and Error why it is FAILED.
	WaitingFor, Error string
}

// Statuses describes every mirror partition that this engine leads.
func (e *Engine) Statuses(ctx context.Context) ([]Status, error) {
	return await[[]Status](ctx, e, nil,
		func(_ *pins, engine *C.kmirror_engine, asker unsafe.Pointer) C.kmirror_code {
			return C.kmirror_go_status(engine, nil, asker)
		})
}

// Status fails with [ErrNotFound] if the partition is in no mirror, or is not led here.
func (e *Engine) Status(ctx context.Context, partition Partition) (Status, error) {
	statuses, err := await[[]Status](ctx, e, nil,
		func(p *pins, engine *C.kmirror_engine, asker unsafe.Pointer) C.kmirror_code {
			asked := p.partition(partition)
			return C.kmirror_go_status(engine, &asked, asker)
		})
	if err != nil {
		return Status{}, fmt.Errorf("the status of %v: %w", partition, err)
	}
	return statuses[0], nil
}

//export kmirrorGoStatuses
func kmirrorGoStatuses(asker unsafe.Pointer, code C.kmirror_code, in *C.in_status, n C.size_t) {
	answer(asker, code, goArray(in, n, func(s C.in_status) Status {
		return Status{
			Mirror:            goText(s.mirror),
			Partition:         goPartition(s.partition),
			State:             State(s.state),
			LeaderEpoch:       int32(s.leader_epoch),
			Writable:          s.flags&C.KMIRROR_STATUS_WRITABLE != 0,
			Suspect:           s.flags&C.KMIRROR_STATUS_SUSPECT != 0,
			NeedsRecovery:     s.flags&C.KMIRROR_STATUS_NEEDS_RECOVERY != 0,
			Synchronous:       s.flags&C.KMIRROR_STATUS_SYNCHRONOUS != 0,
			SourceOffset:      int64(s.source_offset),
			DestinationOffset: int64(s.destination_offset),
			Lag:               int64(s.lag),
			LagTime:           time.Duration(s.lag_ms) * time.Millisecond,
			LastFetchAge:      time.Duration(s.last_fetch_age_ms) * time.Millisecond,
			CopiedBytes:       int64(s.copied_bytes),
			StrayOffsets:      int64(s.stray_offsets),
			WaitingFor:        goText(s.waiting_for),
			Error:             goText(s.error),
		}
	}))
}

// A Metric is one value of a series of docs/metrics.md, as Prometheus spells it.
type Metric struct {
	Name, Help string
	Labels     map[string]string
	Counter    bool // Otherwise it is a gauge.
	Value      float64
}

// Metrics gives the present value of every series.
func (e *Engine) Metrics(ctx context.Context) ([]Metric, error) {
	return await[[]Metric](ctx, e, nil,
		func(_ *pins, engine *C.kmirror_engine, asker unsafe.Pointer) C.kmirror_code {
			return C.kmirror_go_metrics(engine, asker)
		})
}

//export kmirrorGoMetrics
func kmirrorGoMetrics(asker unsafe.Pointer, code C.kmirror_code, in *C.in_metric, n C.size_t) {
	answer(asker, code, goArray(in, n, func(m C.kmirror_metric) Metric {
		labels := goSettings(m.labels, m.label_count)
		return Metric{goText(m.name), goText(m.help), labels, bool(m.counter), float64(m.value)}
	}))
}

// AdminTag is the tagged field of DescribeCluster that carries admin requests and their responses.
const AdminTag = C.KMIRROR_ADMIN_TAG

// Rights says whether the sender of an admin request may do this. The numbers are those of Kafka's
// ACLs, and a mirror is resource type 8. It is called on the engine's thread, and must not block.
type Rights func(operation, resourceType int8, name string) bool

// HandleAdmin serves kafka-cluster-mirrors, other engines and other clusters. The request and its
// response are the content of [AdminTag]. The response holds any error of the request itself.
func (e *Engine) HandleAdmin(ctx context.Context, request []byte, rights Rights) ([]byte, error) {
	if rights == nil {
		return nil, failure{ErrInvalid, "an admin request needs the rights of its sender"}
	}
	return await[[]byte](ctx, e, rights,
		func(_ *pins, engine *C.kmirror_engine, asker unsafe.Pointer) C.kmirror_code {
			caller := C.kmirror_go_admin_caller
			caller.context = asker
			return C.kmirror_engine_handle_admin(engine, bytesView(request), &caller)
		})
}

//export kmirrorGoAllows
func kmirrorGoAllows(asker unsafe.Pointer, operation, resourceType C.int8_t,
	name C.kmirror_slice,
) C.bool {
	rights := bridge.Lent[*question](asker).rights
	return C.bool(rights(int8(operation), int8(resourceType), goText(name)))
}

//export kmirrorGoAnswer
func kmirrorGoAnswer(asker unsafe.Pointer, code C.kmirror_code, response C.kmirror_slice) {
	answer(asker, code, goBytes(response))
}

// A question waits for the engine, which answers once, even after the asker has given up.
type question struct {
	rights   Rights
	answered chan struct{}
	answer   any
	err      error
}

func await[T any](ctx context.Context, e *Engine, rights Rights,
	put func(p *pins, engine *C.kmirror_engine, asker unsafe.Pointer) C.kmirror_code,
) (none T, err error) {
	q := &question{rights: rights, answered: make(chan struct{})}
	asker := bridge.Lend(q)
	err = e.request(func(p *pins, in *C.kmirror_engine) C.kmirror_code { return put(p, in, asker) })
	if err != nil {
		bridge.Recall(asker)
		return none, err
	}
	select {
	case <-q.answered:
		return q.answer.(T), q.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func answer(asker unsafe.Pointer, code C.kmirror_code, value any) {
	q := bridge.Lent[*question](asker)
	bridge.Recall(asker)
	q.answer = value
	if code != C.KMIRROR_OK {
		q.err = Code(code)
	}
	close(q.answered)
}
