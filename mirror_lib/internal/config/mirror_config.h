// A mirror's settings, parsed. Those of the connection are the SourceClientFactory's to read.
#ifndef KMIRROR_INTERNAL_CONFIG_MIRROR_CONFIG_H_
#define KMIRROR_INTERNAL_CONFIG_MIRROR_CONFIG_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/capabilities.h"
#include "kmirror/state/catalog.h"
#include "kmirror/wire/internal/naming.h"

namespace kmirror::internal {

struct MirrorFilters;

struct MirrorConfig {
  // kInvalidArgument names the key.
  static absl::StatusOr<MirrorConfig> Parse(const Properties& properties);

  // These take this cluster's names, and match the patterns against their stems.

  // topics.exclude, for a start; and topics.include as well, for discovery.
  bool AllowsTopic(absl::string_view name) const;
  bool DiscoversTopic(absl::string_view name) const;
  // groups.include and groups.exclude.
  bool SyncsGroup(absl::string_view id) const;
  // topic.properties.exclude
  bool SyncsTopicConfig(absl::string_view key) const;
  // acls.include and acls.exclude.
  bool SyncsAcls() const;
  bool SyncsAcl(const Acl& acl) const;
  // quotas.include and quotas.exclude.
  bool SyncsQuotas() const;
  bool SyncsQuota(const QuotaEntity& entity) const;

  // Whether a stop on such a host is to keep transactions whole.
  bool RollsBack(const Capabilities& host) const;
  // How long the evidence for that is kept, and what a rollback may need again.
  absl::Duration rollback_memory() const { return 2 * rollback_max; }

  // How often group offsets are read, and new topics and partitions looked for.
  absl::Duration SyncInterval(absl::Duration metadata_refresh_interval) const;

  // Null in a config that was not parsed, which then selects nothing.
  std::shared_ptr<const MirrorFilters> filters;
  wire::Naming naming;

  // fetch.max.bytes. If it is unset, the fetcher chooses.
  std::optional<int32_t> partition_fetch_bytes_max;
  // fetch.response.max.bytes
  int32_t response_bytes_max = 10 << 20;
  int32_t fetch_min_bytes = 1;
  absl::Duration fetch_wait_max = absl::Seconds(1);
  absl::Duration fetch_backoff = absl::Seconds(1);
  // mirror.unclean.leader.election.enable
  bool follow_unclean_elections = false;
  // mirror.alignment
  bool align_by_search = true;
  // mirror.preserve.tail
  bool preserve_tail = true;
  // mirror.failover.rollback.max.ms
  absl::Duration rollback_max = absl::Seconds(60);
  // mirror.replication.throttled.rate, in bytes a second.
  std::optional<int64_t> rate_limit;
  // sync.interval.ms, unless it is left to SyncInterval().
  std::optional<absl::Duration> sync_interval;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONFIG_MIRROR_CONFIG_H_
