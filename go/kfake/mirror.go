// This makes kfake a destination. ./fetch puts kfake's files beside it, gives Cluster the field
// `mirror`, and puts an underscore before the name of each method that is declared again here.
//go:generate ./fetch

package kfake

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"kmirror"
	"kmirror/solo"
)

type mirrorHost = solo.Host

// EnableMirroring gives the cluster a host, once, for the caller to start.
func (c *Cluster) EnableMirroring(config kmirror.Host) (host *solo.Host, err error) {
	if c.persist() || c.cfg.blackholeProduce || c.cfg.synthetic != nil {
		return nil, errors.New("mirroring needs a kfake that keeps its records, and only in memory")
	}
	config.ClusterID, config.Lacks = c.cfg.clusterID, kmirror.LacksLegacyBatches
	host, err = solo.New(mirrorBroker{c}, config)
	c.Fault(Fault{Keys: gated, Count: -1, Observe: true}) // Brings those requests to check.
	c.admin(func() { c.mirror = host })
	return host, err
}

// Close stops the mirroring, and then the cluster.
func (c *Cluster) Close() {
	c.mirror.Stop()
	c._Close()
}

func (c *Cluster) admin(fn func()) {
	c._admin(func() {
		fn()
		c.mirror.Refresh()
	})
}

func (c *Cluster) notifyTopicChange() {
	c._notifyTopicChange()
	c.mirror.Refresh()
}

func (c *Cluster) handleElectLeaders(creq *clientReq) (kmsg.Response, error) {
	defer c.mirror.Refresh()
	return c._handleElectLeaders(creq)
}

var gated = []kmsg.Key{kmsg.Produce, kmsg.DeleteRecords, kmsg.WriteTxnMarkers, kmsg.CreatePartitions}

func (fc *faultCheck) check(k faultKey) *kerr.Error {
	if fc != nil && k.topic != "" && slices.Contains(gated, kmsg.Key(fc.key)) {
		gate := fc.c.mirror.Gate(kmirror.Partition{Topic: k.topic, Index: k.partition})
		if gate != kmirror.GateNone && (k.hasPart || fc.key == kmsg.CreatePartitions.Int16()) {
			return kerr.TypedErrorForCode(gate.ErrorCode(fc.key))
		}
	}
	return fc._check(k)
}

func (c *Cluster) pushBatch(pd *partData, nbytes int, b kmsg.RecordBatch, inTx bool) int64 {
	if c.mirror.IsCopy(pd.name()) {
		for _, open := range c.mirror.OpenTransactions(pd.name()) {
			pd.uncommittedPIDs[open.ProducerID] = open.FirstOffset
		}
		return -1 // The marker of a transaction from before the mirror ends none of the copy's.
	}
	defer c.mirror.Appended(pd.name())
	return c._pushBatch(pd, nbytes, b, inTx)
}

func (c *Cluster) compact(pd *partData, topic string) {
	if c.mirror.MayCompact(pd.name()) {
		c._compact(pd, topic)
	}
}

func (c *Cluster) applyRetention(pd *partData, topic string) {
	if c.mirror.MayExpire(pd.name()) {
		c._applyRetention(pd, topic)
	}
}

func (c *Cluster) handleDescribeCluster(creq *clientReq) (kmsg.Response, error) {
	resp, err := c._handleDescribeCluster(creq)
	req, tags := creq.kreq.(*kmsg.DescribeClusterRequest), map[uint32][]byte{}
	req.UnknownTags.Each(func(tag uint32, value []byte) { tags[tag] = value })
	request, engine := tags[kmirror.AdminTag], c.mirror.Engine()
	if err != nil || engine == nil || request == nil {
		return resp, err
	}
	allowed := c.allowedClusterACL(creq, kmsg.ACLOperationAlter)
	go func() { // The engine needs this loop to answer.
		rights := func(int8, int8, string) bool { return allowed }
		if answer, err := engine.HandleAdmin(context.Background(), request, rights); err != nil {
			creq.cc.conn.Close()
		} else {
			resp.(*kmsg.DescribeClusterResponse).UnknownTags.Set(kmirror.AdminTag, answer)
			creq.reply(resp)
		}
	}()
	return nil, nil
}

// kfake's own answer would make a copy's consumers take each raise of its epoch for a truncation.
func (c *Cluster) handleOffsetForLeaderEpoch(creq *clientReq) (kmsg.Response, error) {
	resp, err := c._handleOffsetForLeaderEpoch(creq)
	if err != nil || c.mirror == nil {
		return resp, err
	}
	asked := map[kmirror.Partition]int32{}
	for _, t := range creq.kreq.(*kmsg.OffsetForLeaderEpochRequest).Topics {
		for _, p := range t.Partitions {
			asked[kmirror.Partition{Topic: t.Topic, Index: p.Partition}] = p.LeaderEpoch
		}
	}
	for _, t := range resp.(*kmsg.OffsetForLeaderEpochResponse).Topics {
		for i, p := range t.Partitions {
			if name := (kmirror.Partition{Topic: t.Topic, Index: p.Partition}); p.ErrorCode == 0 {
				p.LeaderEpoch, p.EndOffset = c.mirror.EndOfEpoch(name, asked[name])
				t.Partitions[i] = p
			}
		}
	}
	return resp, nil
}

