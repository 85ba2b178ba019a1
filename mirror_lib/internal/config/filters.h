// Which topics, groups, configs and ACLs a mirror takes.
#ifndef KMIRROR_INTERNAL_CONFIG_FILTERS_H_
#define KMIRROR_INTERNAL_CONFIG_FILTERS_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/acl.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace kmirror::internal {

// RE2 patterns, each matched against the whole of a name. An empty list matches nothing.
class Patterns {
 public:
  static constexpr size_t kPatternBytesMax = 1024;
  // Plain names of letters, digits, '_' and '-' do not count.
  static constexpr size_t kExpressionsMax = 1000;

  // kInvalidArgument names the pattern.
  static absl::StatusOr<Patterns> Compile(const std::vector<std::string>& patterns);

  bool empty() const { return names_.empty() && expressions_.empty(); }
  bool Matches(absl::string_view name) const;

 private:
  std::set<std::string, std::less<>> names_;
  std::vector<std::shared_ptr<const re2::RE2>> expressions_;
};

// Rules of the form `type;name;operation;permission;principal;host`, with `||` between them. A
// field that is empty or left out matches anything, and so does the rule `.*`.
class AclRules {
 public:
  // kInvalidArgument names the rule and its field.
  static absl::StatusOr<AclRules> Parse(absl::string_view text);

  bool empty() const { return rules_.empty(); }
  bool Matches(const Acl& acl) const;

 private:
  struct Rule {
    Acl::Resource resource = Acl::Resource::kAny;
    Patterns name;
    Acl::Operation operation = Acl::Operation::kAny;
    Acl::Permission permission = Acl::Permission::kAny;
    std::string principal;
    Patterns host;
  };

  static absl::StatusOr<Rule> ParseRule(absl::string_view text);

  std::vector<Rule> rules_;
};

// Such as: ALLOW "User:app" WRITE on TOPIC "orders"
std::string Text(const Acl& acl);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONFIG_FILTERS_H_
