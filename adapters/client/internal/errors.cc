#include "kmirror/adapters/client/internal/errors.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "utf8.h"

namespace kmirror::client::internal {

std::string OneLine(absl::string_view text) {
  constexpr size_t kMaxBytes = 300;
  const absl::string_view shown = text.substr(0, kMaxBytes);
  std::string line;
  utf8::replace_invalid(shown.begin(), shown.end(), std::back_inserter(line), '?');
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  return shown.size() < text.size() ? line + "..." : line;
}

absl::Status InContext(absl::string_view context, const absl::Status& status) {
  absl::Status result(status.code(), absl::StrCat(context, ": ", status.message()));
  status.ForEachPayload(
      [&](absl::string_view url, const absl::Cord& payload) { result.SetPayload(url, payload); });
  return result;
}

absl::Status BrokerError(absl::string_view context, ErrorCode code,
                         const std::optional<std::string>& message) {
  if (code == ErrorCode::kNone) return absl::OkStatus();
  std::string text = absl::StrCat(context, ": ", ErrorName(code));
  if (message && !message->empty()) absl::StrAppend(&text, " (", OneLine(*message), ")");
  return KafkaError(code, std::move(text));
}

absl::Status NotAsUnsupported(const absl::Status& status) {
  return absl::IsUnimplemented(status) ? absl::UnknownError(status.message()) : status;
}

absl::Status HangUp() { return absl::UnavailableError("the broker closed the connection"); }

bool IsHangUp(const absl::Status& status) {
  return absl::EndsWith(status.message(), HangUp().message());
}

absl::Status NoneAnswered(std::vector<absl::Status> failures) {
  constexpr size_t kMaxShown = 3;
  if (failures.size() == 1) return failures[0];
  const auto refusal = std::ranges::find_if_not(failures, absl::IsUnavailable);
  if (refusal != failures.end()) std::iter_swap(failures.begin(), refusal);
  std::string text(failures[0].message());
  for (size_t i = 1; i < std::min(failures.size(), kMaxShown); ++i) {
    absl::StrAppend(&text, "; ", failures[i].message());
  }
  if (failures.size() > kMaxShown) {
    absl::StrAppend(&text, "; and ", failures.size() - kMaxShown, " more");
  }
  return {failures[0].code(), text};
}

}  // namespace kmirror::client::internal
