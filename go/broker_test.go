package kmirror_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"kmirror"
	"kmirror/kmirrortest"
	"kmirror/solo"
)

// A broker has every ability that a Host can declare, so that the suites reach each function of the
// binding. It is its own harness.
type broker struct {
	// adapt, if it is set, changes the Host before each engine gets it.
	adapt func(*kmirror.Host)
	start kmirror.StartFunc
	host  *solo.Host

	mu           sync.Mutex
	changed      sync.Cond // After each Do.
	stopped      bool
	logs         map[kmirror.Partition]*log
	members      map[string]bool
	configs      map[string]map[string]string
	acls         map[kmirror.ACL]bool
	quotas       []kmirror.Quota
	transactions []string
	lastProducer int64
}

func (b *broker) Do(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.changed.Broadcast()
	f()
}

func (b *broker) Logs() (logs []solo.Log) {
	for _, l := range b.logs {
		logs = append(logs, l)
	}
	return logs
}

func (b *broker) GrowTopic(topic kmirror.Topic) error {
	for index := range topic.Partitions {
		if p := (kmirror.Partition{Topic: topic.Name, Index: index}); b.logs[p] == nil {
			leadership := kmirror.Leadership{Partition: p, TopicID: topic.ID}
			b.logs[p] = &log{leadership: leadership, offsets: map[string]kmirror.GroupOffset{}}
		}
	}
	return nil
}

func (b *broker) HasMembers(group string) bool { return b.members[group] }

type log struct {
	leadership kmirror.Leadership
	start, end int64
	batches    []kmirror.Batch
	producers  *kmirror.Producers
	offsets    map[string]kmirror.GroupOffset
	acks       acks
	refused    []int64
}

func (l *log) Leadership() kmirror.Leadership { return l.leadership }
func (l *log) SetEpoch(epoch int32)           { l.leadership.Epoch = epoch }
func (l *log) Range() (start, end int64)      { return l.start, l.end }
func (l *log) Reset(offset int64)             { l.start, l.end, l.batches = offset, offset, nil }

func (l *log) Read(offset int64) ([]byte, error) {
	for _, batch := range l.batches {
		if batch.LastOffset >= offset {
			return batch.Bytes, nil
		}
	}
	return nil, nil
}

func (l *log) Append(batch kmirror.Batch, _ *kmirror.AbortedTransaction) error {
	batch.Bytes = slices.Clone(batch.Bytes)
	l.batches, l.end = append(l.batches, batch), batch.LastOffset+1
	return nil
}

func (l *log) Trim(start int64) {
	l.start = start
	l.batches = slices.DeleteFunc(l.batches, func(b kmirror.Batch) bool { return b.LastOffset < start })
}

func (l *log) SetProducers(producers []kmirror.ProducerState) {
	l.producers = must(kmirror.NewProducers(producers))
}

func (l *log) Offsets() []kmirror.GroupOffset  { return slices.Collect(maps.Values(l.offsets)) }
func (l *log) DeleteOffset(group string)       { delete(l.offsets, group) }
func (l *log) SetOffset(o kmirror.GroupOffset) { o.Aging = false; l.offsets[o.Group.ID] = o }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The harness.

func (b *broker) Start(start kmirror.StartFunc) error {
	b.changed.L, b.stopped = &b.mu, false
	b.logs, b.members = map[kmirror.Partition]*log{}, map[string]bool{}
	b.configs, b.acls = map[string]map[string]string{}, map[kmirror.ACL]bool{}
	b.quotas = nil
	b.host = must(solo.New(b, kmirror.Host{
		ClusterID: "go", TopicConfigs: b, GroupConfigs: b, ACLs: b, Guard: b,
		Quotas: b, SCRAMUsers: b, FreeSpace: b,
		Settings: map[string]string{"mirror.metadata.refresh.interval.ms": "1000"},
	}))
	b.start = func(host kmirror.Host) (*kmirror.Engine, error) {
		if b.adapt != nil {
			b.adapt(&host)
		}
		return start(host)
	}
	return b.Crash()
}

func (b *broker) Stop() error {
	b.host.Stop()
	b.Do(func() { b.stopped = true })
	return nil
}

func (b *broker) Crash() error {
	b.host.Stop()
	_, err := b.host.Start(b.start)
	return err
}

func (b *broker) Elect(p kmirror.Partition, _ int32) error {
	b.Do(func() {
		b.logs[p].leadership.Epoch++
		b.host.Refresh()
	})
	return nil
}

func (b *broker) Produce(p kmirror.Partition, bytes []byte) (err error) {
	b.Do(func() {
		l := b.logs[p]
		switch b.host.Gate(p) {
		case kmirror.GateMirrored:
			err = errors.New("the topic is read-only")
		case kmirror.GateStopped:
			err = kmirror.ErrRetriable
		default:
			err = b.guarded(l, must(kmirror.ScanBatches(bytes, true))[0])
		}
	})
	return err
}

func (b *broker) store(l *log, batch kmirror.Batch) error {
	if l.producers == nil {
		l.SetProducers(nil)
	}
	admission, _, err := l.producers.Check(batch)
	if err != nil || admission == kmirror.AdmissionDuplicate {
		return err
	}
	if admission != kmirror.AdmissionAppend {
		return fmt.Errorf("admission %d", admission)
	}
	binary.BigEndian.PutUint64(batch.Bytes, uint64(l.end))
	binary.BigEndian.PutUint32(batch.Bytes[12:], uint32(l.leadership.Epoch))
	batch = must(kmirror.ScanBatches(batch.Bytes, true))[0]
	defer b.host.Appended(l.leadership.Partition)
	return l.Append(batch, must(l.producers.Apply(batch)))
}

func (b *broker) FetchOffset(group string, p kmirror.Partition) (at *kmirror.GroupOffset, _ error) {
	b.Do(func() {
		if offset, ok := b.logs[p].offsets[group]; ok {
			at = &offset
		}
	})
	return at, nil
}

func (b *broker) CommitOffset(group string, p kmirror.Partition, offset int64) error {
	at := kmirror.GroupOffset{Group: kmirror.Group{ID: group}, Offset: offset, LeaderEpoch: -1}
	b.Do(func() { b.logs[p].SetOffset(at) })
	return nil
}

func (b *broker) SetMember(group, _ string, present bool) error {
	b.Do(func() { b.members[group] = present })
	return nil
}

func (b *broker) InitTransactions(id string) error {
	b.Do(func() { b.transactions = append(b.transactions, id) })
	return nil
}

func (b *broker) Traits() kmirrortest.Traits {
	return kmirrortest.Traits{OpenWithoutACLs: true, TakesAnyGroupSetting: true}
}
