// The status of the partitions that an engine leads.
#include "kmirror/status.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "kmirror/capi/admin/kmirror_admin.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/hosted_engine.h"
#include "kmirror/capi/internal/reply.h"
#include "kmirror/capi/internal/values.h"

namespace kmirror::capi {
namespace {

using StatusReply = Reply<const kmirror_partition_status* const*, size_t>;

uint64_t FlagsOf(const PartitionStatus& status) {
  uint64_t flags = 0;
  if (status.writable) flags |= KMIRROR_STATUS_WRITABLE;
  if (status.suspect) flags |= KMIRROR_STATUS_SUSPECT;
  if (status.needs_recovery) flags |= KMIRROR_STATUS_NEEDS_RECOVERY;
  if (status.synchronous) flags |= KMIRROR_STATUS_SYNCHRONOUS;
  return flags;
}

int64_t Millis(absl::Duration time) {
  return std::max<int64_t>(absl::ToInt64Milliseconds(time), 0);
}

kmirror_partition_status ViewOf(const MirrorStatus& mirror, const PartitionStatus& status,
                                absl::Time now) {
  return {.size = sizeof(kmirror_partition_status),
          .mirror = ToC(mirror.name),
          .partition = ToC(status.partition),
          .state = static_cast<kmirror_state>(status.state),
          .leader_epoch = status.leader_epoch.value(),
          .flags = FlagsOf(status),
          .source_offset = status.source_end.value(),
          .destination_offset = status.committed_end.value(),
          .lag = status.lag.value_or(-1),
          .lag_ms = status.time_lag ? Millis(*status.time_lag) : -1,
          .last_fetch_age_ms = status.last_fetch ? Millis(now - *status.last_fetch) : -1,
          .copied_bytes = status.copied_bytes,
          .stray_offsets = status.stray_offsets.value_or(-1),
          .waiting_for = ToC(status.waiting_for),
          .error = ToC(status.error)};
}

void SendStatus(const Engine& engine, const std::optional<TopicPartition>& wanted,
                StatusReply& reply) {
  const std::vector<MirrorStatus> mirrors = engine.Status();
  const absl::Time now = absl::Now();
  std::vector<kmirror_partition_status> views;
  for (const MirrorStatus& mirror : mirrors) {
    for (const PartitionStatus& status : mirror.partitions) {
      if (!wanted || status.partition == *wanted) views.push_back(ViewOf(mirror, status, now));
    }
  }
  // Pointers, since a program that was built for a smaller struct could not step through an array.
  const auto pointers = Map(views, [](const kmirror_partition_status& view) { return &view; });
  reply.Send(wanted && views.empty() ? KMIRROR_NOT_FOUND : KMIRROR_OK, pointers.data(),
             pointers.size());
}

void AskForStatus(HostedEngine& engine, std::optional<TopicPartition> wanted, StatusReply reply) {
  auto send = [&engine, wanted = std::move(wanted), reply = std::move(reply)]() mutable {
    SendStatus(engine.engine(), wanted, reply);
  };
  Submit([&] { engine.executor()->Post(std::move(send)); });
}

}  // namespace
}  // namespace kmirror::capi

kmirror_code kmirror_engine_status(kmirror_engine* engine, const kmirror_partition* partition,
                                   void (*done)(void* context, kmirror_code code,
                                                const kmirror_partition_status* const* statuses,
                                                size_t count),
                                   void* context) {
  namespace capi = kmirror::capi;
  return capi::Checked([&](capi::Input& in) {
    in.Require(engine != nullptr, "the engine is null");
    in.Require(done != nullptr, "the function is null");
    std::optional<kmirror::TopicPartition> wanted;
    if (partition != nullptr) wanted = capi::FromC(in, *partition);
    if (in.status().ok()) capi::AskForStatus(*engine, std::move(wanted), {done, context});
    return in.status();
  });
}
