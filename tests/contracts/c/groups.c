// The offsets of its consumer groups, in whichever topic.
#include <stdlib.h>

#include "tests/contracts/c/cluster.h"

static stored_offset* find_offset(cluster* all, kmirror_slice group, int32_t partition) {
  for (stored_offset* next = all->offsets; next < all->offsets + all->offset_count; ++next) {
    if (equal(next->at.group.id, group) && next->partition == partition) return next;
  }
  return NULL;
}

static void store(cluster* all, int32_t partition, kmirror_group_offset at) {
  stored_offset* stored = find_offset(all, at.group.id, partition);
  if (all->offset_count == ITEMS_MAX) abort();
  if (stored == NULL) stored = &all->offsets[all->offset_count++];
  at.group.id = keep(all, at.group.id);
  at.metadata = keep(all, at.metadata);
  *stored = (stored_offset){partition, at};
}

static void change(cluster* all, const kmirror_group_change* wanted) {
  const int32_t partition = wanted->leadership.partition.index;
  kmirror_group busy = {all->group_with_member, KMIRROR_GROUP_CONSUMER};
  size_t busy_count = 0;
  for (size_t i = 0; i < wanted->offset_count; ++i) {
    if (equal(wanted->offsets[i].group.id, busy.id)) {
      busy_count = 1;
    } else if (wanted->offsets[i].group.kind == KMIRROR_GROUP_CONSUMER) {
      store(all, partition, wanted->offsets[i]);
    }
  }
  for (size_t i = 0; i < wanted->deleted_count; ++i) {
    stored_offset* stored = find_offset(all, wanted->deleted[i].id, partition);
    if (equal(wanted->deleted[i].id, busy.id)) {
      busy_count = 1;
    } else if (stored != NULL) {
      *stored = all->offsets[--all->offset_count];
    }
  }
  must(kmirror_complete_groups(wanted->token, &busy, busy_count));
}

static void change_group_offsets(void* context, const kmirror_group_change* changes, size_t count) {
  const broker* self = context;
  for (size_t i = 0; i < count; ++i) {
    if (leads(self, &changes[i].leadership, changes[i].token)) change(self->cluster, &changes[i]);
  }
}

static void list_group_offsets(void* context, const kmirror_offsets_query* queries, size_t count) {
  const cluster* all = ((broker*)context)->cluster;
  for (const kmirror_offsets_query* query = queries; query < queries + count; ++query) {
    kmirror_stored_offset listed[ITEMS_MAX];
    size_t listed_count = 0;
    for (size_t i = 0; i < all->offset_count; ++i) {
      if (all->offsets[i].partition != query->partition.index) continue;
      listed[listed_count++] = (kmirror_stored_offset){all->offsets[i].at, false};
    }
    must(kmirror_complete_stored_offsets(query->token, listed, listed_count));
  }
}

static void clamp_group_offsets(void* context, const kmirror_group_clamp* clamps, size_t count) {
  cluster* all = ((broker*)context)->cluster;
  for (const kmirror_group_clamp* clamp = clamps; clamp < clamps + count; ++clamp) {
    if (!leads(context, &clamp->leadership, clamp->token)) continue;
    kmirror_group lowered[ITEMS_MAX];
    size_t lowered_count = 0;
    for (size_t i = 0; i < all->offset_count && all->defect != CLAMPS_NOTHING; ++i) {
      kmirror_group_offset* at = &all->offsets[i].at;
      if (all->offsets[i].partition != clamp->leadership.partition.index) continue;
      if (at->offset <= clamp->offset) continue;
      const bool keeps_epoch = at->leader_epoch >= 0 && at->leader_epoch < clamp->leader_epoch;
      *at = (kmirror_group_offset){
          .group = at->group,
          .offset = clamp->offset,
          .leader_epoch = keeps_epoch ? at->leader_epoch : clamp->leader_epoch};
      lowered[lowered_count++] = at->group;
    }
    must(kmirror_complete_groups(clamp->token, lowered, lowered_count));
  }
}

kmirror_sync_target sync_target_of(broker* self) {
  return (kmirror_sync_target){.size = sizeof(kmirror_sync_target),
                               .context = self,
                               .clamp_group_offsets = clamp_group_offsets,
                               .change_group_offsets = change_group_offsets,
                               .list_group_offsets = list_group_offsets};
}

static void fetch_offset(void* context, kmirror_slice group, const kmirror_partition* partition,
                         kmirror_token token) {
  const stored_offset* stored = find_offset(context, group, partition->index);
  kmirror_stored_offset found = {.aging = false};
  if (stored != NULL) found.position = stored->at;
  must(kmirror_complete_stored_offsets(token, &found, stored != NULL ? 1 : 0));
}

static void commit_offset(void* context, kmirror_slice group, const kmirror_partition* partition,
                          int64_t offset, kmirror_token token) {
  store(context, partition->index,
        (kmirror_group_offset){.group = {.id = group}, .offset = offset, .leader_epoch = -1});
  must(kmirror_complete(token));
}

static void set_member(void* context, kmirror_slice group, kmirror_slice topic_name, bool present,
                       kmirror_token token) {
  (void)topic_name;
  ((cluster*)context)->group_with_member = present ? keep(context, group) : kmirror_text(NULL);
  must(kmirror_complete(token));
}

void add_group_functions(kmirror_harness* harness) {
  harness->fetch_offset = fetch_offset;
  harness->commit_offset = commit_offset;
  harness->set_member = set_member;
}
