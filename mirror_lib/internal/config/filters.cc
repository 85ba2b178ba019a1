#include "kmirror/internal/config/filters.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"
#include "kmirror/wire/internal/text/quote.h"
#include "re2/re2.h"

namespace kmirror::internal {
namespace {

constexpr int64_t kExpressionMemoryMax = 256 << 10;

// Kafka's names, in the order of its numbers, from 1.
constexpr const char* kResources[] = {
    "ANY",  "TOPIC",         "GROUP", "CLUSTER", "TRANSACTIONAL_ID", "DELEGATION_TOKEN",
    "USER", "CLUSTER_MIRROR"};
constexpr const char* kOperations[] = {"ANY",
                                       "ALL",
                                       "READ",
                                       "WRITE",
                                       "CREATE",
                                       "DELETE",
                                       "ALTER",
                                       "DESCRIBE",
                                       "CLUSTER_ACTION",
                                       "DESCRIBE_CONFIGS",
                                       "ALTER_CONFIGS",
                                       "IDEMPOTENT_WRITE",
                                       "CREATE_TOKENS",
                                       "DESCRIBE_TOKENS",
                                       "TWO_PHASE_COMMIT"};
constexpr const char* kPermissions[] = {"ANY", "DENY", "ALLOW"};

bool IsPlainName(absl::string_view pattern) {
  return std::ranges::all_of(pattern,
                             [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; });
}

absl::Status BadPattern(absl::string_view pattern, absl::string_view why) {
  const char* hint = absl::StartsWith(pattern, "*") ? "; write .* for any text" : "";
  return absl::InvalidArgumentError(absl::StrCat("bad pattern ", Quote(pattern), ": ", why, hint));
}

template <typename Enum>
absl::Status ReadName(absl::string_view text, absl::Span<const char* const> names, Enum& value) {
  if (text.empty()) return absl::OkStatus();
  for (size_t i = 0; i < names.size(); ++i) {
    if (!absl::EqualsIgnoreCase(text, names[i])) continue;
    value = static_cast<Enum>(i + 1);
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(Quote(text), " is not one of ", absl::StrJoin(names, ", ")));
}

template <typename Enum>
const char* NameOf(Enum value, absl::Span<const char* const> names) {
  const auto index = static_cast<size_t>(value) - 1;
  return index < names.size() ? names[index] : "UNKNOWN";
}

absl::Status ReadPattern(const std::string& text, Patterns& value) {
  if (text.empty()) return absl::OkStatus();
  absl::StatusOr<Patterns> compiled = Patterns::Compile({text});
  if (!compiled.ok()) return compiled.status();
  value = *std::move(compiled);
  return absl::OkStatus();
}

template <typename Enum>
bool Accepts(Enum wanted, Enum actual) {
  return wanted == Enum::kAny || wanted == actual;
}

}  // namespace

absl::StatusOr<Patterns> Patterns::Compile(const std::vector<std::string>& patterns) {
  re2::RE2::Options options(re2::RE2::Quiet);
  options.set_dot_nl(true);
  options.set_max_mem(kExpressionMemoryMax);
  Patterns compiled;
  for (const std::string& pattern : patterns) {
    if (pattern.size() > kPatternBytesMax) {
      return BadPattern(pattern, absl::StrCat("it is longer than ", kPatternBytesMax, " bytes"));
    }
    if (IsPlainName(pattern)) {
      compiled.names_.insert(pattern);
      continue;
    }
    if (compiled.expressions_.size() == kExpressionsMax) {
      return absl::InvalidArgumentError(absl::StrCat("more than ", kExpressionsMax, " patterns"));
    }
    auto expression = std::make_shared<const re2::RE2>(pattern, options);
    if (!expression->ok()) {
      // After the colon, RE2 repeats the pattern.
      return BadPattern(pattern, expression->error().substr(0, expression->error().find(':')));
    }
    compiled.expressions_.push_back(std::move(expression));
  }
  return compiled;
}

bool Patterns::Matches(absl::string_view name) const {
  return names_.contains(name) || std::ranges::any_of(expressions_, [name](const auto& expression) {
           return re2::RE2::FullMatch({name.data(), name.size()}, *expression);
         });
}

absl::StatusOr<AclRules::Rule> AclRules::ParseRule(absl::string_view text) {
  constexpr size_t kFields = 6;
  Rule rule;
  if (text == ".*") return rule;
  std::vector<std::string> fields = absl::StrSplit(text, ';');
  if (fields.size() > kFields) {
    return absl::InvalidArgumentError(
        "a rule has at most type;name;operation;permission;principal;host");
  }
  fields.resize(kFields);
  for (std::string& field : fields) absl::StripAsciiWhitespace(&field);
  // Read as one rule, "TOPIC;a,GROUP" would match nothing, and nobody would notice.
  for (const char* resource : kResources) {
    if (absl::StrContains(absl::StrCat(text, ";"), absl::StrCat(",", resource, ";"))) {
      return absl::InvalidArgumentError("rules are separated by ||, not by a comma");
    }
  }
  absl::Status status = ReadName(fields[0], kResources, rule.resource);
  status.Update(ReadPattern(fields[1], rule.name));
  status.Update(ReadName(fields[2], kOperations, rule.operation));
  status.Update(ReadName(fields[3], kPermissions, rule.permission));
  rule.principal = fields[4];
  status.Update(ReadPattern(fields[5], rule.host));
  if (!status.ok()) return status;
  return rule;
}

absl::StatusOr<AclRules> AclRules::Parse(absl::string_view text) {
  AclRules parsed;
  for (const absl::string_view item : absl::StrSplit(text, "||", absl::SkipWhitespace())) {
    if (parsed.rules_.size() == Patterns::kExpressionsMax) {
      return absl::InvalidArgumentError(
          absl::StrCat("more than ", Patterns::kExpressionsMax, " rules"));
    }
    const absl::string_view trimmed = absl::StripAsciiWhitespace(item);
    absl::StatusOr<Rule> rule = ParseRule(trimmed);
    if (!rule.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat("in the rule ", Quote(trimmed), ", ", rule.status().message()));
    }
    parsed.rules_.push_back(*std::move(rule));
  }
  return parsed;
}

bool AclRules::Matches(const Acl& acl) const {
  return std::ranges::any_of(rules_, [&acl](const Rule& rule) {
    return Accepts(rule.resource, acl.resource) && Accepts(rule.operation, acl.operation) &&
           Accepts(rule.permission, acl.permission) &&
           (rule.principal.empty() || rule.principal == acl.principal) &&
           (rule.name.empty() || rule.name.Matches(acl.resource_name)) &&
           (rule.host.empty() || rule.host.Matches(acl.host));
  });
}

std::string Text(const Acl& acl) {
  return absl::StrCat(NameOf(acl.permission, kPermissions), " ", Quote(acl.principal), " ",
                      NameOf(acl.operation, kOperations), " on ", NameOf(acl.resource, kResources),
                      acl.pattern == Acl::Pattern::kPrefixed ? " prefix " : " ",
                      Quote(acl.resource_name));
}

}  // namespace kmirror::internal
