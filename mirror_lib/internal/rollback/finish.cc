#include "kmirror/internal/rollback/finish.h"

#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace kmirror::internal {
namespace {

// Nothing has waited for these, so a transaction may lack its part there.
std::vector<std::string> UncoveredDoubts(const MirrorContext& mirror) {
  std::vector<std::string> doubts;
  for (const auto& [name, topic] : mirror.engine.catalog().topics()) {
    const bool covered =
        topic.desired == state::DesiredState::kStopped && topic.rollback.synchronous;
    const bool ended_before = topic.desired == state::DesiredState::kStopped &&
                              topic.rollback.stage == state::Rollback::Stage::kNone;
    if (topic.mirror != mirror.name || !topic.transactional || covered || ended_before) continue;
    if (doubts.size() == kDoubtsMax) {
      doubts.emplace_back("and so for each other topic that --describe shows as not synchronous");
      break;
    }
    doubts.push_back(
        absl::StrCat("transactions may also span topic ", name, ", which was not synchronous"));
  }
  return doubts;
}

}  // namespace

TopicPlans PlanFinish(const MirrorContext& mirror, const std::vector<state::TopicRecord>& topics,
                      const std::vector<txn::Outlook>& outlooks) {
  const txn::Finish finish = txn::PlanFinish(outlooks);
  state::Rollback common{.involved = true,
                         .doubts = UncoveredDoubts(mirror),
                         .synchronous = true,
                         .committing = {finish.committing.begin(), finish.committing.end()}};
  if (finish.offsets.size() > kPlannedGroupsMax) {
    common.doubts.push_back(
        absl::StrCat("more than ", kPlannedGroupsMax, " group offsets had to be set"));
  }
  TopicPlans plans;
  for (const state::TopicRecord& topic : topics) plans[topic.name] = common;

  std::map<TopicPartition, std::vector<state::PlannedGroup>> groups;
  size_t count = 0;
  for (const auto& [key, at] : finish.offsets) {
    if (!plans.contains(key.second.topic) || ++count > kPlannedGroupsMax) continue;
    groups[key.second].push_back({key.first, at.offset, at.leader_epoch, at.metadata});
  }
  for (auto& [id, planned] : groups) {
    plans[id.topic].partitions.push_back({.partition = id.partition, .groups = std::move(planned)});
  }
  return plans;
}

}  // namespace kmirror::internal
