package kmirror

/*
#include "kmirror/capi/kmirror.h"
typedef const struct kmirror_catalog_change in_catalog_change;
typedef const struct kmirror_record_query in_record_query;
typedef const struct kmirror_record_write in_record_write;
typedef const struct kmirror_topic_query in_topic_query;
typedef const struct kmirror_replicated_topic_write in_topic_write;
typedef const struct kmirror_epoch_bump in_epoch_bump;
*/
import "C"

import (
	"context"
	"unsafe"
)

// A MetadataLog is the host's cluster metadata. Every write is durable, across the cluster, when it
// returns. The calls for many partitions or topics come at once, so a host may commit them together.
type MetadataLog interface {
	// ChangeCatalog stores the change atomically if the stored version, at first 0, is the one
	// before it, and otherwise fails with [ErrConflict]. Every engine then gets
	// [Engine.OnCatalog]: this one before ChangeCatalog returns.
	ChangeCatalog(ctx context.Context, change CatalogChange) error
	// LoadRecord gives the stored record's value, or nil if there is none.
	LoadRecord(ctx context.Context, key RecordKey) ([]byte, error)
	// StoreRecord stores the record if [Record.MayReplace] allows it, atomically.
	StoreRecord(ctx context.Context, key RecordKey, record Record) error
	// DescribeTopic gives nil if there is no such topic.
	DescribeTopic(ctx context.Context, name string) (*Topic, error)
	// EnsureTopic creates the topic, or grows it to that many partitions. It fails with
	// [ErrConflict] if the name has another id, or the id another name. A new topic gets that many
	// replicas, or one on each broker if there are fewer, but no fewer than the host's default.
	EnsureTopic(ctx context.Context, topic Topic) error
}

// An EpochRaiser is a host that stores each batch's epoch unchanged, and can raise its own.
type EpochRaiser interface {
	// RaiseEpoch keeps the leader, whose engine gets [Engine.OnLeadership].
	RaiseEpoch(ctx context.Context, l Leadership, atLeast int32) error
}

// A Topic is one of the host's.
type Topic struct {
	Name       string
	ID         TopicID
	Partitions int32
	// Replicas is the fewest that any of its partitions has, or 0 if that is not known.
	Replicas int32
}

// A CatalogChange changes what to a host is a version and a map of opaque values. No key is in it
// twice, and one that is removed need not exist.
type CatalogChange struct {
	Version int64
	Put     []CatalogEntry
	Removed []string
}

// A CatalogEntry is one value of the catalog.
type CatalogEntry struct {
	// Key has at most 300 characters of [A-Za-z0-9._/-].
	Key   string
	Value []byte
	// Secret says that the value holds credentials. Store it where only the host can read it.
	Secret bool
}

// A RecordKey names a partition in a mirror.
type RecordKey struct {
	Mirror    string
	TopicID   TopicID
	Partition int32
}

// A Record says how far the mirroring of one partition has got. Store all of it.
type Record struct {
	LeaderEpoch, StateEpoch int32
	Value                   []byte
}

// MayReplace gives the error with which to refuse a write of r, if any. Stored is nil if there is
// no record yet.
func (r Record) MayReplace(stored *Record) error {
	var before *C.kmirror_record_version
	if stored != nil {
		before = stored.version()
	}
	return call(func(*pins) C.kmirror_code {
		return C.kmirror_check_record_write(before, *r.version())
	})
}

func (r Record) version() *C.kmirror_record_version {
	return &C.kmirror_record_version{
		leader_epoch: C.int32_t(r.LeaderEpoch),
		state_epoch:  C.int32_t(r.StateEpoch),
	}
}

func goRecordKey(key C.kmirror_record_key) RecordKey {
	return RecordKey{goText(key.mirror), goTopicID(key.topic_id), int32(key.partition)}
}

//export kmirrorGoChangeCatalog
func kmirrorGoChangeCatalog(host unsafe.Pointer, in *C.in_catalog_change, token C.kmirror_token) {
	c := callsOf(host)
	put := goArray(in.put, in.put_count, func(e C.kmirror_catalog_entry) CatalogEntry {
		return CatalogEntry{goText(e.key), goBytes(e.value), bool(e.secret)}
	})
	change := CatalogChange{int64(in.version), put, goArray(in.removed, in.removed_count, goText)}
	c.do(catalogLane{}, token, func() error { return c.Metadata.ChangeCatalog(c.ctx, change) })
}

//export kmirrorGoLoadRecords
func kmirrorGoLoadRecords(host unsafe.Pointer, queries *C.in_record_query, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(queries, n) {
		key := goRecordKey(in.key)
		ask(c, key, in.token, completeBytes, func() ([]byte, error) {
			return c.Metadata.LoadRecord(c.ctx, key)
		})
	}
}

//export kmirrorGoStoreRecords
func kmirrorGoStoreRecords(host unsafe.Pointer, writes *C.in_record_write, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(writes, n) {
		key, v := goRecordKey(in.key), in.version
		record := Record{int32(v.leader_epoch), int32(v.state_epoch), goBytes(in.value)}
		c.do(key, in.token, func() error { return c.Metadata.StoreRecord(c.ctx, key, record) })
	}
}

//export kmirrorGoDescribeTopics
func kmirrorGoDescribeTopics(host unsafe.Pointer, queries *C.in_topic_query, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(queries, n) {
		name := goText(in.name)
		ask(c, topicLane(name), in.token, completeTopic, func() (*Topic, error) {
			return c.Metadata.DescribeTopic(c.ctx, name)
		})
	}
}

func completeTopic(p *pins, token C.kmirror_token, topic *Topic) {
	if topic == nil {
		C.kmirror_complete_topic(token, nil)
		return
	}
	C.kmirror_complete_replicated_topic(token, &C.kmirror_topic{
		name:            p.text(topic.Name),
		id:              cTopicID(topic.ID),
		partition_count: C.int32_t(topic.Partitions),
	}, C.int32_t(topic.Replicas))
}

//export kmirrorGoEnsureTopics
func kmirrorGoEnsureTopics(host unsafe.Pointer, writes *C.in_topic_write, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(writes, n) {
		t := in.topic
		topic := Topic{goText(t.name), goTopicID(t.id), int32(t.partition_count), int32(in.replicas)}
		c.do(topicLane(topic.Name), in.token, func() error {
			return c.Metadata.EnsureTopic(c.ctx, topic)
		})
	}
}

//export kmirrorGoRaiseEpochs
func kmirrorGoRaiseEpochs(host unsafe.Pointer, bumps *C.in_epoch_bump, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(bumps, n) {
		l, atLeast := goLeadership(in.leadership), int32(in.at_least)
		c.do(nil, in.token, func() error { return c.Epochs.RaiseEpoch(c.ctx, l, atLeast) })
	}
}
