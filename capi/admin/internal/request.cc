#include "kmirror/capi/admin/internal/request.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/capi/internal/values.h"

namespace kmirror::capi {
namespace {

using cli::Action;
using cli::Options;

// By kmirror_action, from 1.
constexpr std::array kToolActions = {
    Action::kCreate,     Action::kAlter,       Action::kStart,      Action::kStop,
    Action::kPause,      Action::kResume,      Action::kRecover,    Action::kDelete,
    Action::kList,       Action::kDescribe,    Action::kVerify,     Action::kSalvage,
    Action::kSwitchover, Action::kSynchronous, Action::kSynchronous};
static_assert(kToolActions.size() == KMIRROR_ACTION_SYNCHRONOUS_OFF);

struct FlagBit {
  uint32_t bit;
  const char* name;
  bool Options::* option;
};

constexpr FlagBit kFlagBits[] = {
    {KMIRROR_ADMIN_DRY_RUN, "--dry-run", &Options::dry_run},
    {KMIRROR_ADMIN_DRAIN, "--drain", &Options::drain},
    {KMIRROR_ADMIN_FAILED, "--failed", &Options::failed},
    {KMIRROR_ADMIN_PURGE, "--purge", &Options::purge},
    {KMIRROR_ADMIN_SET_ASIDE, "--set-aside", &Options::set_aside},
    {KMIRROR_ADMIN_UNFENCED, "--unfenced", &Options::unfenced},
    {KMIRROR_ADMIN_ABORT, "--abort", &Options::abort},
    {KMIRROR_ADMIN_FORCE, "--force", &Options::force},
    {KMIRROR_ADMIN_TRANSACTIONS, "--transactions", &Options::transactions},
};

bool FitsAList(Input& in, size_t count) {
  return in.Require(count <= KMIRROR_ADMIN_ITEMS_MAX,
                    absl::StrCat("a list has over ", int{KMIRROR_ADMIN_ITEMS_MAX}, " items"));
}

// Reads the members, and notes which of the tool's flags they stand for.
class MemberReader {
 public:
  explicit MemberReader(Input& in) : in_(in) {}

  bool Note(const char* flag, bool given) {
    if (given) given_.insert(flag);
    return given;
  }
  bool given(const char* flag) const { return given_.contains(flag); }

  std::optional<std::string> Text(const char* flag, kmirror_slice text) {
    if (!Note(flag, text.size > 0)) return std::nullopt;
    std::string value = in_.Text(text);
    // A path would end there, and so name another file.
    in_.Require(!absl::StrContains(value, '\0'), absl::StrCat(flag, " has a zero byte"));
    return value;
  }

  std::optional<std::vector<std::string>> Names(const char* flag, const kmirror_slice* items,
                                                size_t count) {
    if (!Note(flag, count > 0) || !FitsAList(in_, count)) return std::nullopt;
    std::vector<std::string> names = EachFromC(in_, items, count);
    in_.Require(std::ranges::count(names, "") == 0, absl::StrCat(flag, " has an empty item"));
    return names;
  }

  cli::Config Settings(const char* flag, const kmirror_setting* settings, size_t count) {
    Note(flag, count > 0);
    return ReadConfig(in_, settings, count);
  }

  std::optional<absl::Duration> Time(const char* flag, int64_t ms) {
    if (!Note(flag, ms != 0)) return std::nullopt;
    in_.Require(ms > 0 && absl::Milliseconds(ms) <= cli::kTimeMax,
                absl::StrCat(flag, ": ", ms, " ms is not a time from 1ms to 24h"));
    return absl::Milliseconds(ms);
  }

 private:
  Input& in_;
  std::set<absl::string_view> given_;
};

void ReadMembers(MemberReader& read, const kmirror_admin_request& given, Options& options) {
  options.mirror = read.Text("--mirror", given.mirror);
  options.topics = read.Names("--topics", given.topics, given.topic_count);
  options.mirror_config = read.Settings("--mirror-config", given.settings, given.setting_count);
  options.timeout = read.Time("--timeout", given.timeout_ms);
  options.quiet_period =
      read.Time("--quiet-period", given.quiet_period_ms).value_or(options.quiet_period);
  options.reverse = read.Text("--reverse", given.reverse).value_or("");
  options.source_command_config =
      read.Settings("--source-command-config", given.source_settings, given.source_setting_count);
  options.tails = read.Names("--tail", given.tails, given.tail_count).value_or(options.tails);
  options.export_path = read.Text("--export", given.export_path);
  options.from = read.Text("--from", given.from);
}

}  // namespace

cli::Config ReadConfig(Input& in, const kmirror_setting* settings, size_t count) {
  if (!FitsAList(in, count)) return {};
  return {.values = SettingsFromC(in, settings, count)};
}

absl::StatusOr<Options> ReadRequest(const kmirror_admin_request* request) {
  Input in;
  const kmirror_admin_request given =
      in.Sized(request, "kmirror_admin_request", offsetof(kmirror_admin_request, mirror));
  in.Require(given.action >= KMIRROR_ACTION_CREATE && given.action <= std::ssize(kToolActions),
             "kmirror_admin_request.action is not one that this version of kmirror knows");
  if (!in.status().ok()) return in.status();

  Options options{.action = kToolActions.at(given.action - 1),
                  .json = true,
                  .turn_on = given.action == KMIRROR_ACTION_SYNCHRONOUS_ON};
  const absl::Span<const cli::ActionFlag> actions = cli::ActionFlags();
  const cli::ActionFlag& action =
      *std::ranges::find(actions, options.action, &cli::ActionFlag::action);
  MemberReader read(in);
  read.Note(action.name, true);
  // The kmirror_admin stands for it.
  read.Note("--bootstrap-server", true);
  uint32_t unknown = given.flags;
  for (const auto& [bit, name, option] : kFlagBits) {
    options.*option = read.Note(name, (given.flags & bit) != 0);
    unknown &= ~bit;
  }
  in.Require(unknown == 0,
             "kmirror_admin_request.flags has a bit that this version of kmirror does not know");
  ReadMembers(read, given, options);

  absl::Status status = in.status();
  status.Update(cli::CheckFlags(action, [&](const char* flag) { return read.given(flag); }));
  status.Update(cli::CheckValues(options));
  if (!status.ok()) return status;
  return options;
}

}  // namespace kmirror::capi
