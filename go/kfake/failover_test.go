package kfake

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kmirror"
	"kmirror/kmirrortest"
)

var orders = kmirror.Partition{Topic: "orders"}

// A site is a cluster, as clients and operators reach it.
type site struct {
	t       *testing.T
	address string
}

// startKfake has three brokers, which share one engine.
func startKfake(t *testing.T, id string, options ...Opt) (*Cluster, site) {
	c := MustCluster(append(options, ClusterID(id))...)
	t.Cleanup(c.Close)
	host, err := c.EnableMirroring(kmirror.Host{})
	if err == nil {
		_, err = host.Start(kmirror.Start)
	}
	if err != nil {
		t.Fatal(err)
	}
	return c, site{t, c.ListenAddrs()[0]}
}

func (s site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s site) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.address),
		kgo.DefaultProduceTopic(orders.Topic), kgo.MetadataMinAge(10*time.Millisecond),
		kgo.FetchMaxWait(50*time.Millisecond))...)
	s.must(err)
	s.t.Cleanup(client.Close)
	return client
}

func (s site) context() context.Context {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	s.t.Cleanup(cancel)
	return ctx
}

func (s site) await(condition func() bool) {
	s.t.Helper()
	for ctx := s.context(); !condition(); time.Sleep(5 * time.Millisecond) {
		s.must(ctx.Err())
	}
}

func (s site) write(value string) error {
	return s.client().ProduceSync(s.context(), kgo.StringRecord(value)).FirstErr()
}

// begin leaves a transaction open.
func (s site) begin(value string) *kgo.Client {
	client := s.client(kgo.TransactionalID("app"))
	s.must(client.BeginTransaction())
	s.must(client.ProduceSync(s.context(), kgo.StringRecord(value)).FirstErr())
	return client
}

func (s site) reader() *kgo.Client {
	return s.client(kgo.ConsumeTopics(orders.Topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
}

// expect reads on until it has that many values.
func (s site) expect(reader *kgo.Client, want ...string) {
	s.t.Helper()
	var got []string
	for ctx := s.context(); len(got) < len(want); {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			s.t.Fatalf("after %q of %q: %v", got, want, err)
		}
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("read %q, not %q", got, want)
	}
}

func (s site) run(request kmirror.Request) {
	s.t.Helper()
	request.Mirror = "m"
	_, err := kmirror.Run(s.context(), map[string]string{"bootstrap.servers": s.address}, request)
	s.must(err)
}

func (s site) mirror(source site) {
	s.t.Helper()
	settings := map[string]string{"bootstrap.servers": source.address}
	s.run(kmirror.Request{Action: kmirror.ActionCreate, Settings: settings})
	s.run(kmirror.Request{Action: kmirror.ActionStart, Topics: []string{orders.Topic}})
}

func (s site) stop() { s.t.Helper(); s.run(kmirror.Request{Action: kmirror.ActionStop}) }

func TestFailsOverToKfakeAndBack(t *testing.T) {
	cluster := kmirrortest.StartCluster(t, nil)
	cluster.CreateTopic(orders.Topic, 1)
	home := site{t, cluster.BootstrapServers()}
	_, away := startKfake(t, "away")
	home.must(home.write("one"))
	away.mirror(home)
	follower := away.reader()
	away.expect(follower, "one")
	if err := away.write("refused"); !errors.Is(err, kerr.PolicyViolation) {
		t.Fatalf("a write to the copy gave %v", err)
	}

	cluster.Crash()
	away.stop()
	away.must(away.write("two"))
	away.expect(follower, "two")

	cluster.Restart()
	home.must(home.write("stray"))
	home.mirror(away)
	home.run(kmirror.Request{Action: kmirror.ActionStop, Drain: true, QuietPeriod: time.Millisecond})
	home.must(home.write("three"))
	home.expect(home.reader(), "one", "two", "three")
}

func TestFailsBackToKfakeWhichKeepsWhatItCuts(t *testing.T) {
	c, home := startKfake(t, "home")
	_, away := startKfake(t, "away")
	home.must(c.CreateTopic(orders.Topic, 1, nil))
	home.must(home.write("one"))
	away.mirror(home)
	away.expect(away.reader(), "one")
	away.stop()
	home.must(home.write("stray"))
	away.must(away.write("two"))
	// kfake gives both the same producer id.
	late, moved := home.begin("late"), away.begin("three")

	home.mirror(away)
	reader := home.reader()
	home.await(func() bool { return c.PartitionInfo(orders.Topic, 0).HighWatermark == 4 })
	home.must(late.EndTransaction(home.context(), kgo.TryAbort))
	if log := c.PartitionInfo(orders.Topic, 0); log.HighWatermark != 4 || log.LastStableOffset != 3 {
		t.Errorf("the end of an earlier transaction has changed the copy: %+v", log)
	}
	away.must(moved.EndTransaction(away.context(), kgo.TryCommit))
	home.expect(reader, "one", "two", "three")

	var export bytes.Buffer
	home.run(kmirror.Request{Action: kmirror.ActionSalvage, Export: &export})
	if !strings.Contains(export.String(), `"value":"stray"`) {
		t.Errorf("the export lacks the stray record: %s", &export)
	}

	file := t.TempDir() + "/export.jsonl"
	cluster, topics := map[string]string{"bootstrap.servers": home.address}, []string{orders.Topic}
	for _, mistake := range []kmirror.Request{
		{Export: &export, Purge: true}, {Export: &export, ExportFile: file}, {ExportFile: "-"},
	} {
		mistake.Action, mistake.Mirror, mistake.Topics = kmirror.ActionSalvage, "m", topics
		if _, err := kmirror.Run(home.context(), cluster, mistake); !errors.Is(err, kmirror.ErrInvalid) {
			t.Errorf("%+v gave %v", mistake, err)
		}
	}
	home.run(kmirror.Request{Action: kmirror.ActionSalvage, Topics: topics, Purge: true, ExportFile: file})
	if saved, err := os.ReadFile(file); err != nil || !bytes.Equal(saved, export.Bytes()) {
		t.Errorf("the file has %s: %v", saved, err)
	}
	export.Reset()
	home.run(kmirror.Request{Action: kmirror.ActionSalvage, Export: &export})
	if export.Len() > 0 {
		t.Errorf("the purge has left %s", &export)
	}
}

func TestACopyRefusesDeletesAndPartitionsAndKnowsItsEpochs(t *testing.T) {
	source, home := startKfake(t, "home")
	c, away := startKfake(t, "away")
	home.must(source.CreateTopic(orders.Topic, 1, nil))
	home.must(home.write("one"))
	away.mirror(home)
	away.expect(away.reader(), "one")
	c.ShufflePartitionLeaders()
	client, ctx := away.client(), away.context()

	deleted, err := (&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: orders.Topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 1}}},
	}}).RequestWith(ctx, client)
	away.must(err)
	grown, err := (&kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{
		{Topic: orders.Topic, Count: 2},
	}}).RequestWith(ctx, client)
	away.must(err)
	for _, code := range []int16{deleted.Topics[0].Partitions[0].ErrorCode, grown.Topics[0].ErrorCode} {
		if code != kerr.PolicyViolation.Code {
			t.Errorf("got %v", kerr.ErrorForCode(code))
		}
	}

	asked := []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1}}
	ends, err := (&kmsg.OffsetForLeaderEpochRequest{
		ReplicaID: -1,
		Topics:    []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: orders.Topic, Partitions: asked}},
	}).RequestWith(ctx, client)
	away.must(err)
	if end := ends.Topics[0].Partitions[0]; end.LeaderEpoch != 0 || end.EndOffset != 1 {
		t.Errorf("epoch 0 ends at %+v", end)
	}
}

