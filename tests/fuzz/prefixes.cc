// An input is a byte for the pattern of a source's ACL, and then lines: a mirror's two prefixes,
// the ACL's name, and a stem.
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/wire/internal/naming.h"

namespace kmirror::fuzz {
namespace {

// Kafka's rule.
bool AppliesTo(const Acl& acl, const std::string& name) {
  if (acl.pattern == Acl::Pattern::kPrefixed) return absl::StartsWith(name, acl.resource_name);
  return acl.resource_name == "*" || acl.resource_name == name;
}

bool Check(absl::string_view input) {
  const bool prefixed = TakeByte(input) % 2 == 1;
  const std::vector<std::string> lines = absl::StrSplit(input, '\n');
  if (lines.size() != 4) return false;
  const wire::Naming naming = wire::Naming::Of(
      {{wire::kTopicsPrefixKey, lines[0]}, {wire::kSourceTopicsPrefixKey, lines[1]}});
  const std::string& stem = lines[3];
  const std::string here = naming.local_prefix + stem;
  const std::string there = naming.source_prefix + stem;
  REQUIRE(naming.ToLocal(there) == here && naming.ToSource(here) == there);
  const std::optional<std::string> topic = naming.TopicToLocal(there);
  REQUIRE(!topic || naming.TopicOnSource(*topic) == there);

  const Acl source = {.resource = Acl::Resource::kTopic,
                      .resource_name = lines[2],
                      .pattern = prefixed ? Acl::Pattern::kPrefixed : Acl::Pattern::kLiteral};
  const std::optional<Acl> local = naming.ToLocal(source);
  if (!local) {
    REQUIRE(!AppliesTo(source, there) || here.empty() || here == "*");
    return false;
  }
  // It applies to the same stems, and to nothing outside the prefix.
  REQUIRE(AppliesTo(*local, here) == AppliesTo(source, there));
  REQUIRE(!AppliesTo(*local, stem) || absl::StartsWith(stem, naming.local_prefix));
  return true;
}

std::vector<std::string> Seeds() {
  return {"0east.\nwest.\nwest.orders\norders", "1east.\n\nord\norders", "1\nwest.\nwe\norders",
          "0east.\n\n*\n__consumer_offsets"};
}

}  // namespace

Fuzzer Prefixes() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
