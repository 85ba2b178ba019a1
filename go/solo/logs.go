package solo

import (
	"context"
	"fmt"
	"math"
	"time"

	"kmirror"
)

// logs is the host's LogStore, Cutter and CleanupHolder. What is appended is committed.
type logs struct{ *Host }

// lead runs the action if the leadership is the present one.
func (h *Host) lead(l kmirror.Leadership, action func(*partition) error) (err error) {
	h.broker.Do(func() {
		if p := h.partitions[l.Partition]; p == nil || p.Leadership() != l {
			err = fmt.Errorf("%v in epoch %d: %w", l.Partition, l.Epoch, kmirror.ErrFenced)
		} else if err = p.follow(); err == nil {
			err = action(p)
		}
	})
	return err
}

// atEnd runs an action that changes the log, if that also ends where the engine believes.
func (h *Host) atEnd(l kmirror.Leadership, expected int64, action func(*partition) error) error {
	return h.lead(l, func(p *partition) error {
		if _, end := p.Range(); end != expected {
			return fmt.Errorf("%w: the log ends at %d, not %d", kmirror.ErrConflict, end, expected)
		}
		p.copied = true
		return action(p)
	})
}

func (h logs) Describe(_ context.Context, l kmirror.Leadership) (
	log kmirror.LogDescription, err error,
) {
	err = h.lead(l, func(p *partition) error {
		log.Start, log.End = p.Range()
		log.CommittedEnd, log.Epochs = log.End, p.epochs.Entries()
		return nil
	})
	return log, err
}

func (h logs) Read(_ context.Context, l kmirror.Leadership, offset int64, maxBytes int) (
	bytes []byte, err error,
) {
	err = h.lead(l, func(p *partition) error {
		batches, err := p.batches(offset, math.MaxInt64, maxBytes)
		bytes = joined(batches)
		return err
	})
	return bytes, err
}

func (h logs) Append(_ context.Context, l kmirror.Leadership, expectedEnd int64, bytes []byte) (
	end, committedEnd int64, err error,
) {
	batches, err := kmirror.ScanBatches(bytes, false)
	if err != nil {
		return 0, 0, err
	}
	for _, batch := range batches {
		if batch.Magic < 2 && h.config.Lacks&kmirror.LacksLegacyBatches != 0 {
			return 0, 0, fmt.Errorf("%w: a batch of format v%d", kmirror.ErrUnsupported, batch.Magic)
		}
	}
	err = h.atEnd(l, expectedEnd, func(p *partition) error {
		err := p.append(batches)
		_, end = p.Range()
		return err
	})
	return end, end, err
}

func (h logs) Restart(_ context.Context, l kmirror.Leadership, expectedEnd, offset int64) error {
	return h.atEnd(l, expectedEnd, func(p *partition) error {
		p.Reset(offset)
		p.epochs, p.compactedEnd = kmirror.NewEpochs(), 0
		p.forget()
		return nil
	})
}

func (h logs) Cut(_ context.Context, l kmirror.Leadership, expectedEnd int64, c kmirror.Cut) error {
	return h.atEnd(l, expectedEnd, func(p *partition) error {
		if c.PreserveFrom >= 0 {
			kept := kmirror.Tail{Begin: c.PreserveFrom, End: expectedEnd, Cut: c.Offset}
			kept.KeptProducers = c.KeptProducers
			if err := h.keep(p, kept); err != nil {
				return err
			}
		}
		return p.cut(c.Offset)
	})
}

func (h logs) Trim(_ context.Context, l kmirror.Leadership, offset int64) (start int64, err error) {
	err = h.lead(l, func(p *partition) error {
		before, end := p.Range()
		if start = max(before, min(offset, end)); start > before {
			p.Trim(start)
		}
		return nil
	})
	return start, err
}

func (h logs) AwaitReplicas(_ context.Context, l kmirror.Leadership, _ bool, _ time.Duration) (
	[]int32, error,
) {
	return nil, h.lead(l, func(*partition) error { return nil })
}

func (h logs) OpenTransactions(_ context.Context, l kmirror.Leadership) (
	open []kmirror.OpenTransaction, err error,
) {
	err = h.lead(l, func(p *partition) error {
		open = p.producers.OpenTransactions()
		return nil
	})
	return open, err
}

func (h logs) SetWritable(_ context.Context, l kmirror.Leadership, writable bool) error {
	return h.lead(l, func(p *partition) error {
		p.writable = kmirror.Leadership{}
		if writable {
			p.SetProducers(p.producers.Snapshot())
			p.writable, p.copied = l, false
		}
		return nil
	})
}

func (h logs) AllowCompaction(_ context.Context, l kmirror.Leadership, _ int64) error {
	return h.lead(l, func(*partition) error { return nil })
}

func (h logs) HoldCleanup(_ context.Context, l kmirror.Leadership) (
	extent kmirror.CleanupExtent, err error,
) {
	err = h.lead(l, func(p *partition) error {
		extent.Start, _ = p.Range()
		extent.CompactedEnd = p.compactedEnd
		return nil
	})
	return extent, err
}
