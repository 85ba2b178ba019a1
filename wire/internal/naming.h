// What a mirror calls its source's topics, groups and transactional ids.
#ifndef KMIRROR_WIRE_INTERNAL_NAMING_H_
#define KMIRROR_WIRE_INTERNAL_NAMING_H_

#include <optional>
#include <string>

#include "absl/strings/string_view.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/types.h"

namespace kmirror::wire {

inline constexpr char kTopicsPrefixKey[] = "topics.prefix";
inline constexpr char kSourceTopicsPrefixKey[] = "source.topics.prefix";

// A name is `source_prefix` and a stem on the source, and `local_prefix` and that stem here. The
// mirror in the other direction has the two prefixes swapped, and so the same stems.
struct Naming {
  static Naming Of(const Properties& mirror_settings);

  bool renames() const { return !local_prefix.empty() || !source_prefix.empty(); }

  // Each gives none for a name without its side's prefix, which is nothing to this mirror.
  std::optional<absl::string_view> StemOf(absl::string_view local) const;
  std::optional<std::string> ToLocal(absl::string_view source) const;
  std::optional<std::string> ToSource(absl::string_view local) const;

  // The same, but the topics of the coordinators and of kmirror itself keep their names.
  std::optional<std::string> TopicToLocal(absl::string_view source) const;
  // For a topic that TopicToLocal() has named.
  std::string TopicOnSource(absl::string_view local) const;

  // It applies to the same stems here as on the source, and to no name without the prefix.
  std::optional<Acl> ToLocal(Acl source) const;

  std::string local_prefix;
  std::string source_prefix;
};

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_NAMING_H_
