// The catalog as a map from keys to opaque values, so that a store needs to know nothing of it.
// docs/c-api.md has the format.
#ifndef KMIRROR_CAPI_INTERNAL_CATALOG_ENTRIES_H_
#define KMIRROR_CAPI_INTERNAL_CATALOG_ENTRIES_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/state/catalog.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_catalog {
  std::shared_ptr<const kmirror::state::Catalog> value;
};

namespace kmirror::capi {

struct EntryChanges {
  struct Entry {
    std::string value;
    bool secret = false;
  };

  std::map<std::string, Entry> put;
  std::set<std::string> removed;
};

// What `change` does to the entries of `catalog`.
EntryChanges ToEntries(const state::Catalog& catalog, const state::CatalogChange& change);

absl::StatusOr<state::Catalog> FromEntries(const std::vector<absl::string_view>& values);

// One change that does what all those from `from` to `to` did.
state::CatalogChange ChangeBetween(const state::Catalog& from, const state::Catalog& to);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_CATALOG_ENTRIES_H_
