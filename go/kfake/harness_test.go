package kfake

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"kmirror"
	"kmirror/solo"
)

// A harness does the work of producers and consumers over a socket, as they would. Memory stands
// in for a disk, so a crash ends only the engine and the leaderships.
type harness struct {
	// defect, if it is set, spoils the host's logs.
	defect func(kmirror.LogStore) kmirror.LogStore

	cluster *Cluster
	host    *solo.Host
	start   kmirror.StartFunc
	client  *kgo.Client
	members map[string]string
}

func (h *harness) Start(start kmirror.StartFunc) (err error) {
	h.cluster, h.members = MustCluster(NumBrokers(1)), map[string]string{}
	// In these versions a topic goes by its name, and a group's first join succeeds.
	versions := kversion.V2_8_0()
	versions.SetMaxKeyVersion(kmsg.JoinGroup.Int16(), 3)
	versions.SetMaxKeyVersion(kmsg.LeaveGroup.Int16(), 2)
	seeds := kgo.SeedBrokers(h.cluster.ListenAddrs()...)
	if h.client, err = kgo.NewClient(seeds, kgo.MaxVersions(versions)); err != nil {
		return err
	}
	h.start = func(host kmirror.Host) (*kmirror.Engine, error) {
		if h.defect != nil {
			host.Logs = h.defect(host.Logs)
		}
		return start(host)
	}
	if h.host, err = h.cluster.EnableMirroring(kmirror.Host{}); err != nil {
		return err
	}
	return h.Crash()
}

func (h *harness) Stop() error {
	if h.client != nil {
		h.client.Close()
	}
	h.cluster.Close()
	return nil
}

func (h *harness) Crash() error {
	h.host.Stop()
	_, err := h.host.Start(h.start)
	return err
}

func (h *harness) Elect(p kmirror.Partition, broker int32) error {
	return h.cluster.MoveTopicPartition(p.Topic, p.Index, broker)
}

// send makes one attempt.
func send[Response any](h *harness, request kmsg.Request) (response Response, err error) {
	answer, err := h.client.SeedBrokers()[0].Request(context.Background(), request)
	if err != nil {
		return response, err
	}
	return answer.(Response), nil
}

func (h *harness) Produce(p kmirror.Partition, batch []byte) error {
	request := kmsg.NewPtrProduceRequest()
	partitions := []kmsg.ProduceRequestTopicPartition{{Partition: p.Index, Records: batch}}
	request.Acks, request.TimeoutMillis = -1, 30_000
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: p.Topic, Partitions: partitions}}
	response, err := send[*kmsg.ProduceResponse](h, request)
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	if kerr.IsRetriable(err) {
		return fmt.Errorf("%w: %w", kmirror.ErrRetriable, err)
	}
	return err
}

func (h *harness) Consume(p kmirror.Partition) (offsets []int64, err error) {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.PartitionMaxBytes = p.Index, 1<<20
	asked.FetchOffset = h.cluster.PartitionInfo(p.Topic, p.Index).LogStartOffset
	for {
		request := kmsg.NewPtrFetchRequest()
		request.IsolationLevel = 1
		partitions := []kmsg.FetchRequestTopicPartition{asked}
		request.Topics = []kmsg.FetchRequestTopic{{Topic: p.Topic, Partitions: partitions}}
		response, err := send[*kmsg.FetchResponse](h, request)
		if err != nil {
			return nil, err
		}
		options := kgo.ProcessFetchPartitionOpts{
			Offset: asked.FetchOffset, IsolationLevel: kgo.ReadCommitted(),
		}
		fetched, next := kgo.ProcessFetchPartition(options, &response.Topics[0].Partitions[0],
			kgo.DefaultDecompressor(), nil)
		for _, record := range fetched.Records {
			offsets = append(offsets, record.Offset)
		}
		if fetched.Err != nil || next == asked.FetchOffset {
			return offsets, fetched.Err
		}
		asked.FetchOffset = next
	}
}

func (h *harness) Clean(p kmirror.Partition) error {
	h.cluster.admin(func() {
		h.cluster.data.tcfgs[p.Topic] = map[string]*string{
			"cleanup.policy": new("compact,delete"), "retention.ms": new("86400000"),
		}
		h.cluster.compactAll()
		delete(h.cluster.data.tcfgs, p.Topic)
	})
	return nil
}

func (h *harness) FetchOffset(group string, p kmirror.Partition) (*kmirror.GroupOffset, error) {
	topics := []kmsg.OffsetFetchRequestTopic{{Topic: p.Topic, Partitions: []int32{p.Index}}}
	response, err := send[*kmsg.OffsetFetchResponse](h,
		&kmsg.OffsetFetchRequest{Group: group, Topics: topics})
	if err != nil || response.ErrorCode == kerr.GroupIDNotFound.Code {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.ErrorCode); err != nil {
		return nil, err
	}
	at := response.Topics[0].Partitions[0]
	if at.Offset < 0 {
		return nil, kerr.ErrorForCode(at.ErrorCode)
	}
	metadata := *cmp.Or(at.Metadata, new(""))
	return &kmirror.GroupOffset{Offset: at.Offset, LeaderEpoch: at.LeaderEpoch, Metadata: metadata}, nil
}

func (h *harness) CommitOffset(group string, p kmirror.Partition, offset int64) error {
	request := kmsg.NewPtrOffsetCommitRequest()
	at := kmsg.OffsetCommitRequestTopicPartition{Partition: p.Index, Offset: offset, LeaderEpoch: -1}
	request.Group, request.Topics = group, []kmsg.OffsetCommitRequestTopic{
		{Topic: p.Topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{at}},
	}
	response, err := send[*kmsg.OffsetCommitResponse](h, request)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

func (h *harness) SetMember(group, topic string, present bool) error {
	if !present {
		left, err := send[*kmsg.LeaveGroupResponse](h,
			&kmsg.LeaveGroupRequest{Group: group, MemberID: h.members[group]})
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(left.ErrorCode)
	}
	subscription := (&kmsg.ConsumerMemberMetadata{Topics: []string{topic}}).AppendTo(nil)
	joined, err := send[*kmsg.JoinGroupResponse](h, &kmsg.JoinGroupRequest{
		Group: group, SessionTimeoutMillis: 300_000, RebalanceTimeoutMillis: 300_000,
		ProtocolType: "consumer",
		Protocols:    []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription}},
	})
	if err != nil {
		return err
	}
	h.members[group] = joined.MemberID
	return kerr.ErrorForCode(joined.ErrorCode)
}

func (h *harness) AgeOffsets() error {
	h.cluster.admin(func() {
		age := time.Duration(h.cluster.offsetsRetentionMs()) * time.Millisecond * 3 / 4
		for _, g := range h.cluster.groups.gs {
			g.commits.each(func(_ string, _ int32, at *offsetCommit) {
				at.lastCommit = at.lastCommit.Add(-age)
			})
		}
	})
	return nil
}
