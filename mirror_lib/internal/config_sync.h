// Gives a mirror's local topics the source's settings, and notes in the catalog what the hosts'
// retention and cleaners may rely on. It is safe to repeat, and to run on two engines at once.
#ifndef KMIRROR_INTERNAL_CONFIG_SYNC_H_
#define KMIRROR_INTERNAL_CONFIG_SYNC_H_

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/internal/topic_admission.h"
#include "kmirror/internal/topic_settings.h"

namespace kmirror::internal {

class ConfigSync {
 public:
  // Gives a topic's record, or null once the sync has no more to do with it.
  using FindRecord = std::function<const state::TopicRecord*(const std::string& name)>;

  // The references must outlive it.
  ConfigSync(Context& context, const Scope& scope, const MirrorConfig& config, FindRecord find)
      : context_(context), scope_(scope), config_(config), find_(std::move(find)) {}

  // A topic whose settings the source refuses, or has never given, is set to keep everything.
  Task<> Follow(SourceClient& source, std::vector<std::string> names, TopicOutcomes& outcomes);

  // The same for topics that were stopped before their settings had come, and so without a source.
  Task<> Protect(std::vector<std::string> names, TopicOutcomes& outcomes);

 private:
  struct Topic {
    std::string name;
    // Both are unset if the source's settings are not known.
    std::optional<Properties> wanted;
    std::optional<CompactionSettings> compaction;
    // The source will not give them, as opposed to not now.
    bool refused = false;
    // Unset if the local topic's overrides are not known.
    std::optional<Properties> own_retention;
    // The local topic keeps the records that it should, under these settings.
    bool settled = false;
  };

  Task<Properties> LocalDefaults();
  Task<> ReadSource(SourceClient& source, TopicOutcomes& outcomes);
  Task<> Apply(TopicOutcomes& outcomes);
  std::optional<TopicConfigChange> PlanChange(Topic& topic, const Properties& local) const;
  Task<> ApplyAndRecord(TopicOutcomes& outcomes);
  Task<state::CatalogChange> PlanRecords() const;

  Context& context_;
  const Scope& scope_;
  const MirrorConfig& config_;
  const FindRecord find_;
  std::vector<Topic> topics_;
  bool host_has_settings_ = true;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONFIG_SYNC_H_
