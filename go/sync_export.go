package kmirror

/*
#include "kmirror/capi/kmirror.h"
typedef const struct kmirror_group_change in_group_change;
typedef const struct kmirror_offsets_query in_offsets_query;
typedef const struct kmirror_group_clamp in_group_clamp;
typedef const struct kmirror_topic_query in_topic_query;
typedef const struct kmirror_config_change in_config_change;
typedef const struct kmirror_topic_proposal in_topic_proposal;
typedef const struct kmirror_group_query in_group_query;
typedef const struct kmirror_group_config_change in_group_config_change;
typedef const struct kmirror_acl in_acl;
typedef const struct kmirror_quota in_quota;
*/
import "C"

import (
	"maps"
	"slices"
	"unsafe"
)

// kmirror_sync_target's functions. Each copies its arguments, and leaves the rest to a goroutine.

func goGroup(g C.kmirror_group) Group { return Group{goText(g.id), GroupKind(g.kind)} }

func (p *pins) group(g Group) C.kmirror_group {
	return C.kmirror_group{id: p.text(g.ID), kind: C.kmirror_group_kind(g.Kind)}
}

func goGroupOffset(o C.kmirror_group_offset) GroupOffset {
	return GroupOffset{
		Group:       goGroup(o.group),
		Offset:      int64(o.offset),
		LeaderEpoch: int32(o.leader_epoch),
		Metadata:    goText(o.metadata),
	}
}

func completeGroups(p *pins, token C.kmirror_token, groups []Group) {
	C.kmirror_complete_groups(token, array(p, groups, p.group), count(groups))
}

//export kmirrorGoChangeOffsets
func kmirrorGoChangeOffsets(host unsafe.Pointer, changes *C.in_group_change, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(changes, n) {
		l, change := goLeadership(in.leadership), OffsetsChange{
			Stored:  goArray(in.offsets, in.offset_count, goGroupOffset),
			Deleted: goArray(in.deleted, in.deleted_count, goGroup),
			Renewed: goArray(in.renewed, in.renewed_count, goGroup),
		}
		ask(c, offsetsLane(l.Partition), in.token, completeGroups, func() ([]Group, error) {
			return c.Groups.ChangeOffsets(c.ctx, l, change)
		})
	}
}

//export kmirrorGoListOffsets
func kmirrorGoListOffsets(host unsafe.Pointer, queries *C.in_offsets_query, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(queries, n) {
		p, id := goPartition(in.partition), goTopicID(in.topic_id)
		ask(c, offsetsLane(p), in.token, completeOffsets, func() ([]GroupOffset, error) {
			return c.Groups.ListOffsets(c.ctx, p, id)
		})
	}
}

func completeOffsets(p *pins, token C.kmirror_token, offsets []GroupOffset) {
	convert := func(o GroupOffset) C.kmirror_stored_offset {
		return C.kmirror_stored_offset{aging: C.bool(o.Aging), position: C.kmirror_group_offset{
			group:        p.group(o.Group),
			offset:       C.int64_t(o.Offset),
			leader_epoch: C.int32_t(o.LeaderEpoch),
			metadata:     p.text(o.Metadata),
		}}
	}
	C.kmirror_complete_stored_offsets(token, array(p, offsets, convert), count(offsets))
}

//export kmirrorGoClampOffsets
func kmirrorGoClampOffsets(host unsafe.Pointer, clamps *C.in_group_clamp, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(clamps, n) {
		l, limit, epoch := goLeadership(in.leadership), int64(in.offset), int32(in.leader_epoch)
		ask(c, offsetsLane(l.Partition), in.token, completeGroups, func() ([]Group, error) {
			return c.Groups.ClampOffsets(c.ctx, l, limit, epoch)
		})
	}
}

func completeSettings(p *pins, token C.kmirror_token, settings map[string]string) {
	items, n := p.settings(settings)
	C.kmirror_complete_settings(token, items, n)
}

//export kmirrorGoDescribeTopicConfigs
func kmirrorGoDescribeTopicConfigs(host unsafe.Pointer, queries *C.in_topic_query, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(queries, n) {
		topic := goText(in.name)
		ask(c, topicLane(topic), in.token, completeSettings, func() (map[string]string, error) {
			return c.TopicConfigs.DescribeTopicConfig(c.ctx, topic)
		})
	}
}

