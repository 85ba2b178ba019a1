#include "tests/release/stored/write_2_0.h"

#include <fstream>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/tests/release/stored/journal_2_0.h"
#include "kmirror/tests/release/stored/records_2_0.h"
#include "kmirror/wire/internal/protocol/alter_client_quotas.h"

namespace kmirror::stored_2_0 {
namespace {

using demo::Await;
using demo::Must;

void WriteAsClients(const std::filesystem::path& directory) {
  demo::Site site(directory);
  site.client().CreateTopic(kRolledBack.topic, 1);
  for (int64_t offset = 0; offset < kPreserved.end.value(); ++offset) {
    Must(site.client().Produce(kRolledBack, {.records = {{.value = absl::StrCat(offset)}}}));
  }
  for (const Quota& quota : Quotas()) {
    const auto altered = site.client().Send(wire::AlterClientQuotasRequest{
        .entries = {{wire::PartsOf(quota.entity), {{quota.key, quota.value}}}}});
    if (altered.results.at(0).error_code != ErrorCode::kNone) {
      throw demo::Failure("the broker refuses the quota " + quota.key);
    }
  }
  site.Stop();
}

// With no engine on the store, since one would act on the catalog.
void WriteAsAnEngine(const std::filesystem::path& directory) {
  const auto store = Must(disk::DiskStore::Open({.directory = directory}));
  const Leadership led = store->metadata().FindTopic(kRolledBack.topic)->leadership(0);
  const CutRequest cut = {led, kPreserved.end, kCut, kPreserved.begin, kKept};
  Await<void>([&](auto done) { store->logs().Preserve({led, kSetAside}, std::move(done)); });
  Await<void>([&](auto done) { store->logs().Cut(cut, std::move(done)); });
  Await<void>([&](auto done) { store->metadata().ChangeCatalog(Change(), std::move(done)); });
  Must(store->Close());
}

}  // namespace

void Write(const std::filesystem::path& folder) {
  WriteAsClients(folder / "c");
  WriteAsAnEngine(folder / "c");
  for (const auto& [name, bytes] : {std::pair{"partition-record-2", state::Encode(Record())},
                                    std::pair{"catalog-change-2", state::Encode(Change())},
                                    std::pair{"journal", JournalBatches()}}) {
    if (!(std::ofstream(folder / "records" / name) << bytes << std::flush)) {
      throw demo::Failure(name);
    }
  }
}

}  // namespace kmirror::stored_2_0
