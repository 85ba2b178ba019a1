package solo

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"kmirror"
)

// tails is the host's TailKeeper.
type tails struct{ *Host }

type tail struct {
	kmirror.Tail
	batches []byte
}

// keep completes the description, and adds that tail.
func (h *Host) keep(p *partition, t kmirror.Tail) error {
	batches, err := p.batches(t.Begin, t.End, math.MaxInt)
	if err != nil {
		return err
	}
	bytes := joined(batches)
	t.Partition, t.TopicID, t.ID = p.Leadership().Partition, p.topicID, h.nextTail
	t.Bytes, t.Time, t.Location = int64(len(bytes)), time.Now(), "memory"
	h.tails = append(h.tails, tail{t, bytes})
	h.nextTail++
	return nil
}

func (h tails) Preserve(_ context.Context, l kmirror.Leadership, begin, end int64) error {
	return h.lead(l, func(p *partition) error {
		return h.keep(p, kmirror.Tail{Begin: begin, End: end, Cut: end})
	})
}

func (h tails) ListTails(context.Context) (list []kmirror.Tail, err error) {
	h.broker.Do(func() {
		for _, t := range h.tails {
			list = append(list, t.Tail)
		}
	})
	return list, nil
}

func (h tails) ReadTail(_ context.Context, p kmirror.Partition, id, position int64, maxBytes int) (
	bytes []byte, err error,
) {
	err = h.withTail(p, id, func(i int) {
		bytes = h.tails[i].batches[min(position, h.tails[i].Bytes):]
	})
	return bytes[:min(len(bytes), maxBytes)], err
}

func (h tails) PurgeTail(_ context.Context, p kmirror.Partition, id int64) error {
	return h.withTail(p, id, func(i int) { h.tails = slices.Delete(h.tails, i, i+1) })
}

func (h tails) withTail(p kmirror.Partition, id int64, action func(index int)) (err error) {
	h.broker.Do(func() {
		i := slices.IndexFunc(h.tails, func(t tail) bool { return t.Partition == p && t.ID == id })
		if i < 0 {
			err = fmt.Errorf("backup %d of %v: %w", id, p, kmirror.ErrNotFound)
		} else {
			action(i)
		}
	})
	return err
}
