#include "kmirror/cli/actions/topic_filter.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace kmirror::cli {

absl::StatusOr<TopicFilter> TopicFilter::Create(
    const std::optional<std::vector<std::string>>& items) {
  TopicFilter filter;
  if (!items) return filter;
  filter.all_ = false;
  for (const std::string& item : *items) {
    if (IsLegalName(item)) {
      filter.names_.insert(item);
      continue;
    }
    const RE2& pattern = *filter.patterns_.emplace_back(std::make_unique<RE2>(item, RE2::Quiet));
    if (pattern.ok()) continue;
    return absl::InvalidArgumentError(absl::StrCat("bad pattern '", item, "': ", pattern.error()));
  }
  return filter;
}

bool TopicFilter::Passes(const std::string& topic) const {
  const auto matches = [&](const auto& pattern) { return RE2::FullMatch(topic, *pattern); };
  return all_ || names_.contains(topic) || std::ranges::any_of(patterns_, matches);
}

absl::Status TopicFilter::Apply(Mirrors& mirrors) const {
  std::set<std::string> missing = names_;
  for (wire::DescribedMirror& mirror : mirrors) {
    std::erase_if(mirror.topics, [this](const auto& topic) { return !Passes(topic.topic_name); });
    for (const wire::DescribedTopic& topic : mirror.topics) missing.erase(topic.topic_name);
  }
  if (missing.empty()) return absl::OkStatus();
  return absl::NotFoundError(
      absl::StrCat("topic '", *missing.begin(), "' is not in ",
                   mirrors.size() == 1 ? "mirror " + mirrors.front().mirror_name : "any mirror"));
}

}  // namespace kmirror::cli
