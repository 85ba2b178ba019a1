#include "kmirror/adapters/client/allow_list.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::client {

absl::StatusOr<std::optional<AllowList>> ParseAllowList(const Properties& broker_settings) {
  kmirror::internal::SettingReader reader(broker_settings);
  bool given = false;
  const auto read = [&](const char* key) {
    given |= reader.Has(key);
    std::vector<std::string> items = reader.List(key);
    if (items.size() > kCredentialDirsMax) {
      reader.Fail(key, absl::StrCat("it may have ", kCredentialDirsMax, " entries"));
    }
    return items;
  };
  AllowList list{.dirs = read(kCredentialDirsKey),
                 .variables = read(kCredentialVariablesKey),
                 .urls = read(kCredentialUrlsKey)};
  if (!given) return std::nullopt;
  for (const std::string& dir : list.dirs) {
    if (absl::StartsWith(dir, "/") && !absl::StrContains(dir, '\0')) continue;
    reader.Fail(kCredentialDirsKey,
                absl::StrCat(kmirror::internal::Quote(dir), " is not an absolute path"));
  }
  if (!reader.status().ok()) return reader.status();
  return list;
}

}  // namespace kmirror::client
