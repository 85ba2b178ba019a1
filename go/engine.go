package kmirror

// #include "kmirror/capi/kmirror.h"
import "C"

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"
	"unsafe"

	"kmirror/internal/bridge"
)

// An Engine mirrors the partitions that its broker leads, on a thread of its own. Its methods are
// safe from any goroutine. Those that begin with On never block, so a host may call them under its
// own locks.
type Engine struct {
	calls   *calls
	context unsafe.Pointer
	closing sync.Once

	// Calls to C hold this for reading, so that Close frees nothing under them.
	mu       sync.RWMutex
	listener bridge.Listener // Nil once it is closed.
}

// A StartFunc is [Start], or what package kmirrortest puts in its place. A broker that takes one as
// an option can run the contract suites.
type StartFunc func(Host) (*Engine, error)

// ErrClosed is the error of an engine's methods after Close.
var ErrClosed = fmt.Errorf("%w: the engine is closed", ErrRetriable)

// Start starts an engine. It does nothing until it is given a catalog and leaderships.
func Start(host Host) (*Engine, error) { return start(host, &native{}) }

func start(host Host, listener bridge.Listener) (*Engine, error) {
	if host.Logs == nil || host.Metadata == nil {
		return nil, failure{ErrInvalid, "a kmirror.Host needs Logs and Metadata"}
	}
	host.Logger = cmp.Or(host.Logger, slog.Default())
	e := &Engine{calls: newCalls(host), listener: listener}
	e.context = bridge.Lend(e.calls)
	err := call(func(p *pins) C.kmirror_code {
		return C.kmirror_code(listener.Create(unsafe.Pointer(host.table(p, e.context))))
	})
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Close stops the engine at once, ends the context of the host's methods and waits for those that
// are running. The host is then called no more. It is safe to repeat.
func (e *Engine) Close() {
	e.closing.Do(func() {
		e.mu.Lock()
		listener := e.listener
		e.listener = nil
		e.mu.Unlock()
		listener.Destroy()
		e.calls.stop()
		bridge.Recall(e.context)
	})
}

// OnCatalog takes the stored catalog, at the start and whenever it has changed. Versions may be
// skipped. A change that was stored before a leadership began must come before that leadership.
func (e *Engine) OnCatalog(catalog *Catalog) error {
	return e.tell(func(p *pins, to bridge.Listener) int32 {
		if catalog != nil {
			p.Pin(catalog) // Keeps it alive.
		}
		return to.OnCatalog(unsafe.Pointer(catalog.handle()))
	})
}

// OnLeadership says that this broker now leads a partition, mirrored or not, or leads it in a
// higher epoch.
func (e *Engine) OnLeadership(l Leadership) error {
	return e.tell(func(p *pins, to bridge.Listener) int32 {
		return to.OnLeadership(unsafe.Pointer(&C.kmirror_leadership{
			partition: p.partition(l.Partition),
			topic_id:  cTopicID(l.TopicID),
			epoch:     C.int32_t(l.Epoch),
		}))
	})
}

// OnLeadershipLost says that another broker leads the partition, or that it is gone.
func (e *Engine) OnLeadershipLost(partition Partition) error {
	return e.tell(func(p *pins, to bridge.Listener) int32 {
		lost := p.partition(partition)
		return to.OnLeadershipLost(unsafe.Pointer(&lost))
	})
}

// OnCommitted says that a high watermark has moved. A host needs it only if an append may return
// before it is committed.
func (e *Engine) OnCommitted(partition Partition, committedEnd int64) error {
	return e.hint(func(p *pins, engine *C.kmirror_engine) C.kmirror_code {
		return C.kmirror_engine_on_committed(engine, p.partition(partition), C.int64_t(committedEnd))
	})
}

// OnSyncRole says whether this engine syncs the mirror's topics, configs and ACLs. One in the
// cluster should; a lone engine does so unasked. Say it again after each catalog.
func (e *Engine) OnSyncRole(mirror string, syncing bool) error {
	return e.hint(func(_ *pins, engine *C.kmirror_engine) C.kmirror_code {
		return C.kmirror_engine_on_sync_role(engine, textView(mirror), C.bool(syncing))
	})
}

// OnRateShare gives this engine's share of the mirror's rate limit: above 0 and at most 1, the
// default. Give it again after each catalog.
func (e *Engine) OnRateShare(mirror string, share float64) error {
	return e.hint(func(_ *pins, engine *C.kmirror_engine) C.kmirror_code {
		return C.kmirror_engine_on_rate_share(engine, textView(mirror), C.double(share))
	})
}

// tell makes a call that does not block.
func (e *Engine) tell(function func(*pins, bridge.Listener) int32) error {
	e.mu.RLock()
	defer e.mu.RUnlock()
	if e.listener == nil {
		return ErrClosed
	}
	return call(func(p *pins) C.kmirror_code { return C.kmirror_code(function(p, e.listener)) })
}

// hint is tell for what a stand-in ignores.
func (e *Engine) hint(function func(*pins, *C.kmirror_engine) C.kmirror_code) error {
	return e.tell(func(p *pins, to bridge.Listener) int32 {
		if real, ok := to.(*native); ok {
			return int32(function(p, real.engine))
		}
		return C.KMIRROR_OK
	})
}

// request is tell for what a stand-in refuses.
func (e *Engine) request(function func(*pins, *C.kmirror_engine) C.kmirror_code) error {
	var err error = failure{ErrUnsupported, "a stand-in of the contract suites takes no requests"}
	refusal := e.hint(func(p *pins, engine *C.kmirror_engine) C.kmirror_code {
		err = nil
		return function(p, engine)
	})
	return cmp.Or(refusal, err)
}

// native is the library's own engine.
type native struct{ engine *C.kmirror_engine }

func (n *native) Create(host unsafe.Pointer) int32 {
	return int32(C.kmirror_engine_create((*C.kmirror_host)(host), &n.engine))
}

func (n *native) OnCatalog(catalog unsafe.Pointer) int32 {
	return int32(C.kmirror_engine_on_catalog(n.engine, (*C.kmirror_catalog)(catalog)))
}

func (n *native) OnLeadership(l unsafe.Pointer) int32 {
	return int32(C.kmirror_engine_on_leadership(n.engine, (*C.kmirror_leadership)(l)))
}

func (n *native) OnLeadershipLost(p unsafe.Pointer) int32 {
	return int32(C.kmirror_engine_on_leadership_lost(n.engine, *(*C.kmirror_partition)(p)))
}

func (n *native) Destroy() {
	if C.kmirror_engine_destroy(n.engine) != C.KMIRROR_OK {
		panic("kmirror: Engine.Close was called on the engine's own thread")
	}
}

func init() {
	bridge.Start = func(host any, to bridge.Listener) (any, error) { return start(host.(Host), to) }
	bridge.Call = func(function func() int32) error {
		return call(func(*pins) C.kmirror_code { return C.kmirror_code(function()) })
	}
	bridge.Fail = func(id uint64, err error) { fail(C.kmirror_token{id: C.uint64_t(id)}, err) }
}