//export kmirrorGoAlterTopicConfigs
func kmirrorGoAlterTopicConfigs(host unsafe.Pointer, changes *C.in_config_change, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(changes, n) {
		topic, removed := goText(in.topic), goArray(in.removed, in.removed_count, goText)
		change := ConfigChange{goSettings(in.set, in.set_count), removed}
		c.do(topicLane(topic), in.token, func() error {
			return c.TopicConfigs.AlterTopicConfig(c.ctx, topic, change)
		})
	}
}

//export kmirrorGoTopicDefaults
func kmirrorGoTopicDefaults(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, nil, token, completeSettings, func() (map[string]string, error) {
		return c.TopicConfigs.TopicDefaults(c.ctx)
	})
}

//export kmirrorGoCheckTopics
func kmirrorGoCheckTopics(host unsafe.Pointer, proposals *C.in_topic_proposal, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(proposals, n) {
		name, settings := goText(in.topic), goSettings(in.settings, in.setting_count)
		topic := Topic{Name: name, Partitions: int32(in.partition_count), Replicas: int32(in.replicas)}
		ask(c, topicLane(name), in.token, completeSettings, func() (map[string]string, error) {
			return c.TopicConfigs.CheckTopic(c.ctx, topic, settings)
		})
	}
}

//export kmirrorGoDescribeGroupConfigs
func kmirrorGoDescribeGroupConfigs(host unsafe.Pointer, queries *C.in_group_query, n C.size_t) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(queries, n) {
		group := goText(in.group)
		ask(c, groupLane(group), in.token, completeSettings, func() (map[string]string, error) {
			return c.GroupConfigs.DescribeGroupConfig(c.ctx, group)
		})
	}
}

//export kmirrorGoAlterGroupConfigs
func kmirrorGoAlterGroupConfigs(host unsafe.Pointer, changes *C.in_group_config_change,
	n C.size_t,
) {
	c := callsOf(host)
	for _, in := range unsafe.Slice(changes, n) {
		group, removed := goText(in.group), goArray(in.removed, in.removed_count, goText)
		change := ConfigChange{goSettings(in.set, in.set_count), removed}
		c.do(groupLane(group), in.token, func() error {
			return c.GroupConfigs.AlterGroupConfig(c.ctx, group, change)
		})
	}
}

//export kmirrorGoDescribeACLs
func kmirrorGoDescribeACLs(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, aclLane{}, token, completeACLs, func() ([]ACL, error) { return c.ACLs.DescribeACLs(c.ctx) })
}

func completeACLs(p *pins, token C.kmirror_token, acls []ACL) {
	C.kmirror_complete_acls(token, array(p, acls, func(a ACL) C.kmirror_acl {
		return C.kmirror_acl{
			resource_type: C.int8_t(a.ResourceType),
			resource_name: p.text(a.ResourceName),
			pattern_type:  C.int8_t(a.PatternType),
			principal:     p.text(a.Principal),
			host:          p.text(a.Host),
			operation:     C.int8_t(a.Operation),
			permission:    C.int8_t(a.Permission),
		}
	}), count(acls))
}

func goACL(a C.kmirror_acl) ACL {
	return ACL{
		ResourceType: int8(a.resource_type),
		ResourceName: goText(a.resource_name),
		PatternType:  int8(a.pattern_type),
		Principal:    goText(a.principal),
		Host:         goText(a.host),
		Operation:    int8(a.operation),
		Permission:   int8(a.permission),
	}
}

//export kmirrorGoAlterACLs
func kmirrorGoAlterACLs(host unsafe.Pointer, inCreated *C.in_acl, createdCount C.size_t,
	inDeleted *C.in_acl, deletedCount C.size_t, token C.kmirror_token,
) {
	c := callsOf(host)
	created := goArray(inCreated, createdCount, goACL)
	deleted := goArray(inDeleted, deletedCount, goACL)
	c.do(aclLane{}, token, func() error { return c.ACLs.AlterACLs(c.ctx, created, deleted) })
}

