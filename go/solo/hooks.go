package solo

import "kmirror"

// Refresh is the hook for a topic that was created, grown or deleted, and for an election. It takes
// time in proportion to the number of partitions.
func (h *Host) Refresh() {
	if h == nil {
		return
	}
	gone := h.partitions
	h.partitions = make(map[kmirror.Partition]*partition, len(gone))
	h.topics = map[string]kmirror.Topic{}
	for _, log := range h.broker.Logs() {
		l := log.Leadership()
		p := gone[l.Partition]
		if p != nil && p.topicID == l.TopicID {
			delete(gone, l.Partition)
		} else {
			p = newPartition(l.TopicID)
		}
		p.Log = log
		h.partitions[l.Partition] = p
		name := l.Partition.Topic
		count := h.topics[name].Partitions + 1
		h.topics[name] = kmirror.Topic{Name: name, ID: l.TopicID, Partitions: count, Replicas: 1}
	}
	// An engine refuses only a name that Kafka would not allow, which cannot be mirrored anyway.
	if engine := h.Engine(); engine != nil {
		for name := range gone {
			_ = engine.OnLeadershipLost(name)
		}
	}
	for _, p := range h.partitions {
		_ = h.announce(p)
	}
}

// announce tells the engine of a leadership that is new to it.
func (h *Host) announce(p *partition) error {
	engine, l := h.Engine(), p.Leadership()
	if engine == nil || p.announced == l {
		return nil
	}
	p.announced = l
	return engine.OnLeadership(l)
}

// find gives nil for a partition that the broker does not have. It may have made one without a
// Refresh, as at a client's first use of a topic.
func (h *Host) find(name kmirror.Partition) *partition {
	if h == nil {
		return nil
	}
	if h.partitions[name] == nil {
		h.Refresh()
	}
	return h.partitions[name]
}

// Gate is the hook before a client's records, transaction marker or DeleteRecords, and before its
// request for more partitions. Refuse those with the gate's ErrorCode, unless that is 0.
func (h *Host) Gate(name kmirror.Partition) kmirror.Gate {
	p := h.find(name)
	if p == nil || p.writable == p.Leadership() {
		return kmirror.GateNone
	}
	return h.catalog.Gate(name.Topic, p.topicID)
}

// IsCopy is the hook before a marker that the broker's own coordinator cannot retry. If it is true,
// drop the marker: the log's open transactions are the source's, until the stop has aborted them.
// [kmirror.GateStopped] does not tell, since it also follows each election on an open topic.
func (h *Host) IsCopy(name kmirror.Partition) bool {
	gate := h.Gate(name)
	return gate == kmirror.GateMirrored || (gate == kmirror.GateStopped && h.find(name).copied)
}

// Catalog is the hook for a broker that does more by it, such as a [kmirror.WriteGuard].
// It needs a Host that is not nil.
func (h *Host) Catalog() *kmirror.Catalog { return h.catalog }

// Appended is the hook after each batch that the broker appends for a client.
func (h *Host) Appended(name kmirror.Partition) {
	if p := h.find(name); p != nil {
		_ = p.follow() // The engine's next call meets the same error.
	}
}

// OpenTransactions is the hook that tells which transactions have no marker in a log.
func (h *Host) OpenTransactions(name kmirror.Partition) []kmirror.OpenTransaction {
	if p := h.find(name); p != nil && p.follow() == nil {
		return p.producers.OpenTransactions()
	}
	return nil
}

// MayExpire is the hook before retention deletes from a log.
func (h *Host) MayExpire(name kmirror.Partition) bool {
	p := h.find(name)
	if p == nil {
		return true
	}
	allowed := h.catalog.Cleanup(name.Topic, p.topicID)
	return allowed.ByTime && allowed.BySize
}

// MayCompact is the hook before a log is compacted. A copy is not, until its mirror has stopped.
func (h *Host) MayCompact(name kmirror.Partition) bool {
	p := h.find(name)
	if p == nil {
		return true
	}
	if !h.catalog.Cleanup(name.Topic, p.topicID).CompactsFreely {
		return false
	}
	_, p.compactedEnd = p.Range()
	return true
}

// EndOfEpoch is the hook that answers OffsetForLeaderEpoch as Kafka does. It knows the epochs of
// batches that are gone, and that a mirror's leader has an epoch which no batch has.
func (h *Host) EndOfEpoch(name kmirror.Partition, epoch int32) (found int32, end int64) {
	p := h.find(name)
	if p == nil || epoch < 0 || epoch > p.Leadership().Epoch || p.follow() != nil {
		return -1, -1
	}
	_, end = p.Range()
	last := p.epochs.Last()
	switch {
	case epoch == p.Leadership().Epoch || last < 0:
		return epoch, end
	case epoch >= last:
		return last, end
	}
	return p.epochs.EndOf(epoch, end)
}
