// Gives a mirror's local topics the source's settings, and notes in the catalog what the hosts'
// retention and cleaners may rely on. It is safe to repeat, and to run on two engines at once.
#ifndef KMIRROR_INTERNAL_SYNC_CONFIG_SYNC_H_
#define KMIRROR_INTERNAL_SYNC_CONFIG_SYNC_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/internal/config/topic_settings.h"
#include "kmirror/internal/sync/topic_admission.h"

namespace kmirror::internal {

// By topic: each of the source's settings that this cluster cannot honour, and why.
using TopicWarnings = std::map<std::string, std::vector<std::string>>;

// A sentence for each warning, which names the topics that have it.
std::vector<std::string> Summarize(const TopicWarnings& warnings);

class ConfigSync {
 public:
  // Gives a topic's record, or null once the sync has no more to do with it.
  using FindRecord = std::function<const state::TopicRecord*(const std::string& name)>;

  // The references must outlive it. Use it for one of the three calls below.
  ConfigSync(Context& context, const Scope& scope, const MirrorConfig& config, FindRecord find)
      : context_(context), scope_(scope), config_(config), find_(std::move(find)) {}

  // With its number of replicas and of partitions on the source.
  void Add(std::string name, int32_t replicas = 0, int32_t partitions = 0) {
    topics_.push_back({std::move(name), replicas, partitions});
  }

  // A topic whose settings the source refuses, or has never given, is set to keep everything.
  Task<> Follow(SourceClient& source);
  // Finds the same warnings, and changes nothing.
  Task<> Preview(SourceClient& source);
  // For topics that were stopped before their settings had come, and so without a source.
  Task<> Protect() { return ApplyAndRecord(); }

  const TopicOutcomes& outcomes() const { return outcomes_; }
  const TopicWarnings& warnings() const { return warnings_; }
  // The same, with one for each topic that the call, which ended with `status`, has failed.
  TopicWarnings WarningsAfter(const absl::Status& status) const;

 private:
  struct Topic {
    std::string name;
    int32_t source_replicas = 0;
    int32_t source_partitions = 0;
    // Both are unset if the source's settings are not known.
    std::optional<Properties> wanted;
    std::optional<CompactionSettings> compaction;
    // The source will not give them, as opposed to not now.
    bool refused = false;
    // The source's own overrides, and its Handover::unmatched_settings.
    Properties source_overrides;
    Properties handed_over;

    // Unset if there is no local topic yet.
    std::optional<LocalTopic> local;
    // Unset if they are not known.
    std::optional<Properties> overrides;
    std::optional<TopicConfigChange> change;
    // The host refuses a setting that decides which records the topic keeps.
    bool cleanup_refused = false;

    // After a failback, it keeps what the source's copy never had.
    bool Keeps(const std::string& key) const {
      return IsStillUnmatched(key, handed_over, source_overrides);
    }
  };

  Task<> ReadSource(SourceClient& source);
  Task<> ReadLocal();
  void PlanChange(Topic& topic) const;
  Task<> SpareRemoteHistory(Topic& topic);
  Task<> DropRefused();
  void DropRefused(Topic& topic, const Properties& refusals);
  void WarnOfDisk(const Topic& topic);
  void WarnOfReplicas(const Topic& topic, const Properties& refusals);
  Task<> Plan();
  Task<> Apply();
  Task<> ApplyAndRecord();
  state::TopicRecord Updated(const Topic& topic, state::TopicRecord record) const;
  Task<state::CatalogChange> PlanRecords() const;

  Context& context_;
  const Scope& scope_;
  const MirrorConfig& config_;
  const FindRecord find_;
  std::vector<Topic> topics_;
  // Unset if the host does not list them.
  std::optional<Properties> local_defaults_;
  bool host_has_settings_ = true;
  TopicOutcomes outcomes_;
  TopicWarnings warnings_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_CONFIG_SYNC_H_
