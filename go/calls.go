package kmirror

// #include "kmirror/capi/kmirror.h"
import "C"

import (
	"context"
	"sync"
	"unsafe"

	"kmirror/internal/bridge"
)

// The calls of one lane run one at a time, in order. Any comparable value names a lane.
type (
	logLane     Partition
	offsetsLane Partition
	topicLane   string
	groupLane   string
	catalogLane struct{}
	aclLane     struct{}
	quotaLane   struct{}
)

// calls takes the engine's calls off its thread, which must not block.
type calls struct {
	Host
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	logins  sync.Map // The SASLSession of each loginLane.

	mu sync.Mutex
	// A lane has an entry, and a goroutine, only while it is busy.
	waiting map[any][]func()
}

func newCalls(host Host) *calls {
	ctx, cancel := context.WithCancel(context.Background())
	return &calls{Host: host, ctx: ctx, cancel: cancel, waiting: map[any][]func(){}}
}

func callsOf(context unsafe.Pointer) *calls { return bridge.Lent[*calls](context) }

// stop returns once no call is running. None may be added from outside.
func (c *calls) stop() {
	c.cancel()
	c.running.Wait()
}

// add runs the task after those of its lane, or at once if the lane is nil.
func (c *calls) add(lane any, task func()) {
	if lane == nil {
		lane = new(byte)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	tasks, busy := c.waiting[lane]
	c.waiting[lane] = append(tasks, task)
	if !busy {
		c.running.Add(1)
		go c.drain(lane)
	}
}

func (c *calls) drain(lane any) {
	defer c.running.Done()
	for task := c.next(lane); task != nil; task = c.next(lane) {
		task()
	}
}

func (c *calls) next(lane any) func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	tasks := c.waiting[lane]
	if len(tasks) == 0 {
		delete(c.waiting, lane)
		return nil
	}
	c.waiting[lane] = tasks[1:]
	return tasks[0]
}

// A completion ends a token with an answer. If that is malformed, the library fails the token.
type completion[T any] func(*pins, C.kmirror_token, T)

// ask ends the token with the result of a host's method.
func ask[T any](c *calls, lane any, token C.kmirror_token, complete completion[T],
	method func() (T, error),
) {
	c.add(lane, func() {
		if c.ctx.Err() != nil {
			fail(token, ErrClosed)
		} else if answer, err := method(); err != nil {
			fail(token, err)
		} else {
			var p pins
			defer p.Unpin()
			complete(&p, token, answer)
		}
	})
}

// do is ask for a method that has no answer.
func (c *calls) do(lane any, token C.kmirror_token, method func() error) {
	complete := func(_ *pins, token C.kmirror_token, _ struct{}) { C.kmirror_complete(token) }
	ask(c, lane, token, complete, func() (struct{}, error) { return struct{}{}, method() })
}

func fail(token C.kmirror_token, err error) {
	C.kmirror_fail(token, C.kmirror_code(codeOf(err)), textView(err.Error()))
}

func completeBytes(_ *pins, token C.kmirror_token, bytes []byte) {
	C.kmirror_complete_bytes(token, bytesView(bytes))
}
