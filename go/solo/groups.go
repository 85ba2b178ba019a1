package solo

import (
	"context"
	"fmt"
	"math"

	"kmirror"
)

// groups is the host's GroupOffsets. It has no share groups.
type groups struct{ *Host }

// metadataBytesMax is what an OffsetFetch of any version can carry.
const metadataBytesMax = math.MaxInt16

func (h groups) ChangeOffsets(_ context.Context, l kmirror.Leadership, c kmirror.OffsetsChange) (
	busy []kmirror.Group, err error,
) {
	idle := func(group kmirror.Group) bool {
		if group.Kind == kmirror.ConsumerGroup && h.broker.HasMembers(group.ID) {
			busy = append(busy, group)
			return false
		}
		return group.Kind == kmirror.ConsumerGroup
	}
	err = h.lead(l, func(p *partition) (refusal error) {
		for _, offset := range c.Stored {
			if len(offset.Metadata) > metadataBytesMax {
				refusal = fmt.Errorf("the metadata of group %s is too long", offset.Group.ID)
			} else if idle(offset.Group) {
				p.SetOffset(offset)
			}
		}
		stored := map[kmirror.Group]kmirror.GroupOffset{}
		for _, offset := range p.Offsets() {
			stored[offset.Group] = offset
		}
		for _, group := range c.Deleted {
			if _, ok := stored[group]; idle(group) && ok {
				p.DeleteOffset(group.ID)
			}
		}
		for _, group := range c.Renewed {
			if offset, ok := stored[group]; idle(group) && ok {
				p.SetOffset(offset)
			}
		}
		return refusal
	})
	return busy, err
}

func (h groups) ListOffsets(_ context.Context, name kmirror.Partition, id kmirror.TopicID) (
	offsets []kmirror.GroupOffset, err error,
) {
	h.broker.Do(func() {
		if p := h.partitions[name]; p != nil && p.topicID == id {
			offsets = p.Offsets()
		} else {
			err = fmt.Errorf("%v: %w", name, kmirror.ErrFenced)
		}
	})
	return offsets, err
}

func (h groups) ClampOffsets(_ context.Context, l kmirror.Leadership, limit int64, epoch int32) (
	lowered []kmirror.Group, err error,
) {
	err = h.lead(l, func(p *partition) error {
		for _, offset := range p.Offsets() {
			if offset.Offset <= limit {
				continue
			}
			clamped := kmirror.GroupOffset{Group: offset.Group, Offset: limit, LeaderEpoch: epoch}
			if offset.LeaderEpoch >= 0 {
				clamped.LeaderEpoch = min(epoch, offset.LeaderEpoch)
			}
			p.SetOffset(clamped)
			lowered = append(lowered, offset.Group)
		}
		return nil
	})
	return lowered, err
}
