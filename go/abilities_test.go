package kmirror_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"kmirror"
)

// What the test's broker has beyond package solo.

var topicDefaults = map[string]string{"retention.ms": "604800000", "delete.retention.ms": "86400000"}

func (b *broker) config(name string) (config map[string]string, _ error) {
	b.Do(func() { config = maps.Clone(b.configs[name]) })
	return config, nil
}

func (b *broker) alter(name string, change kmirror.ConfigChange) {
	b.Do(func() {
		config := map[string]string{}
		maps.Copy(config, b.configs[name])
		maps.Copy(config, change.Set)
		maps.DeleteFunc(config, func(key, _ string) bool { return slices.Contains(change.Removed, key) })
		b.configs[name] = config
	})
}

func (b *broker) DescribeTopicConfig(_ context.Context, topic string) (map[string]string, error) {
	return b.config("topic/" + topic)
}

func (b *broker) AlterTopicConfig(ctx context.Context, topic string, c kmirror.ConfigChange) error {
	refused := must(b.CheckTopic(ctx, kmirror.Topic{}, c.Set))
	maps.DeleteFunc(c.Set, func(key, _ string) bool { return refused[key] != "" })
	if b.alter("topic/"+topic, c); len(refused) > 0 {
		return fmt.Errorf("refused: %v", refused)
	}
	return nil
}

func (b *broker) TopicDefaults(context.Context) (map[string]string, error) {
	return topicDefaults, nil
}

func (b *broker) CheckTopic(_ context.Context, topic kmirror.Topic, settings map[string]string) (
	map[string]string, error,
) {
	refused := map[string]string{}
	for key := range settings {
		if topicDefaults[key] == "" {
			refused[key] = "there is no such setting"
		}
	}
	if topic.Replicas > 1 {
		refused["replication.factor"] = "there is one broker"
	}
	return refused, nil
}

func (b *broker) DescribeGroupConfig(_ context.Context, group string) (map[string]string, error) {
	return b.config("group/" + group)
}

func (b *broker) AlterGroupConfig(_ context.Context, group string, c kmirror.ConfigChange) error {
	b.alter("group/"+group, c)
	return nil
}

func (b *broker) DescribeACLs(context.Context) (acls []kmirror.ACL, _ error) {
	b.Do(func() { acls = slices.Collect(maps.Keys(b.acls)) })
	return acls, nil
}

func (b *broker) AlterACLs(_ context.Context, created, deleted []kmirror.ACL) error {
	b.Do(func() {
		for _, acl := range created {
			b.acls[acl] = true
		}
		for _, acl := range deleted {
			delete(b.acls, acl)
		}
	})
	return nil
}

func (b *broker) DescribeResources(context.Context) (r kmirror.Resources, _ error) {
	b.Do(func() {
		r.Groups, r.TransactionalIDs = map[string][]string{}, slices.Clone(b.transactions)
		for group := range b.members {
			r.Groups[group] = nil
		}
		for p, l := range b.logs {
			if p.Index == 0 {
				r.Topics = append(r.Topics, p.Topic)
			}
			for group := range l.offsets {
				if !slices.Contains(r.Groups[group], p.Topic) {
					r.Groups[group] = append(r.Groups[group], p.Topic)
				}
			}
		}
	})
	return r, nil
}

func (b *broker) DescribeQuotas(context.Context) (quotas []kmirror.Quota, _ error) {
	b.Do(func() { quotas = slices.Clone(b.quotas) })
	return quotas, nil
}

func (b *broker) AlterQuotas(_ context.Context, set, removed []kmirror.Quota) error {
	b.Do(func() {
		for _, changed := range slices.Concat(set, removed) {
			b.quotas = slices.DeleteFunc(b.quotas, func(q kmirror.Quota) bool {
				return q.Entity == changed.Entity && q.Key == changed.Key
			})
		}
		b.quotas = append(b.quotas, set...)
	})
	return nil
}

func (b *broker) DescribeSCRAMUsers(context.Context) ([]kmirror.SCRAMUser, error) {
	return []kmirror.SCRAMUser{
		{Name: "ann", Mechanism: kmirror.SCRAMSHA256}, {Name: "ann", Mechanism: kmirror.SCRAMSHA512},
	}, nil
}

func (b *broker) DescribeFreeSpace(context.Context) (int64, error) { return 1 << 40, nil }

// acks is what SetAckLimit was last given.
type acks struct {
	leadership kmirror.Leadership
	limit      int64
	refuses    bool
}

func (b *broker) guardOf(l *log) kmirror.Guard {
	return b.host.Catalog().Guard(l.leadership.Partition.Topic, l.leadership.TopicID)
}

// guarded stores a client's batch, and waits until it may be acknowledged.
func (b *broker) guarded(l *log, batch kmirror.Batch) error {
	guard, leadership := b.guardOf(l), l.leadership
	switch {
	case guard&kmirror.GuardRefusesRecords != 0:
		if batch.Transactional() {
			l.refused = append(l.refused, batch.ProducerID)
		}
		return kmirror.ErrRetriable
	case guard&kmirror.GuardRefusesTransactions != 0 && batch.Transactional():
		return errors.New("the topic takes no transactions")
	case guard&kmirror.GuardHoldsAcks != 0 && l.acks.leadership == leadership && l.acks.refuses:
		return kmirror.ErrRetriable
	}
	if err := b.store(l, batch); err != nil || guard&kmirror.GuardHoldsAcks == 0 {
		return err
	}
	for end := l.end; ; b.changed.Wait() {
		switch guard = b.guardOf(l); {
		case b.stopped || l.leadership != leadership || guard&kmirror.GuardFailsAcks != 0:
			return kmirror.ErrRetriable
		case guard&kmirror.GuardHoldsAcks == 0, l.acks.leadership == leadership && l.acks.limit >= end:
			return nil
		}
	}
}

func (b *broker) lead(leadership kmirror.Leadership, action func(*log)) (err error) {
	b.Do(func() {
		if l := b.logs[leadership.Partition]; l != nil && l.leadership == leadership {
			action(l)
		} else {
			err = kmirror.ErrFenced
		}
	})
	return err
}

func (b *broker) AwaitGuard(_ context.Context, led kmirror.Leadership) (refused []int64, err error) {
	err = b.lead(led, func(l *log) { refused, l.refused = l.refused, nil })
	return refused, err
}

func (b *broker) SetAckLimit(_ context.Context, led kmirror.Leadership, limit int64, no bool) error {
	return b.lead(led, func(l *log) { l.acks = acks{led, limit, no} })
}

func (b *broker) AbortTransactions(context.Context, []int64) error { return errors.ErrUnsupported }

// resetting is a broker that ignores MIRROR_PID_RESET, and moves its producer ids on instead.
type resetting struct{ *broker }

func (b resetting) ResetProducers(_ context.Context, led kmirror.Leadership) error {
	return b.lead(led, func(l *log) {
		for _, batch := range l.batches {
			b.lastProducer = max(b.lastProducer, batch.ProducerID)
		}
	})
}

func (b resetting) NewProducerID() (id int64, _ error) {
	b.Do(func() {
		b.lastProducer++
		id = b.lastProducer
	})
	return id, nil
}