//export kmirrorGoDescribeResources
func kmirrorGoDescribeResources(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, nil, token, completeResources, func() (Resources, error) {
		return c.ACLs.DescribeResources(c.ctx)
	})
}

func completeResources(p *pins, token C.kmirror_token, r Resources) {
	groups := slices.Sorted(maps.Keys(r.Groups))
	C.kmirror_complete_resources(token, &C.kmirror_resources{
		size:        C.sizeof_kmirror_resources,
		topics:      array(p, r.Topics, p.text),
		topic_count: count(r.Topics),
		groups: array(p, groups, func(group string) C.kmirror_group_topics {
			return C.kmirror_group_topics{
				group:       p.text(group),
				topics:      array(p, r.Groups[group], p.text),
				topic_count: count(r.Groups[group]),
			}
		}),
		group_count:            count(groups),
		transactional_ids:      array(p, r.TransactionalIDs, p.text),
		transactional_id_count: count(r.TransactionalIDs),
		flags:                  C.uint64_t(bit(r.ClosedWithoutACLs, C.KMIRROR_CLOSED_WITHOUT_ACLS)),
	})
}

//export kmirrorGoDescribeQuotas
func kmirrorGoDescribeQuotas(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, quotaLane{}, token, completeQuotas, func() ([]Quota, error) {
		return c.Quotas.DescribeQuotas(c.ctx)
	})
}

func completeQuotas(p *pins, token C.kmirror_token, quotas []Quota) {
	part := func(part QuotaPart) C.kmirror_quota_part {
		return C.kmirror_quota_part{kind: C.kmirror_quota_kind(part.Kind), name: p.text(part.Name)}
	}
	C.kmirror_complete_quotas(token, array(p, quotas, func(q Quota) C.kmirror_quota {
		return C.kmirror_quota{
			user:      part(q.Entity.User),
			client_id: part(q.Entity.ClientID),
			ip:        part(q.Entity.IP),
			key:       p.text(q.Key),
			value:     C.double(q.Value),
		}
	}), count(quotas))
}

func goQuota(q C.kmirror_quota) Quota {
	part := func(part C.kmirror_quota_part) QuotaPart {
		return QuotaPart{QuotaKind(part.kind), goText(part.name)}
	}
	entity := QuotaEntity{User: part(q.user), ClientID: part(q.client_id), IP: part(q.ip)}
	return Quota{Entity: entity, Key: goText(q.key), Value: float64(q.value)}
}

//export kmirrorGoAlterQuotas
func kmirrorGoAlterQuotas(host unsafe.Pointer, inSet *C.in_quota, setCount C.size_t,
	inRemoved *C.in_quota, removedCount C.size_t, token C.kmirror_token,
) {
	c := callsOf(host)
	set, removed := goArray(inSet, setCount, goQuota), goArray(inRemoved, removedCount, goQuota)
	c.do(quotaLane{}, token, func() error { return c.Quotas.AlterQuotas(c.ctx, set, removed) })
}

//export kmirrorGoDescribeSCRAMUsers
func kmirrorGoDescribeSCRAMUsers(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, nil, token, completeSCRAMUsers, func() ([]SCRAMUser, error) {
		return c.SCRAMUsers.DescribeSCRAMUsers(c.ctx)
	})
}

func completeSCRAMUsers(p *pins, token C.kmirror_token, users []SCRAMUser) {
	C.kmirror_complete_scram_users(token, array(p, users, func(u SCRAMUser) C.kmirror_scram_user {
		mechanism := C.kmirror_scram_mechanism(u.Mechanism)
		return C.kmirror_scram_user{name: p.text(u.Name), mechanism: mechanism}
	}), count(users))
}

//export kmirrorGoDescribeFreeSpace
func kmirrorGoDescribeFreeSpace(host unsafe.Pointer, token C.kmirror_token) {
	c := callsOf(host)
	ask(c, nil, token, completeFreeSpace, func() (int64, error) {
		return c.FreeSpace.DescribeFreeSpace(c.ctx)
	})
}

func completeFreeSpace(_ *pins, token C.kmirror_token, bytes int64) {
	C.kmirror_complete_free_space(token, C.int64_t(bytes))
}
