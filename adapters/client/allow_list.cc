#include "kmirror/adapters/client/allow_list.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client {

absl::StatusOr<std::optional<AllowList>> ParseAllowList(const Properties& broker_settings) {
  kmirror::internal::SettingReader reader(broker_settings);
  if (!reader.Has(kCredentialDirsKey)) return std::nullopt;
  AllowList list{.dirs = reader.List(kCredentialDirsKey)};
  if (list.dirs.size() > kCredentialDirsMax) {
    reader.Fail(kCredentialDirsKey, absl::StrCat("it may name ", kCredentialDirsMax, " folders"));
  }
  for (const std::string& dir : list.dirs) {
    if (absl::StartsWith(dir, "/") && !absl::StrContains(dir, '\0')) continue;
    reader.Fail(kCredentialDirsKey,
                absl::StrCat(kmirror::internal::Quote(dir), " is not an absolute path"));
  }
  if (!reader.status().ok()) return reader.status();
  return list;
}

}  // namespace kmirror::client
