#include "kmirror/testkit/internal/checker/checker.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/checker/evidence.h"

namespace kmirror::testkit::model {
namespace {

constexpr size_t kViolationsMax = 20;

}  // namespace

void Checker::Add(Violation violation) {
  env_.Trace("VIOLATION ", violation);
  if (violations_.size() < kViolationsMax) violations_.push_back(std::move(violation));
}

bool Checker::EverSet(const Partition& partition, const char* setting) const {
  const auto found = settings_.find({partition.cluster().name(), partition.history.mirror});
  return found != settings_.end() && found->second.contains(setting);
}

void Checker::OnCatalogChange(Cluster& cluster, const state::CatalogChange& change) {
  for (const std::string& mirror : change.removed_mirrors) {
    env_.Trace(cluster.name(), " catalog ", change.version, ": ", mirror, " is deleted");
  }
  for (const state::MirrorRecord& mirror : change.mirrors) {
    for (const char* key : {"mirror.unclean.leader.election.enable", "mirror.preserve.tail"}) {
      const auto found = mirror.config.find(key);
      if (found == mirror.config.end()) continue;
      settings_[{cluster.name(), mirror.name}].insert(absl::StrCat(key, "=", found->second));
    }
  }
  for (const state::TopicRecord& topic : change.topics) {
    env_.Trace(cluster.name(), " catalog ", change.version, ": ", topic.name, " of ", topic.mirror,
               " is to be ", topic.desired);
    OnRollback(cluster, topic);
    OnClaims(cluster, topic);
  }
  for (const state::Guard& guard : change.guards) {
    env_.Trace(cluster.name(), " catalog ", change.version, ": ", guard.topic, " has fence ",
               guard.fence, guard.sealed ? ", sealed," : "", " and hold ", guard.hold);
  }
  for (const std::string& topic : change.removed_guards) {
    env_.Trace(cluster.name(), " catalog ", change.version, ": ", topic, " has no guard");
  }
}

void Checker::OnForbiddenCall(const Partition& partition, const absl::Status& why) {
  if (Judged(partition)) Report("contract", partition, ": ", why.message());
}

}  // namespace kmirror::testkit::model