func TestAKfakeThatWouldOutliveItsCatalogIsRefused(t *testing.T) {
	c := MustCluster(DataDir(t.TempDir()))
	defer c.Close()
	if _, err := c.EnableMirroring(kmirror.Host{}); err == nil {
		t.Error("it was taken")
	}
}

func TestScriptsTheFaultsOfTwoClusters(t *testing.T) {
	a, b := kmirrortest.StartCluster(t, nil), kmirrortest.StartCluster(t, nil)
	home, away := site{t, a.BootstrapServers()}, site{t, b.BootstrapServers()}
	a.CreateTopic(orders.Topic, 1)
	mirror := b.StartMirror(a, "", map[string]string{"mirror.unclean.leader.election.enable": "true"})
	mirror.Delay(time.Millisecond)
	home.must(errors.Join(home.write("one"), home.write("lost")))
	mirror.AwaitCaughtUp()
	if end := a.ElectUncleanly(orders, 1); end != 1 || b.GroupOffset("nobody", orders) != -1 {
		t.Fatalf("the election left %d records", end)
	}
	home.must(home.write("two"))
	a.Elect(orders)
	mirror.AwaitCaughtUp()

	mirror.Disconnect()
	home.must(home.write("stranded"))
	mirror.Stop()
	mirror.AwaitState(orders, kmirror.StateStopped)
	away.must(away.write("three"))
	away.expect(away.reader(), "one", "two", "three")

	mirror.Connect()
	a.StartMirror(b, "orders", nil).Drain()
	if a.EndOffset(orders) != b.EndOffset(orders)+1 {
		t.Errorf("after its reset, a ends at %d and b at %d", a.EndOffset(orders), b.EndOffset(orders))
	}
}

// Without mirroring, kfake says of an empty log that every earlier epoch ended at offset 0.
func TestMirrorsAPlainKfakeThroughAnElectionOnAnEmptiedLog(t *testing.T) {
	c := MustCluster(SeedTopics(1, orders.Topic))
	t.Cleanup(c.Close)
	home := site{t, c.ListenAddrs()[0]}
	copied, away := startKfake(t, "away")
	home.must(errors.Join(home.write("one"), home.write("two")))
	away.mirror(home)
	reader := away.reader()
	away.expect(reader, "one", "two")

	away.run(kmirror.Request{Action: kmirror.ActionPause})
	home.must(c.DeleteRecords(orders.Topic, 0, -1))
	c.ShufflePartitionLeaders()
	away.run(kmirror.Request{Action: kmirror.ActionResume})
	away.await(func() bool { return copied.PartitionInfo(orders.Topic, 0).LogStartOffset == 2 })
	home.must(home.write("three"))
	away.expect(reader, "three")
}
