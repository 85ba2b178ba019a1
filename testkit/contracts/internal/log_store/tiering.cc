// Tiered storage. Each check leaves a host alone that has none.
#include <optional>
#include <utility>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit::internal::log_store_checks {
namespace {

void AllowUploads(Partition& log, Offset end) {
  const AllowUploadsRequest request{log.host->leadership(), end};
  EXPECT_TRUE(Succeeds(
      log.Call<void>([&](auto done) { log.store().AllowUploads(request, std::move(done)); })));
}

// Gives the exact cut floor after that.
Offset Upload(Partition& log) {
  log.Settle();
  EXPECT_TRUE(log.host->Upload());
  log.HoldCleanup();
  return log.Describe().tier.cut_floor;
}

bool CanTier(Partition& log) { return log.can.tiers_logs && log.host->Upload(); }

LOG_STORE_CHECK(AMirrorsLogIsUploadedOnlyAsFarAsThisLeadershipIsAllowed) {
  if (!CanTier(log)) return;
  log.Append({{.at = 0}, {.at = 1}});
  EXPECT_EQ(Upload(log), Offset(0)) << "with no limit given";
  AllowUploads(log, Offset(1));
  EXPECT_LE(Upload(log), Offset(1)) << "with a limit inside the segment";
  AllowUploads(log, Offset(2));
  EXPECT_EQ(Upload(log), Offset(2));

  int64_t end = 2;
  for (const auto change :
       {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    AllowUploads(log, kNoUploadLimit);
    EXPECT_EQ(Upload(log), Offset(end));
    (*log.host.*change)();
    log.Append({Data{.at = end}});
    EXPECT_EQ(Upload(log), Offset(end)) << "in a new leadership";
    ++end;
  }
}

LOG_STORE_CHECK(ALowerLimitReplacesAHigherOneAndAStopLiftsNone) {
  if (!CanTier(log)) return;
  AllowUploads(log, kNoUploadLimit);
  AllowUploads(log, Offset(0));
  log.Append({{.at = 0}, {.at = 1}});
  log.SetWritable(true);
  EXPECT_EQ(Upload(log), Offset(0));
}

LOG_STORE_CHECK(UploadedBatchesCanBeReadAndTrimmedButNotCut) {
  if (!CanTier(log)) return;
  log.Append({{.at = 0}, {.at = 1}});
  AllowUploads(log, Offset(2));
  EXPECT_EQ(Upload(log), Offset(2));
  log.Append({Data{.at = 2}});
  const LogDescription described = log.Describe();
  EXPECT_TRUE(described.tiered_storage);
  EXPECT_EQ(described.start, Offset(0));
  EXPECT_EQ(described.tier.local_start, Offset(2));

  const Listing all = log.List({{.at = 0}, {.at = 1}, {.at = 2}});
  EXPECT_EQ(log.Contents(), all);
  EXPECT_TRUE(Fails(log.TryCut(Offset(3), Offset(1), std::nullopt), IsUnsupported));
  EXPECT_EQ(log.Contents(), all);
  log.CutIfAble(2);
  EXPECT_EQ(log.Trim(1), Offset(1));
  EXPECT_EQ(log.List(log.Read(Offset(0), 1)), Listing{all[1]});
}

}  // namespace
}  // namespace kmirror::testkit::internal::log_store_checks