type mirrorBroker struct{ *Cluster }

func (c mirrorBroker) Do(f func()) { c._admin(f) }

func (c mirrorBroker) Logs() (logs []solo.Log) {
	c.data.tps.each(func(_ string, _ int32, pd *partData) { logs = append(logs, mirrorLog{pd, c}) })
	return logs
}

func (c mirrorBroker) GrowTopic(t kmirror.Topic) error {
	if _, exists := c.data.t2id[t.Name]; !exists {
		c.data.mkt(t.Name, 0, -1, nil)
		delete(c.data.id2t, c.data.t2id[t.Name])
		c.data.t2id[t.Name], c.data.id2t[uuid(t.ID)] = uuid(t.ID), t.Name
	}
	for p := range t.Partitions {
		c.data.tps.mkp(t.Name, p, c.newPartData(p)).t = t.Name
	}
	c._notifyTopicChange()
	return nil
}

func (c mirrorBroker) HasMembers(group string) bool {
	g := c.groups.gs[group]
	return g != nil && len(g.members)+len(g.consumerMembers) > 0
}

type mirrorLog struct {
	*partData
	c mirrorBroker
}

func (pd *partData) name() kmirror.Partition { return kmirror.Partition{Topic: pd.t, Index: pd.p} }

func (l mirrorLog) Leadership() kmirror.Leadership {
	id := kmirror.TopicID(l.c.data.t2id[l.t])
	return kmirror.Leadership{Partition: l.name(), TopicID: id, Epoch: l.epoch}
}

func (l mirrorLog) SetEpoch(epoch int32)      { l.epoch = epoch }
func (l mirrorLog) Range() (start, end int64) { return l.logStartOffset, l.highWatermark }
func (l mirrorLog) Trim(start int64)          { l.c.deleteRecords(l.partData, start) }

func (l mirrorLog) Read(offset int64) ([]byte, error) {
	if segment, i, found, _ := l.searchOffset(offset); found {
		return l.c.readBatchRaw(l.partData, segment, &l.segments[segment].index[i])
	}
	return nil, nil
}

func (l mirrorLog) Append(b kmirror.Batch, aborted *kmirror.AbortedTransaction) error {
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(b.Bytes); err != nil {
		return err
	}
	// kfake stamps a batch with the log's epoch and end.
	epoch, end := l.epoch, l.highWatermark
	l.epoch, l.highWatermark = b.LeaderEpoch, b.BaseOffset
	stored := l.c._pushBatch(l.partData, len(b.Bytes), batch, b.Transactional() && !b.Control())
	if l.epoch, l.highWatermark = epoch, end; stored < 0 {
		return errors.New("kfake could not write its segment")
	}
	if l.highWatermark = b.LastOffset + 1; b.EndsTransaction() {
		delete(l.uncommittedPIDs, b.ProducerID)
	}
	if aborted != nil {
		entry := abortedTxnEntry{aborted.ProducerID, aborted.FirstOffset, aborted.MarkerOffset}
		l.abortedTxns = append(l.abortedTxns, entry)
	}
	l.recalculateLSO()
	return nil
}

func (l mirrorLog) Reset(offset int64) {
	l.c.rebuildSegments(l.partData, nil)
	l.logStartOffset, l.highWatermark, l.lastStableOffset = offset, offset, offset
	l.abortedTxns, l.uncommittedPIDs, l.nbytes = nil, nil, 0
}

func (l mirrorLog) SetProducers(producers []kmirror.ProducerState) {
	for _, producer := range l.c.pids.ids {
		producer.windows.delp(l.t, l.p)
	}
	for _, p := range producers {
		_, window := l.c.pids.getOrCreateNonTx(p.ID, p.Epoch, l.t, l.p)
		for _, b := range p.Recent {
			window.pushAndValidate(p.Epoch, b.FirstSequence, b.Count(), b.BaseOffset)
		}
	}
}

func (l mirrorLog) Offsets() (offsets []kmirror.GroupOffset) {
	for name, g := range l.c.groups.gs {
		if at, ok := g.commits.getp(l.t, l.p); ok {
			o := kmirror.GroupOffset{Offset: at.offset, LeaderEpoch: at.leaderEpoch}
			o.Group.ID, o.Metadata = name, *cmp.Or(at.metadata, new(string))
			o.Aging = time.Since(at.lastCommit).Milliseconds() > l.c.offsetsRetentionMs()/2
			offsets = append(offsets, o)
		}
	}
	return offsets
}

func (l mirrorLog) SetOffset(o kmirror.GroupOffset) {
	g, _ := l.c.groups.newOrExisting(o.Group.ID)
	at := offsetCommit{offset: o.Offset, leaderEpoch: o.LeaderEpoch, metadata: &o.Metadata}
	g.commitAndPersist(l.t, l.p, at)
}

func (l mirrorLog) DeleteOffset(group string) {
	l.c.groups.gs[group].deleteCommitAndPersist(l.t, l.p)
}
