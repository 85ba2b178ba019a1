#include "kmirror/internal/admin/sandbox.h"

#include <algorithm>
#include <utility>

#include "kmirror/internal/engine/mirror.h"
#include "kmirror/internal/sync/catalog_update.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kSweepInterval = absl::Seconds(5);
// Each has connections to the source, and a few MiB of batches.
constexpr int kInUseMax = 16;

Host Unobserved(Host host) {
  host.observer = nullptr;
  return host;
}

}  // namespace

Sandbox::Sandbox(Context& engine, const std::string& mirror)
    : context_(Unobserved(engine.host()), engine.options()),
      host_calls_(context_),
      memory_(engine.host().executor, 0),
      mirror_{context_, host_calls_, memory_, mirror} {
  state::CatalogChange mirrors{.version = engine.catalog().version()};
  for (const auto& [name, record] : engine.catalog().mirrors()) mirrors.mirrors.push_back(record);
  context_.Apply(mirrors);
  ApplySettings(mirror_);
}

void Sandbox::AddTopics(std::vector<state::TopicRecord> topics) {
  context_.Apply({.version = context_.catalog().version(), .topics = std::move(topics)});
}

absl::StatusOr<std::shared_ptr<Sandbox>> Sandboxes::Take(const std::string& mirror,
                                                         std::vector<state::TopicRecord> topics) {
  const auto record = MirrorNamed(engine_.catalog(), mirror);
  if (!record.ok()) return record.status();
  if (std::ranges::count(entries_, false, &Entry::idle) >= kInUseMax) {
    return RetriableError("too many dry runs and verifies are running on this broker");
  }
  auto entry = std::ranges::find_if(entries_, [&](const Entry& candidate) {
    const MirrorContext& held = candidate.sandbox->mirror();
    return candidate.idle() && held.engine.catalog().version() == engine_.catalog().version() &&
           held.record() == *record;
  });
  if (entry == entries_.end()) {
    if (entries_.empty()) ScheduleSweep();
    entry = entries_.insert(entry, {std::make_shared<Sandbox>(engine_, mirror)});
  }
  entry->taken_lately = true;
  entry->sandbox->AddTopics(std::move(topics));
  return entry->sandbox;
}

void Sandboxes::ScheduleSweep() {
  scope_.PostAfter(kSweepInterval, [this] {
    std::erase_if(entries_, [](const Entry& entry) { return entry.idle() && !entry.taken_lately; });
    for (Entry& entry : entries_) entry.taken_lately = false;
    if (!entries_.empty()) ScheduleSweep();
  });
}

}  // namespace kmirror::internal
