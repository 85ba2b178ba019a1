package solo

import (
	"fmt"
	"math"

	"kmirror"
)

// A partition is a log, and what mirroring needs to know of it.
type partition struct {
	Log
	topicID kmirror.TopicID
	// The leadership that the engine last heard of, and the one in which it opened the gate.
	announced, writable kmirror.Leadership
	compactedEnd        int64
	// Whether the engine has changed the log since it last opened the gate.
	copied bool

	// These two know the batches below followed.
	epochs    *kmirror.Epochs
	producers *kmirror.Producers
	followed  int64
}

func newPartition(id kmirror.TopicID) *partition {
	p := &partition{topicID: id, epochs: kmirror.NewEpochs()}
	p.producers, _ = kmirror.NewProducers(nil)
	return p
}

// follow takes in what the broker has appended or deleted by itself.
func (p *partition) follow() error {
	batches, err := p.batches(p.followed, math.MaxInt64, math.MaxInt)
	if err != nil {
		return err
	}
	for _, batch := range batches {
		if _, err := p.observe(batch); err != nil {
			return err
		}
	}
	start, _ := p.Range()
	return p.epochs.Trim(start)
}

func (p *partition) observe(batch kmirror.Batch) (*kmirror.AbortedTransaction, error) {
	if err := p.epochs.Observe(batch.LeaderEpoch, batch.BaseOffset); err != nil {
		return nil, err
	}
	p.followed = batch.LastOffset + 1
	return p.producers.Apply(batch)
}

// batches gives those that hold the offsets from begin up to end: within maxBytes, or else one.
func (p *partition) batches(begin, end int64, maxBytes int) ([]kmirror.Batch, error) {
	var batches []kmirror.Batch
	start, logEnd := p.Range()
	for next := max(begin, start); next < min(end, logEnd); {
		bytes, err := p.Read(next)
		if err != nil {
			return nil, err
		}
		if maxBytes -= len(bytes); len(bytes) == 0 || (maxBytes < 0 && len(batches) > 0) {
			break
		}
		read, err := kmirror.ScanBatches(bytes, false)
		if err != nil {
			return nil, err
		}
		if len(read) != 1 || read[0].LastOffset < next {
			return nil, fmt.Errorf("%w: offset %d reads as another", kmirror.ErrCorrupt, next)
		}
		// A compressed legacy batch does not say where it begins.
		if read[0].Magic >= 2 && read[0].BaseOffset >= end {
			break
		}
		batches, next = append(batches, read[0]), read[0].LastOffset+1
	}
	return batches, nil
}

func (p *partition) append(batches []kmirror.Batch) error {
	for _, batch := range batches {
		aborted, err := p.observe(batch)
		if err == nil {
			err = p.Append(batch, aborted)
		}
		if err != nil {
			p.forget()
			return fmt.Errorf("appending at offset %d: %v", batch.BaseOffset, err)
		}
	}
	return nil
}

// forget has the next follow work out the producers from the log, and drops the epochs beyond it.
func (p *partition) forget() {
	_, end := p.Range()
	_ = p.epochs.Cut(end) // No log ends out of range.
	p.producers, _ = kmirror.NewProducers(nil)
	p.followed, p.compactedEnd = 0, min(p.compactedEnd, end)
}

// cut drops the batches from offset on.
func (p *partition) cut(offset int64) error {
	start, _ := p.Range()
	kept, err := p.batches(start, offset, math.MaxInt)
	if err != nil {
		return err
	}
	if n := len(kept); n > 0 && kept[n-1].LastOffset >= offset {
		return fmt.Errorf("%w: offset %d is inside a batch", kmirror.ErrInvalid, offset)
	}
	if len(kept) == 0 {
		start = offset
	}
	p.Reset(start)
	p.producers, _ = kmirror.NewProducers(nil)
	p.followed, p.compactedEnd = start, min(p.compactedEnd, offset)
	if err := p.epochs.Cut(offset); err != nil {
		return err
	}
	return p.append(kept)
}

func joined(batches []kmirror.Batch) []byte {
	var bytes []byte
	for _, batch := range batches {
		bytes = append(bytes, batch.Bytes...)
	}
	return bytes
}
