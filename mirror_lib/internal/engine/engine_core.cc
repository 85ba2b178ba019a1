#include "kmirror/internal/engine/engine_core.h"

#include <iostream>
#include <set>
#include <utility>

#include "kmirror/internal/context/host_calls.h"
#include "kmirror/internal/context/memory_budget.h"
#include "kmirror/internal/engine/mirror.h"

namespace kmirror::internal {

EngineCore::EngineCore(Host host, EngineOptions options, HostCheck check)
    : context_(std::move(host), options),
      pending_check_(check),
      host_calls_(std::make_unique<HostCalls>(context_)),
      memory_(
          std::make_unique<MemoryBudget>(context_.host().executor, options.memory_budget_bytes)) {}

EngineCore::~EngineCore() = default;

const absl::Status& EngineCore::HostStatus() {
  if (pending_check_ == nullptr) return host_status_;
  host_status_ = std::exchange(pending_check_, nullptr)(context_.host());
  if (host_status_.ok()) return host_status_;
  if (Observer* observer = context_.host().observer) {
    observer->Log(Severity::kError, host_status_.message());
  } else {
    std::cerr << "kmirror: " << host_status_.message() << '\n';
  }
  return host_status_;
}

void EngineCore::OnCatalogChange(const state::CatalogChange& change) {
  // With no catalog, the engine has no mirror and touches no partition.
  if (!HostStatus().ok()) return;
  const state::CatalogVersion known = context_.catalog().version();
  if (change.version < known || (change.version == known && !change.removed_mirrors.empty())) {
    return;
  }
  for (const std::string& name : change.removed_mirrors) RemoveMirror(name);
  const std::vector<std::string> topics = TopicsToRestart(change);
  const std::map<std::string, Mirror*> holders = UnchangedHolders(change);
  context_.Apply(change);
  for (const state::Guard& guard : change.guards) ReviewGuards(guard.topic);
  for (const std::string& topic : change.removed_guards) ReviewGuards(topic);
  std::set<std::string> touched;
  for (const state::MirrorRecord& mirror : change.mirrors) touched.insert(mirror.name);
  for (const state::TopicRecord& topic : change.topics) touched.insert(topic.mirror);
  for (const std::string& name : touched) {
    if (!mirrors_.contains(name)) AddMirror(name);
  }
  // Partitions first, so that none is left without its topic's record.
  for (const std::string& topic : topics) {
    const auto found = led_.find(topic);
    if (found == led_.end()) continue;
    const auto holder = holders.find(topic);
    if (holder != holders.end()) {
      holder->second->Restart(topic);
    } else {
      for (auto& [index, led] : found->second) Assign({topic, index}, led);
    }
  }
  for (const std::string& name : touched) {
    if (Mirror* mirror = FindMirror(name)) mirror->OnCatalogChange();
  }
  AssignJournals();
}

std::vector<std::string> EngineCore::TopicsToRestart(const state::CatalogChange& change) const {
  const auto& known = context_.catalog().topics();
  std::vector<std::string> topics = change.removed_topics;
  for (const state::TopicRecord& topic : change.topics) {
    if (const auto old = known.find(topic.name); old != known.end()) {
      state::TopicRecord same = old->second;
      // A partition reads these afresh whenever it needs them.
      same.delete_retention_ms = topic.delete_retention_ms;
      same.min_compaction_lag_ms = topic.min_compaction_lag_ms;
      same.settings_unknown = topic.settings_unknown;
      same.own_retention = topic.own_retention;
      same.unmatched_settings = topic.unmatched_settings;
      same.settings_compared = topic.settings_compared;
      same.transactional = topic.transactional;
      same.has_markers = topic.has_markers;
      same.rollback = topic.rollback;
      same.switchover = topic.switchover;
      same.synchronous = topic.synchronous;
      if (same == topic && mirrors_.contains(topic.mirror)) continue;
    }
    topics.push_back(topic.name);
  }
  return topics;
}

// The mirror of each of the change's topics that stays in it, with the same partitions.
std::map<std::string, Mirror*> EngineCore::UnchangedHolders(
    const state::CatalogChange& change) const {
  const auto& known = context_.catalog().topics();
  std::map<std::string, Mirror*> holders;
  for (const state::TopicRecord& topic : change.topics) {
    const auto old = known.find(topic.name);
    if (old == known.end() || old->second.mirror != topic.mirror || old->second.id != topic.id)
      continue;
    if (Mirror* mirror = FindMirror(topic.mirror)) holders.emplace(topic.name, mirror);
  }
  return holders;
}

void EngineCore::AddMirror(const std::string& name) {
  if (context_.catalog().FindMirror(name) == nullptr) return;
  auto mirror = std::make_unique<Mirror>(context_, *host_calls_, *memory_, name);
  mirror->SetSyncRole(roles_[name].syncing.value_or(context_.host().syncs_every_mirror));
  mirror->SetRateShare(roles_[name].rate_share);
  mirrors_[name] = std::move(mirror);
}

void EngineCore::RemoveMirror(const std::string& name) {
  const Mirror* mirror = FindMirror(name);
  for (auto& [topic, partitions] : led_) {
    for (auto& [index, led] : partitions) {
      if (led.mirror == mirror) led.mirror = nullptr;
    }
  }
  mirrors_.erase(name);
  roles_.erase(name);
}

const EngineCore::Led* EngineCore::FindLed(const TopicPartition& partition) const {
  const auto topic = led_.find(partition.topic);
  if (topic == led_.end()) return nullptr;
  const auto found = topic->second.find(partition.partition);
  return found == topic->second.end() ? nullptr : &found->second;
}

void EngineCore::Assign(const TopicPartition& partition, Led& led) {
  const state::TopicRecord* topic = context_.catalog().FindTopic(partition.topic, led.topic_id);
  Mirror* mirror = topic == nullptr ? nullptr : FindMirror(topic->mirror);
  if (led.mirror != nullptr && led.mirror != mirror) led.mirror->Drop(partition);
  led.mirror = mirror;
  if (mirror != nullptr) mirror->Lead({partition, led.topic_id, led.epoch});
}

void EngineCore::AssignJournals() {
  for (const auto& [name, mirror] : mirrors_) {
    std::optional<Leadership> led;
    if (const auto& journal = context_.catalog().FindMirror(name)->journal) {
      led = FindLeadership({state::kJournalTopic, journal->partition});
    }
    if (led && !context_.catalog().FindTopic(state::kJournalTopic, led->topic_id)) led.reset();
    mirror->rollbacks().SetJournal(led);
  }
}

void EngineCore::ReviewGuards(const std::string& topic) {
  const auto found = led_.find(topic);
  if (found == led_.end()) return;
  for (const auto& [index, led] : found->second)
    guards_.Review({{topic, index}, led.topic_id, led.epoch});
}

void EngineCore::OnLeadership(const Leadership& leadership) {
  const TopicPartition& partition = leadership.partition;
  if (const Led* old = FindLed(partition)) {
    if (old->topic_id == leadership.topic_id && old->epoch >= leadership.epoch) return;
    if (old->topic_id != leadership.topic_id) OnLeadershipLost(partition);
  }
  Led& led = led_[partition.topic][partition.partition];
  led.topic_id = leadership.topic_id;
  led.epoch = leadership.epoch;
  guards_.Review(leadership);
  Assign(partition, led);
  if (partition.topic == state::kJournalTopic) AssignJournals();
}

void EngineCore::OnLeadershipLost(const TopicPartition& partition) {
  const Led* led = FindLed(partition);
  if (led == nullptr) return;
  if (led->mirror != nullptr) led->mirror->Drop(partition);
  guards_.Drop(partition);
  const auto topic = led_.find(partition.topic);
  topic->second.erase(partition.partition);
  if (topic->second.empty()) led_.erase(topic);
  if (partition.topic == state::kJournalTopic) AssignJournals();
}

void EngineCore::OnCommitted(const TopicPartition& partition, Offset committed_end) {
  const Led* led = FindLed(partition);
  if (led != nullptr && led->mirror != nullptr) led->mirror->OnCommitted(partition, committed_end);
}

void EngineCore::OnSyncRole(const std::string& mirror, bool syncing) {
  roles_[mirror].syncing = syncing;
  if (Mirror* found = FindMirror(mirror)) found->SetSyncRole(syncing);
}

void EngineCore::OnRateShare(const std::string& mirror, double share) {
  roles_[mirror].rate_share = share;
  if (Mirror* found = FindMirror(mirror)) found->SetRateShare(share);
}

Mirror* EngineCore::FindMirror(const std::string& name) const {
  const auto found = mirrors_.find(name);
  return found == mirrors_.end() ? nullptr : found->second.get();
}

const MirrorSource* EngineCore::FindSource(const std::string& mirror) const {
  const Mirror* found = FindMirror(mirror);
  return found == nullptr ? nullptr : &found->source();
}

std::optional<Leadership> EngineCore::FindLeadership(const TopicPartition& partition) const {
  const Led* led = FindLed(partition);
  if (led == nullptr) return std::nullopt;
  return Leadership{partition, led->topic_id, led->epoch};
}

std::vector<MirrorStatus> EngineCore::Status() const {
  std::vector<MirrorStatus> statuses;
  statuses.reserve(mirrors_.size());
  for (const auto& [name, mirror] : mirrors_) statuses.push_back(mirror->Status());
  return statuses;
}

}  // namespace kmirror::internal
