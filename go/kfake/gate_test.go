package kfake

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kmirror"
)

// stoppedLogs runs an action at the engine's first look at a log whose gate is GateStopped.
type stoppedLogs struct {
	kmirror.LogStore
	cluster *Cluster
	action  atomic.Pointer[func()]
}

func (s *stoppedLogs) Describe(ctx context.Context, l kmirror.Leadership) (kmirror.LogDescription, error) {
	var gate kmirror.Gate
	s.cluster.admin(func() { gate = s.cluster.mirror.Gate(l.Partition) })
	if gate == kmirror.GateStopped {
		if action := s.action.Swap(nil); action != nil {
			(*action)()
		}
	}
	return s.LogStore.Describe(ctx, l)
}

// commitDuring has the producer commit while the change has the gate at GateStopped.
func (s *stoppedLogs) commitDuring(at site, change func(), producer *kgo.Client) {
	ctx, ended := at.context(), make(chan error, 1)
	s.action.Store(new(func() { ended <- producer.EndTransaction(ctx, kgo.TryCommit) }))
	change()
	select {
	case err := <-ended:
		at.must(err)
	case <-ctx.Done():
		at.must(ctx.Err())
	}
}

func TestALocalCommitEndsNoTransactionOfACopyButOutlastsAnElection(t *testing.T) {
	c, home := startKfake(t, "home")
	logs := &stoppedLogs{cluster: c}
	c.mirror.Stop()
	_, err := c.mirror.Start(func(host kmirror.Host) (*kmirror.Engine, error) {
		logs.LogStore, host.Logs = host.Logs, logs
		return kmirror.Start(host)
	})
	home.must(err)
	_, away := startKfake(t, "away")
	home.must(c.CreateTopic(orders.Topic, 1, nil))
	home.must(home.write("one"))
	away.mirror(home)
	away.expect(away.reader(), "one")
	away.stop()
	// kfake gives both the same producer id.
	late := home.begin("late")
	away.begin("undecided")
	home.mirror(away)
	home.await(func() bool { return c.PartitionInfo(orders.Topic, 0).HighWatermark == 3 })

	logs.commitDuring(home, home.stop, late)
	home.must(home.write("two"))
	reader := home.reader()
	home.expect(reader, "one", "two")

	logs.commitDuring(home, c.ShufflePartitionLeaders, home.begin("three"))
	home.expect(reader, "three")
}

func TestACopyHasACoordinatorGoOnWithoutItsMarker(t *testing.T) {
	source, home := startKfake(t, "home")
	c, away := startKfake(t, "away", NumBrokers(1))
	home.must(source.CreateTopic(orders.Topic, 1, nil))
	home.must(home.write("one"))
	away.mirror(home)
	away.expect(away.reader(), "one")

	topics := []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: orders.Topic, Partitions: []int32{0}}}
	written, err := (&kmsg.WriteTxnMarkersRequest{
		Markers: []kmsg.WriteTxnMarkersRequestMarker{{ProducerID: 7, Topics: topics}},
	}).RequestWith(away.context(), away.client().SeedBrokers()[0])
	away.must(err)
	err = kerr.ErrorForCode(written.Markers[0].Topics[0].Partitions[0].ErrorCode)
	end := c.PartitionInfo(orders.Topic, 0).HighWatermark
	if err != kerr.UnsupportedForMessageFormat || end != 1 {
		t.Errorf("got %v, and the log ends at %d", err, end)
	}
}

// startWithAutoCreatedTopic has a client's request for metadata create "orders".
func startWithAutoCreatedTopic(t *testing.T) site {
	_, s := startKfake(t, "away", AllowAutoTopicCreation(), DefaultNumPartitions(1))
	_, err := (&kmsg.MetadataRequest{
		Topics: []kmsg.MetadataRequestTopic{{Topic: &orders.Topic}}, AllowAutoTopicCreation: true,
	}).RequestWith(s.context(), s.client())
	s.must(err)
	return s
}

func TestAnAutoCreatedTopicIsNotTakenForACopy(t *testing.T) {
	source, home := startKfake(t, "home")
	home.must(source.CreateTopic(orders.Topic, 1, nil))
	away := startWithAutoCreatedTopic(t)
	settings := map[string]string{"bootstrap.servers": home.address}
	away.run(kmirror.Request{Action: kmirror.ActionCreate, Settings: settings})

	report, err := kmirror.Run(away.context(), map[string]string{"bootstrap.servers": away.address},
		kmirror.Request{Action: kmirror.ActionStart, Mirror: "m", Topics: []string{orders.Topic}})
	if err == nil || !strings.Contains(err.Error(), "a local topic of this name") {
		t.Errorf("the start gave %s, %v", report, err)
	}
}

func TestAnAutoCreatedTopicKnowsItsEpoch(t *testing.T) {
	s := startWithAutoCreatedTopic(t)
	s.must(s.write("one"))
	asked := []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1}}
	ends, err := (&kmsg.OffsetForLeaderEpochRequest{
		ReplicaID: -1,
		Topics:    []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: orders.Topic, Partitions: asked}},
	}).RequestWith(s.context(), s.client())
	s.must(err)
	if end := ends.Topics[0].Partitions[0]; end.LeaderEpoch != 0 || end.EndOffset != 1 {
		t.Errorf("epoch 0 ends at %+v", end)
	}
}
