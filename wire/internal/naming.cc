#include "kmirror/wire/internal/naming.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace kmirror::wire {
namespace {

bool IsEachClustersOwn(absl::string_view topic) {
  return topic == "__consumer_offsets" || topic == "__transaction_state" ||
         topic == "__mirror_state" || topic == "__mirror_transactions";
}

std::optional<std::string> Swap(absl::string_view name, absl::string_view from,
                                absl::string_view to) {
  if (!absl::ConsumePrefix(&name, from)) return std::nullopt;
  return absl::StrCat(to, name);
}

}  // namespace

Naming Naming::Of(const Properties& mirror_settings) {
  const auto read = [&](const char* key) {
    const auto found = mirror_settings.find(key);
    if (found == mirror_settings.end()) return std::string();
    return std::string(absl::StripAsciiWhitespace(found->second));
  };
  return {read(kTopicsPrefixKey), read(kSourceTopicsPrefixKey)};
}

std::optional<absl::string_view> Naming::StemOf(absl::string_view local) const {
  return absl::ConsumePrefix(&local, local_prefix) ? std::optional(local) : std::nullopt;
}

std::optional<std::string> Naming::ToLocal(absl::string_view source) const {
  return Swap(source, source_prefix, local_prefix);
}

std::optional<std::string> Naming::ToSource(absl::string_view local) const {
  return Swap(local, local_prefix, source_prefix);
}

std::optional<std::string> Naming::TopicToLocal(absl::string_view source) const {
  if (IsEachClustersOwn(source)) return std::string(source);
  std::optional<std::string> local = ToLocal(source);
  return local && IsEachClustersOwn(*local) ? std::nullopt : local;
}

std::string Naming::TopicOnSource(absl::string_view local) const {
  if (IsEachClustersOwn(local)) return std::string(local);
  return ToSource(local).value_or(std::string(local));
}

std::optional<Acl> Naming::ToLocal(Acl source) const {
  using enum Acl::Resource;
  const bool has_prefix =
      source.resource == kTopic || source.resource == kGroup || source.resource == kTransactionalId;
  if (!has_prefix || !renames()) return source;
  const bool covers_all = source.pattern == Acl::Pattern::kPrefixed
                              ? absl::StartsWith(source_prefix, source.resource_name)
                              : source.resource_name == "*";
  if (covers_all) {
    source.pattern = local_prefix.empty() ? Acl::Pattern::kLiteral : Acl::Pattern::kPrefixed;
    source.resource_name = local_prefix.empty() ? "*" : local_prefix;
    return source;
  }
  std::optional<std::string> name = ToLocal(source.resource_name);
  // Kafka has no ACL on an empty name, and would take this one literal for every name.
  if (!name || name->empty() || (*name == "*" && source.pattern == Acl::Pattern::kLiteral)) {
    return std::nullopt;
  }
  source.resource_name = *std::move(name);
  return source;
}

}  // namespace kmirror::wire
