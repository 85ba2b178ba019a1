#include "kmirror/testkit/loopback/internal/progress.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/engine.h"

namespace kmirror::testkit::model {
namespace {

constexpr absl::Duration kLookPause = absl::Milliseconds(5);

std::string Summarize(const PartitionStatus& status) {
  return absl::StrCat(status.partition.ToString(), " is ", state::Name(status.state),
                      status.waiting_for.empty() ? "" : ": ", status.waiting_for);
}

// The engine's status leaves out why a partition has failed. Its stored record says.
absl::StatusOr<std::string> FailureOf(broker::Node& node, const std::string& mirror,
                                      const TopicPartition& partition) {
  TRY_ASSIGN(const Leadership leadership, FindLeadership(node, partition));
  const state::PartitionKey key = {mirror, leadership.topic_id, partition.partition};
  TRY_ASSIGN(const auto records, Await(node.store.metadata(), &MetadataLog::LoadRecords, {key}));
  TRY(records.front().status());
  return records.front()->error;
}

// After an unclean election two logs may be equally long, and differ. Their epochs tell.
bool IsPrefix(const LogDescription& copy, const LogDescription& source) {
  if (copy.end > source.end) return false;
  const Offset last = copy.end - 1;
  return last < std::max(copy.start, source.start) ||
         copy.epochs.EpochAt(last) == source.epochs.EpochAt(last);
}

}  // namespace

Progress::Progress(Site& source, Site& destination, std::string mirror)
    : source_(source),
      destination_(destination),
      mirror_(std::move(mirror)),
      deadline_(absl::Now() + destination.timeout()) {}

absl::Status Progress::AwaitCaughtUp() {
  TRY_ASSIGN(const LogDescriptions wanted, source_.Run(DescribeLogs));
  // Twice, because the sync that ends first may have read the source before this call.
  TRY(AwaitSync(/*of_groups=*/false));
  TRY(AwaitSync(/*of_groups=*/false));
  TRY(Until([&](const View& view) { return MissingRecords(view, wanted); }));
  // Last, because a group's offset never passes the records that have been copied.
  return AwaitSync(/*of_groups=*/true);
}

absl::Status Progress::AwaitState(const TopicPartition& partition, state::PartitionState state) {
  return Until([&](const View& view) -> Holdup {
    const PartitionStatus* status = view.Find(partition);
    if (status == nullptr) return absl::StrCat("it has no partition ", partition.ToString());
    return status->state == state ? "" : Summarize(*status);
  });
}

const PartitionStatus* Progress::View::Find(const TopicPartition& partition) const {
  const auto found = std::ranges::find(status.partitions, partition, &PartitionStatus::partition);
  return found == status.partitions.end() ? nullptr : &*found;
}

absl::Status Progress::Until(absl::FunctionRef<Holdup(const View&)> look) {
  for (;; absl::SleepFor(kLookPause)) {
    TRY_ASSIGN(const View view, Look());
    TRY_ASSIGN(const std::string holdup, look(view));
    if (holdup.empty()) return absl::OkStatus();
    if (absl::Now() < deadline_) continue;
    return absl::DeadlineExceededError(absl::StrCat("gave up waiting for ", mirror_, ": ", holdup));
  }
}

absl::StatusOr<Progress::View> Progress::Look() {
  return destination_.Run([&](broker::Node& node) -> absl::StatusOr<View> {
    if (node.catalog.FindMirror(mirror_) == nullptr) {
      return absl::NotFoundError(absl::StrCat("there is no mirror ", mirror_));
    }
    View view;
    for (MirrorStatus& status : node.engine.Status()) {
      if (status.name == mirror_) view.status = std::move(status);
    }
    for (PartitionStatus& status : view.status.partitions) {
      if (status.state != state::PartitionState::kFailed) continue;
      TRY_ASSIGN(status.waiting_for, FailureOf(node, mirror_, status.partition));
    }
    for (const auto& [name, topic] : node.catalog.topics()) {
      if (topic.mirror != mirror_ || topic.desired == state::DesiredState::kStopped) continue;
      view.running.push_back(name);
    }
    return view;
  });
}

// The engine's own account follows the mirror's filters, which a comparison would have to repeat.
absl::Status Progress::AwaitSync(bool of_groups) {
  const absl::Time since = absl::Now();
  const auto names =
      of_groups ? std::vector{"groups"} : std::vector{"topics", "configs", "acls", "quotas"};
  return Until([&](const View& view) -> Holdup {
    const std::vector<SyncStatus>& steps = view.status.sync_steps;
    if (view.running.empty()) return ConflictError(mirror_ + " is mirroring no topic");
    for (const char* name : names) {
      const auto step = std::ranges::find(steps, name, &SyncStatus::step);
      if (step != steps.end() && step->last_success > since) continue;
      const bool failed = step != steps.end() && !step->error.empty();
      return absl::StrCat("it has not synced its ", name, failed ? ": " + step->error : "");
    }
    return "";
  });
}

Progress::Holdup Progress::MissingRecords(const View& view, const LogDescriptions& wanted) {
  // The copies first: read second, they could be ahead of what was read of the source.
  TRY_ASSIGN(const LogDescriptions copies, destination_.Run(DescribeLogs));
  TRY_ASSIGN(const LogDescriptions sources, source_.Run(DescribeLogs));
  std::string holdup;
  for (const auto& [partition, source] : sources) {
    if (!wanted.contains(partition) || !std::ranges::binary_search(view.running, partition.topic)) {
      continue;
    }
    const PartitionStatus* status = view.Find(partition);
    if (status == nullptr || !copies.contains(partition)) {
      holdup = absl::StrCat("it has no partition ", partition.ToString());
      continue;
    }
    if (status->needs_recovery) return absl::UnknownError(Summarize(*status));
    const LogDescription& copy = copies.at(partition);
    const Offset end = std::min(wanted.at(partition).end, source.end);
    if (status->state != state::PartitionState::kMirroring) {
      holdup = Summarize(*status);
    } else if (copy.end < end || !IsPrefix(copy, source)) {
      holdup = absl::StrCat(Summarize(*status), "; it ends at ", copy.end.value(),
                            ", and the source at ", end.value());
    }
  }
  return holdup;
}

}  // namespace kmirror::testkit::model
