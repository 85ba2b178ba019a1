// What the contract suite cannot see: the files, recovery, a failing disk, and the calls of
// clients.
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <filesystem>
#include <iterator>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "gtest/gtest.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "tests/adapters/disk/store_under_test.h"

namespace kmirror::disk {
namespace {

using enum absl::StatusCode;
using absl::StrContains;
using wire::ControlType;

std::string Join(const std::vector<std::string>& batches, int from = 0, int to = -1) {
  return absl::StrJoin(batches.begin() + from, to < 0 ? batches.end() : batches.begin() + to, "");
}

std::string Transactional(int64_t base, int64_t producer) {
  return DataBatch({.base = base, .producer = producer, .sequence = 0, .transactional = true});
}

class LogTest : public DiskTest {
 protected:
  std::string File(const std::string& name) {
    return files->Contents().at("/data/orders-0/" + name);
  }
  std::string Hex(const std::string& name) { return absl::BytesToHexString(File(name)); }

  std::vector<int64_t> SegmentBases() {
    std::vector<int64_t> bases;
    for (const auto& [path, bytes] : files->Contents()) {
      if (path.starts_with("/data/orders-0/") && path.ends_with(".log")) {
        bases.push_back(std::stoll(path.substr(path.rfind('/') + 1)));
      }
    }
    return bases;
  }
};

TEST_F(LogTest, WritesKafkasFiles) {
  const std::string batches = Transactional(0, 7) + DataBatch({.base = 1, .epoch = 3}) +
                              Marker(ControlType::kAbort, 2, 7, 3);
  Must(Append(batches));
  Must(store->Close());
  EXPECT_EQ(File("00000000000000000000.log"), batches);
  EXPECT_EQ(Hex("00000000000000000000.index"), "0000000200000092");
  EXPECT_EQ(Hex("00000000000000000000.timeindex"), "00000000000003f200000001");
  EXPECT_EQ(Hex("00000000000000000000.txnindex"),
            "00000000000000000007000000000000000000000000000000020000000000000003");
  EXPECT_EQ(Hex("00000000000000000003.snapshot").substr(12),
            "000000010000000000000007000000000000000000000000000000000000"
            "000000000000000000000000ffffffffffffffff");
  EXPECT_EQ(File("leader-epoch-checkpoint"), "0\n2\n0 0\n3 1\n");
  EXPECT_EQ(File("partition.metadata"), "version: 0\ntopic_id: " + kId.ToString());
}

TEST_F(LogTest, RollsWhenASegmentIsFullOrItsOffsetsWouldOverflow) {
  std::string all = Join(Fill(6));
  const int64_t last_that_fits = 10 + int64_t{0x7fffffff};
  for (const int64_t base : {last_that_fits, last_that_fits + 1, int64_t{1} << 40}) {
    all += DataBatch({.base = base});
    Must(Append(DataBatch({.base = base})));
  }
  EXPECT_EQ(SegmentBases(), (std::vector<int64_t>{0, 10, last_that_fits + 1, int64_t{1} << 40}));
  Crash(Loss::kNothing);
  Must(Open());
  EXPECT_EQ(ReadAll(), all);
}

TEST_F(LogTest, RefusesAnAppendWholeIfAnyOfItIsWrong) {
  const std::string first = Join(Fill(1));
  const std::string next = DataBatch({.base = 2});
  EXPECT_TRUE(Fails(Append(next + next), kInvalidArgument, "below the end"));
  EXPECT_TRUE(Fails(Append(next + next.substr(0, 70)), kDataLoss, "cut short"));
  for (const size_t field :
       {wire::layout::kOffsetAt, wire::layout::kLengthAt, wire::layout::kMagicAt,
        wire::layout::kLastOffsetDeltaAt, wire::layout::kRecordCountAt}) {
    std::string bad = DataBatch({.base = 3});
    bad[field] = '\xff';
    EXPECT_TRUE(Fails(Append(next + bad), kDataLoss, "corrupt")) << field;
  }
  EXPECT_EQ(File("00000000000000000000.log"), first);
  EXPECT_EQ(Append(next), absl::OkStatus());
}

TEST_F(LogTest, KeepsItsStartWhenTheFirstBatchBeginsBelowIt) {
  Must(Restart(Offset(12)));
  Must(Append(DataBatch({.base = 10, .count = 5, .epoch = 4})));
  Crash(Loss::kNothing);
  Must(Open());
  const LogDescription log = Must(Describe());
  EXPECT_EQ((OffsetRange{log.start, log.end}), (OffsetRange{Offset(12), Offset(15)}));
  EXPECT_EQ(FindOffset(0).offset, Offset(12));
  Must(Cut(Offset(12), Offset(12)));
  EXPECT_EQ(ReadAll(), "");
  EXPECT_EQ(Must(Describe()).epochs.last_epoch(), kNoEpoch);
  EXPECT_FALSE(Must(Describe()).never_held_batch);
}

TEST_F(LogTest, KeepsAnEndThatLiesInAGap) {
  Must(Append(DataBatch({.base = 0}) + DataBatch({.base = 9})));
  Must(Cut(Offset(5), std::nullopt));
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_EQ(end(), Offset(5));
}

TEST_F(LogTest, TrimmingDeletesSegmentsButKeepsTheLastEpoch) {
  Fill(11, 4);
  Must(Trim(Offset(11)));
  EXPECT_EQ(SegmentBases(), (std::vector<int64_t>{10, 20}));
  Must(Trim(Offset(99)));
  Crash(Loss::kNothing);
  Must(Open());
  EXPECT_EQ(Must(Describe()).start, Offset(22));
  EXPECT_EQ(Must(Describe()).epochs.last_epoch(), LeaderEpoch(4));
}

TEST_F(LogTest, TheLastEpochOfATrimmedLogSurvivesALossOfPower) {
  const auto check = [this](Offset start) {
    for (int round = 0; round < 2; ++round) {
      Crash(Loss::kEverything);
      Must(Open());
      EXPECT_EQ(Must(Describe()).epochs.entries(),
                (std::vector<epoch::EpochStart>{{LeaderEpoch(4), start}}));
    }
  };
  Fill(2, 4);
  Must(Trim(end()));
  check(Offset(4));
  // Leaves only a segment without batches.
  Must(Append(DataBatch({.base = 9, .epoch = 5})));
  Must(Cut(Offset(7), std::nullopt));
  Must(Trim(Offset(7)));
  ASSERT_EQ(SegmentBases(), std::vector<int64_t>{7});
  check(Offset(7));
}

TEST_F(LogTest, AnOfflinePartitionNeitherSpoilsACleanCloseNorIsTrustedAfterIt) {
  Must(Append(Transactional(0, 7) + Marker(ControlType::kAbort, 1, 7)));
  Must(Open());
  Crash(Loss::kNothing);
  // Recovery has emptied the indexes when this stops it.
  FailCalls("Remove", "orders-0", absl::UnavailableError("busy"));
  Must(Open());
  ASSERT_TRUE(StrContains(TakeNews(), "orders-0 is offline"));
  EXPECT_EQ(store->Close(), absl::OkStatus());
  FailCalls("SyncVolume", "", absl::UnavailableError("only after a crash"));
  Must(Open());
  EXPECT_EQ(Must(Consume({.offset = Offset(0), .read_committed = true})).aborted.size(), 1);
}

TEST_F(LogTest, ASearchByTimeStopsAtABatchThatCannotBeDecoded) {
  Fill(1);
  const wire::BatchHeader header = Must(wire::ParseBatchHeader(DataBatch({.base = 2, .count = 3})));
  Must(Append(wire::layout::AssembleBatch(header, "these are no records")));
  EXPECT_EQ(FindOffset(1035).offset, Offset(2));
}

TEST_F(LogTest, AShortReadDoesNotKeepALargeBuffer) {
  options.segment_bytes = 1 << 20;
  Must(Open());
  const std::string first = DataBatch({.value = std::string(1000, 'v')});
  Must(Append(first + DataBatch({.base = 1, .value = std::string(500'000, 'v')})));
  const absl::Cord read = Must(Consume({.offset = Offset(0), .max_bytes = 400'000})).batches;
  EXPECT_EQ(read.size(), first.size());
  EXPECT_LT(read.EstimatedMemoryUsage(), 10'000);
}

TEST_F(LogTest, ACutToTheStartLeavesNoProducerToComeBack) {
  Must(Append(Transactional(0, 7)));
  Fill(6);
  const Offset second_base(SegmentBases().at(1));
  Must(Trim(second_base));
  Must(Cut(second_base, std::nullopt));
  Fill(1);
  Crash(Loss::kNothing);
  Must(Open());
  EXPECT_TRUE(OpenTransactions().empty());
}

TEST_F(LogTest, SetsATornTailAsideAndSaysSo) {
  const std::vector<std::string> batches = Fill(3);
  Crash(Loss::kNothing);
  Damage(kFirstSegment, batches[0].size() + 70, "x");
  Must(Open());
  EXPECT_EQ(ReadAll(), batches[0]);
  EXPECT_EQ(File("00000000000000000002.0.torn").size(), Join(batches, 1).size());
  EXPECT_TRUE(StrContains(TakeNews(), "wrong CRC; the log now ends at offset 2"));
}

TEST_F(LogTest, ACleanCloseSparesTheNextStartFromRewritingAnything) {
  const std::string all = Join(Fill(7));
  Must(Append(Transactional(14, 7)));
  store.reset();
  FailCalls("Create", "orders-0", absl::UnavailableError("not needed"));
  Must(Open());
  EXPECT_EQ(ReadAll(), all + Transactional(14, 7));
  EXPECT_EQ(OpenTransactions().size(), 1);
}

TEST_F(LogTest, RebuildsEveryDerivedFileThatIsMissing) {
  Must(Append(Transactional(0, 7) + Marker(ControlType::kAbort, 1, 7) + Transactional(2, 8)));
  Fill(12, 2);
  const std::string all = ReadAll();
  const LogDescription log = Must(Describe());
  const std::shared_ptr<MemoryFileSystem> whole = files->AfterCrash(Loss::kNothing);
  for (const auto& [path, bytes] : whole->Contents()) {
    if (!StrContains(path, "orders") || path.ends_with(".log") || path.ends_with("data")) continue;
    SCOPED_TRACE(path);
    file_system = whole->AfterCrash(Loss::kNothing);
    Must(file_system->Remove(path));
    Must(Open());
    EXPECT_EQ(ReadAll(), all);
    EXPECT_EQ(Must(Describe()).epochs, log.epochs);
    EXPECT_EQ(OpenTransactions().size(), 1);
    EXPECT_EQ(Must(Consume({.offset = Offset(0), .read_committed = true})).aborted.size(), 1);
  }
}

TEST_F(LogTest, NeverCutsAtDamageInASealedSegment) {
  Fill(12);
  Must(Ensure({"healthy", {}, 1}));
  store.reset();
  Damage(kFirstSegment, 70, "x");
  Must(files->Remove("/data/orders-0/00000000000000000000.index"));
  const std::string damaged = File("00000000000000000000.log");
  Must(Open());
  EXPECT_TRUE(Fails(Describe().status(), kDataLoss, kFirstSegment));
  EXPECT_EQ(ErrorCodeOf(Consume({.offset = Offset(0)}).status()), ErrorCode::kKafkaStorageError);
  EXPECT_EQ(Consume({.target = {{"healthy", 0}}, .offset = Offset(0)}).status(), absl::OkStatus());
  EXPECT_TRUE(StrContains(TakeNews(), "orders-0 is offline"));
  EXPECT_EQ(File("00000000000000000000.log"), damaged);
  EXPECT_EQ(SegmentBases().size(), 3);
}

TEST_F(LogTest, ACutThatFindsDamageBelowItLeavesNoHole) {
  const std::vector<std::string> batches = Fill(12);
  Damage(kFirstSegment, batches[0].size() + 70, "x");
  EXPECT_TRUE(Fails(Cut(Offset(8), Offset(8)), kDeadlineExceeded, "damaged below the cut"));
  EXPECT_EQ(end(), Offset(2));
  EXPECT_EQ(File("00000000000000000002.0.torn").size(), Join(batches, 1, 4).size());
}

TEST_F(LogTest, RefusesEachFileOfANewerFormatAndLeavesIt) {
  Must(Restart(Offset(1)));
  Fill(1);
  store.reset();
  const struct {
    std::string name;
    uint64_t position;
    std::string bytes;
  } cases[] = {{"partition.metadata", 9, "9"},
               {"log-start-offset", 9, "9"},
               {"leader-epoch-checkpoint", 0, "9"},
               {"00000000000000000003.snapshot", 1, "\x09"},
               {"00000000000000000001.txnindex", 1, "\x09"},
               {"00000000000000000001.log", 16, "\x09"}};
  const std::shared_ptr<MemoryFileSystem> closed = files;
  for (const auto& [name, position, bytes] : cases) {
    for (const bool crashed : {false, true}) {
      file_system = files = closed->AfterCrash(Loss::kNothing);
      if (crashed) Must(files->Remove("/data/.kmirror_cleanshutdown"));
      Damage("/data/orders-0/" + name, position, bytes);
      const std::string newer = File(name);
      Must(Open());
      EXPECT_TRUE(Fails(Describe().status(), kUnimplemented, name + " has format version 9"));
      store.reset();
      EXPECT_EQ(File(name), newer);
    }
  }
}

TEST_F(LogTest, ADamagedStartDeletesNothing) {
  const std::string all = Join(Fill(12));
  Must(Trim(Offset(1)));
  store.reset();
  const std::string path = "/data/orders-0/log-start-offset";
  ASSERT_TRUE(File("log-start-offset").starts_with("version: 1\noffset: 1\ncrc32c: "));
  Damage(path, 19, "9");
  Must(Open());
  EXPECT_TRUE(Fails(Describe().status(), kDataLoss, path + " is corrupt: its CRC is wrong"));
  store.reset();
  Must(files->Remove(path));
  Must(Open());
  EXPECT_EQ(ReadAll(), all);
}

TEST_F(LogTest, DoesNotBelieveAnIndexOrAnEpochThatTheBatchesContradict) {
  Fill(7, 3);
  store.reset();
  ASSERT_EQ(Hex("00000000000000000000.index").substr(0, 8), "00000005");
  Damage("/data/orders-0/00000000000000000000.index", 3, "\x01");
  Must(Open());
  EXPECT_TRUE(StrContains(Consume({.offset = Offset(2)}).status().message(), "index"));
  store.reset();
  Damage("/data/orders-0/leader-epoch-checkpoint", 4, "2");
  Must(Open());
  EXPECT_EQ(Must(Describe()).epochs.EpochAt(Offset(0)), LeaderEpoch(3));
}

TEST_F(LogTest, ATailWithAnUnreadableManifestIsListedBesideTheOthers) {
  std::vector<std::string> cut;
  for (int i = 0; i < 3; ++i) {
    cut.push_back(Join(Fill(1 + i)));
    Must(Cut(Offset(0), Offset(0)));
  }
  const std::vector<PreservedTail> sound = Tails();
  Damage(sound[0].location + "/manifest", 55, "7");
  Damage(sound[1].location + "/manifest", 9, "2");
  const std::vector<PreservedTail> tails = Tails();
  ASSERT_EQ(tails.size(), 3);
  EXPECT_EQ(tails[0].cut, kNoOffset);
  EXPECT_EQ(tails[0].bytes, cut[0].size());
  EXPECT_EQ(tails[1].location, sound[1].location);
  EXPECT_EQ(ReadTail(tails[2].id), cut[2]);
  const auto read = [this](const PreservedTail& tail) {
    const ReadTailRequest request = {kOrders, tail.id, 0, 100};
    return Await<absl::Cord>(logs(), &LogStore::ReadPreservedTail, request).status();
  };
  EXPECT_TRUE(Fails(read(tails[0]), kDataLoss, "manifest is corrupt"));
  EXPECT_TRUE(Fails(read(tails[1]), kUnimplemented, "manifest has format version 2"));
  EXPECT_TRUE(Fails(Purge(tails[1].id), kUnimplemented, "manifest has format version 2"));
  Must(Purge(tails[0].id));
  EXPECT_EQ(Tails(), (std::vector{tails[1], tails[2]}));
}

// An append skips the middle of each writer's batches, and recovery does not.
TEST_F(LogTest, ALongAppendLeavesTheSameFilesAsReadingEveryBatch) {
  options.segment_bytes = 1 << 20;
  const BatchShape intruders[] = {{.producer = 7},
                                  {.producer = 8},
                                  {.producer = 7, .transactional = true},
                                  {.epoch = 1, .producer = 7}};
  for (const BatchShape& intruder : intruders) {
    Must(Open());
    Must(DeleteTopic("orders"));
    Must(Ensure({"orders", kId, 1}));
    std::string batches;
    for (int i = 0; i < 90; ++i) {
      BatchShape shape = i == 15 ? intruder : BatchShape{.producer = i < 30 ? 7 : 20 + i % 4};
      shape.base = shape.sequence = i;
      batches += DataBatch(shape);
    }
    Must(Append(batches));
    EXPECT_EQ(Must(Produce(DataBatch({.producer = 7, .sequence = 25}))).base_offset, Offset(25));
    EXPECT_EQ(Must(Produce(DataBatch({.producer = 21, .sequence = 73}))).base_offset, Offset(73));
    StoreUnderTest replayed(files->AfterCrash(Loss::kNothing));
    replayed.options = options;
    Must(replayed.Open());
    Must(replayed.store->Close());
    Must(store->Close());
    const auto expected = static_cast<MemoryFileSystem&>(*replayed.file_system).Contents();
    for (const auto& [path, bytes] : files->Contents()) {
      EXPECT_TRUE(!StrContains(path, "orders-0") || bytes == expected.at(path)) << path;
    }
  }
}

TEST_F(LogTest, ALongAppendForgetsTheProducersThatWroteLongestAgo) {
  options.segment_bytes = 64 << 20;
  Must(Open());
  constexpr int64_t kLimit = txn::kProducersMax;
  std::string batches;
  int64_t next = 0;
  const auto write = [&](int64_t producer, int32_t sequence) {
    batches += DataBatch({.base = next++, .producer = producer, .sequence = sequence});
  };
  for (int64_t producer = 0; producer < kLimit - 1; ++producer) write(producer, 0);
  // Neither its first batch nor one of its last, and yet what saves it at the limit.
  write(0, 1);
  write(kLimit - 1, 0);
  write(kLimit, 0);
  for (int32_t sequence = 2; sequence < 10; ++sequence) write(0, sequence);
  // In one piece, as a fetch brings them.
  const AppendRequest request = {leadership(), end(), absl::Cord(std::move(batches))};
  Must(Await<AppendResult>(logs(), &LogStore::Append, request));

  const auto retry = [&](int64_t producer) {
    return Must(Produce(DataBatch({.producer = producer, .sequence = 0}))).base_offset;
  };
  EXPECT_EQ(retry(kLimit / 2 + 1), Offset(kLimit / 2 + 1));
  EXPECT_EQ(retry(kLimit / 2), Offset(next));
}

TEST_F(LogTest, ADiskThatTurnsReadOnlyStillServesReads) {
  const std::string all = Join(Fill(2));
  files->SetHook([](const auto&, const auto&) { return absl::UnavailableError("Read-only"); });
  EXPECT_TRUE(Fails(Append(DataBatch({.base = 4})), kUnavailable, "Read-only"));
  EXPECT_TRUE(Fails(Trim(Offset(1)), kUnavailable, "Read-only"));
  EXPECT_EQ(ReadAll(), all);
}

TEST_F(LogTest, ACloseOnAFullDiskStillSyncsTheBatches) {
  const std::string all = Join(Fill(2));
  FailCalls("Write", "", absl::UnavailableError("the disk is full"));
  EXPECT_TRUE(Fails(store->Close(), kUnavailable, "full"));
  Crash(Loss::kEverything);
  Must(Open());
  EXPECT_EQ(ReadAll(), all);
}

TEST_F(LogTest, AFullDiskChangesNothingAndPasses) {
  const std::string first = Join(Fill(1));
  const std::string next = DataBatch({.base = 2}) + DataBatch({.base = 3}) + DataBatch({.base = 4});
  FailCalls("Write", "", absl::UnavailableError("the disk is full"));
  EXPECT_TRUE(Fails(Append(next), kUnavailable, "full"));
  EXPECT_EQ(ErrorCodeOf(Produce(DataBatch({})).status()), ErrorCode::kKafkaStorageError);
  EXPECT_TRUE(Fails(Cut(Offset(0), Offset(0)), kUnavailable, "full"));
  EXPECT_TRUE(Fails(Trim(Offset(1)), kUnavailable, "full"));
  EXPECT_TRUE(Fails(Restart(Offset(9)), kUnavailable, "full"));
  EXPECT_EQ(File("00000000000000000000.log"), first);
  EXPECT_EQ(ReadAll(), first);
  files->SetHook(nullptr);
  Must(Append(next));
  EXPECT_EQ(ReadAll(), first + next);
}

// Whichever call fails, the answer is true: retriable only if nothing changed.
TEST_F(LogTest, TellsTheTruthWhicheverWriteFails) {
  const std::string old_batches = Join(Fill(8));
  std::string next;
  for (int64_t base = 16; base < 30; ++base) next += DataBatch({.base = base});
  const std::shared_ptr<MemoryFileSystem> base = files->AfterCrash(Loss::kNothing);
  for (const bool cut : {false, true}) {
    bool failed = true;
    for (int n = 0; failed; ++n) {
      file_system = files = base->AfterCrash(Loss::kNothing);
      Must(Open());
      int calls = 0;
      files->SetHook([&](const std::string& call, const std::string&) {
        return call != "Sync" && calls++ == n ? absl::UnavailableError("no") : absl::OkStatus();
      });
      const absl::Status status = cut ? Cut(Offset(4), Offset(4)) : Append(next);
      files->SetHook(nullptr);
      failed = calls > n;
      const std::string found = ReadAll();
      ASSERT_TRUE((old_batches + next).starts_with(found)) << n;
      if (status.ok()) {
        ASSERT_EQ(end(), Offset(cut ? 4 : 30)) << n;
      } else if (!IsOutcomeUnknown(status)) {
        ASSERT_EQ(found, old_batches) << n << status;
      }
      if (found.size() < old_batches.size()) {
        ASSERT_TRUE(old_batches.ends_with(ReadTail(Tails().at(0).id))) << n;
      }
    }
  }
}

TEST_F(LogTest, NeverVouchesForALogWhoseSyncHasFailed) {
  Fill(1);
  FailCalls("Sync", ".log", absl::DataLossError("cannot sync"));
  EXPECT_TRUE(Fails(Sync(), kDataLoss, "cannot sync"));
  files->SetHook(nullptr);
  EXPECT_TRUE(Fails(Sync(), kDataLoss, "cannot sync"));
  EXPECT_FALSE(store->Close().ok());
}

TEST_F(LogTest, PreservesEachCutApartAndLinksWholeSegments) {
  const std::vector<std::string> first = Fill(15);
  std::atomic<int> links = 0;
  files->SetHook([&](const std::string& call, const std::string&) {
    links += call == "Link" ? 1 : 0;
    return absl::OkStatus();
  });
  Must(Cut(Offset(6), Offset(2)));
  files->SetHook(nullptr);
  EXPECT_EQ(links, 2);
  const std::vector<std::string> second = Fill(9, 1);
  FailCalls("Link", "", absl::UnavailableError("no links here"));
  Must(Cut(Offset(6), Offset(6)));
  EXPECT_TRUE(Fails(Cut(Offset(3), std::nullopt), kInvalidArgument, "inside a batch"));
  Must(DeleteTopic("orders"));

  const std::vector<PreservedTail> tails = Tails();
  ASSERT_EQ(tails.size(), 2);
  EXPECT_EQ(tails[0].offsets, (OffsetRange{Offset(2), Offset(30)}));
  EXPECT_EQ(tails[0].cut, Offset(6));
  EXPECT_EQ(tails[0].topic_id, kId);
  EXPECT_EQ(tails[0].bytes, Join(first, 1).size());
  EXPECT_EQ(ReadTail(tails[0].id), Join(first, 1));
  EXPECT_EQ(ReadTail(tails[1].id), Join(second));
  Must(Purge(tails[0].id));
  EXPECT_EQ(Tails(), std::vector{tails[1]});
  EXPECT_EQ(Purge(tails[0].id).code(), kNotFound);
}

TEST_F(LogTest, SetsAsideWholeBatchesAndLinksOnlySegmentsThatAreFull) {
  const std::vector<std::string> batches = Fill(18);
  Must(Trim(Offset(3)));
  std::atomic<int> links = 0;
  files->SetHook([&](const std::string& call, const std::string&) {
    links += call == "Link" ? 1 : 0;
    return absl::OkStatus();
  });
  Must(Preserve({Offset(3), Offset(25)}));
  EXPECT_EQ(links.exchange(0), 1);
  Must(Preserve({Offset(10), Offset(36)}));
  EXPECT_EQ(links, 2);
  files->SetHook(nullptr);
  EXPECT_TRUE(Fails(Preserve({Offset(4), Offset(37)}), kInvalidArgument, "the log ends at 36"));
  Must(Preserve({Offset(0), Offset(3)}));
  EXPECT_EQ(ReadAll(), Join(batches, 1));

  Must(Cut(Offset(14), std::nullopt));
  Fill(4, 1);
  const std::vector<PreservedTail> tails = Tails();
  ASSERT_EQ(tails.size(), 2);
  EXPECT_EQ(tails[0].offsets, (OffsetRange{Offset(3), Offset(25)}));
  EXPECT_EQ(tails[0].cut, Offset(25));
  EXPECT_EQ(ReadTail(tails[0].id), Join(batches, 1, 13));
  EXPECT_EQ(ReadTail(tails[1].id), Join(batches, 5));
}

TEST_F(LogTest, AFullDiskSetsNothingAsideAndKeepsNoPartOfIt) {
  Fill(8);
  const auto before = files->Contents();
  FailCalls("Write", "preserved", absl::UnavailableError("the disk is full"));
  EXPECT_TRUE(Fails(Preserve({Offset(0), Offset(16)}), kUnavailable, "the disk is full"));
  EXPECT_EQ(files->Contents(), before);
}

TEST_F(LogTest, ALogThatIsCopiedAgainFromBelowItsStartHasOnlyWhatTheNewBatchesGive) {
  std::vector<std::string> batches = {Transactional(0, 7)};
  Must(Append(batches[0]));
  for (const int32_t epoch : {0, 3}) std::ranges::copy(Fill(7, epoch), std::back_inserter(batches));
  const LogDescription whole = Must(Describe());
  Must(Append(Transactional(29, 8)));
  Must(Trim(Offset(18)));

  Must(Preserve({Offset(18), Offset(30)}));
  Must(Cut(Offset(18), std::nullopt));
  Must(Restart(Offset(0)));
  Must(Append(Join(batches)));
  Must(Sync());
  for (const Loss loss : {Loss::kNothing, Loss::kEverything}) {
    EXPECT_EQ(ReadAll(), Join(batches));
    EXPECT_EQ(Must(Describe()).start, Offset(0));
    EXPECT_EQ(Must(Describe()).epochs, whole.epochs);
    ASSERT_EQ(OpenTransactions().size(), 1);
    EXPECT_EQ(OpenTransactions()[0].producer_id, ProducerId(7));
    EXPECT_EQ(ReadTail(Tails().at(0).id), Join(batches, 9) + Transactional(29, 8));
    Crash(loss);
    Must(Open());
  }
  EXPECT_EQ(ReadAll(), Join(batches));
}

TEST_F(LogTest, StampsAProducersBatchAndDropsItsRetry) {
  Must(Bump({{leadership(), LeaderEpoch(5)}}).front());
  TakeNews();
  const auto batch = [](int32_t sequence) {
    return DataBatch({.count = 2, .producer = 7, .sequence = sequence});
  };
  EXPECT_EQ(Must(Produce(batch(0))).base_offset, Offset(0));
  EXPECT_EQ(Must(Produce(batch(2))).base_offset, Offset(2));
  EXPECT_EQ(Must(Produce(batch(0))).base_offset, Offset(0));
  EXPECT_EQ(ErrorCodeOf(Produce(batch(9)).status()), ErrorCode::kOutOfOrderSequenceNumber);
  EXPECT_EQ(TakeNews(), "change orders-0\nchange orders-0\n");
  Must(Open());
  EXPECT_EQ(Must(Produce(batch(2))).base_offset, Offset(2));
  const auto stored = wire::ScanHeaders(absl::Cord(ReadAll()), wire::CrcCheck::kVerify);
  ASSERT_EQ(stored.size(), 2);
  EXPECT_EQ(stored[1].leader_epoch, LeaderEpoch(5));

  Must(Append(Marker(ControlType::kMirrorPidReset, 4, -1, 6)));
  Crash(Loss::kNothing);
  Must(Open());
  EXPECT_EQ(Must(Produce(batch(2))).base_offset, Offset(5));
}

TEST_F(LogTest, RefusesABatchThatNoClientMayWrite) {
  const std::string good = DataBatch({});
  std::string corrupt = good;
  corrupt.back() ^= 1;
  const std::string hollow = Must(wire::EncodeBatch({.last_offset = Offset(1'000'000)}));
  for (const std::string& batch : {std::string(), good.substr(0, 65), corrupt}) {
    EXPECT_EQ(ErrorCodeOf(Produce(batch).status()), ErrorCode::kCorruptMessage);
  }
  for (const std::string& batch :
       {good + good, hollow, Transactional(0, 7), DataBatch({.producer = 7}),
        Marker(ControlType::kMirrorPidReset, 0, -1)}) {
    EXPECT_EQ(ErrorCodeOf(Produce(batch).status()), ErrorCode::kInvalidRecord);
  }
  EXPECT_EQ(end(), Offset(0));
}

TEST_F(LogTest, OpensAMirrorTopicForOneLeadershipOnly) {
  const auto produce = [this] { return ErrorCodeOf(Produce(DataBatch({})).status()); };
  Must(Change({.version = state::CatalogVersion(1),
               .mirrors = {{.name = "m"}},
               .topics = {{.name = "orders", .mirror = "m", .id = kId}}}));
  EXPECT_EQ(produce(), ErrorCode::kReadOnlyTopic);
  Must(SetWritable(true));
  EXPECT_EQ(produce(), ErrorCode::kNone);
  Must(Bump({{leadership(), LeaderEpoch(1)}}).front());
  EXPECT_EQ(produce(), ErrorCode::kReadOnlyTopic);
  Must(SetWritable(true));
  Must(Open());
  EXPECT_EQ(produce(), ErrorCode::kReadOnlyTopic);
  Must(Change({.version = state::CatalogVersion(2), .removed_mirrors = {"m"}}));
  EXPECT_EQ(produce(), ErrorCode::kNone);
}

TEST_F(LogTest, ClosesAStoppedTopicAsSoonAsItIsStarted) {
  state::TopicRecord topic{.name = "orders", .mirror = "m", .id = kId};
  topic.desired = state::DesiredState::kStopped;
  Must(Change({state::CatalogVersion(1), {{.name = "m"}}, {topic}}));
  Must(SetWritable(true));
  EXPECT_TRUE(Produce(DataBatch({})).ok());
  topic.desired = state::DesiredState::kMirroring;
  Must(Change({.version = state::CatalogVersion(2), .topics = {topic}}));
  EXPECT_EQ(ErrorCodeOf(Produce(DataBatch({})).status()), ErrorCode::kReadOnlyTopic);
}

TEST_F(LogTest, ServesWholeBatchesWithinTheLimit) {
  const std::vector<std::string> batches = Fill(3);
  const size_t size = batches[0].size();
  const auto read = [this](size_t max_bytes, bool at_least_one) {
    return std::string(
        Must(Consume(
                 {.offset = Offset(1), .max_bytes = max_bytes, .at_least_one_batch = at_least_one}))
            .batches);
  };
  EXPECT_EQ(read(3 * size - 1, false), Join(batches, 0, 2));
  EXPECT_EQ(read(size - 1, false), "");
  EXPECT_EQ(read(0, true), batches[0]);
}

TEST_F(LogTest, StopsAReadCommittedConsumerAtTheOpenTransaction) {
  Must(Append(Transactional(0, 7)));
  Fill(10);
  Must(Append(Marker(ControlType::kAbort, 21, 7) + Transactional(22, 8) + DataBatch({.base = 23})));
  ConsumeRequest request = {.offset = Offset(0), .max_bytes = 4096, .read_committed = true};
  const ConsumeResult first = Must(Consume(request));
  EXPECT_EQ(first.last_stable_offset, Offset(22));
  EXPECT_EQ(first.high_watermark, Offset(24));
  EXPECT_EQ(
      first.aborted,
      (std::vector<txn::AbortedTransaction>{{ProducerId(7), Offset(0), Offset(21), Offset(22)}}));
  request.offset = Offset(21);
  EXPECT_EQ(std::string(Must(Consume(request)).batches), Marker(ControlType::kAbort, 21, 7));
  request.offset = Offset(22);
  EXPECT_TRUE(Must(Consume(request)).batches.empty());
  EXPECT_EQ(FindOffset(kLatestTimestamp, true).offset, Offset(22));
  EXPECT_EQ(FindOffset(1230, true).offset, kNoOffset);
}

TEST_F(LogTest, ChecksAReadersPositionAsKafkaDoes) {
  Must(Bump({{leadership(), LeaderEpoch(9)}}).front());
  Fill(2, 1);
  Fill(2, 3);
  Must(Trim(Offset(1)));
  const auto diverging = [this](int64_t offset, int32_t epoch) {
    return Must(Consume({.offset = Offset(offset), .last_fetched_epoch = LeaderEpoch(epoch)}))
        .diverging;
  };
  EXPECT_EQ(diverging(4, 1), std::nullopt);
  EXPECT_EQ(diverging(5, 1), (EpochEnd{LeaderEpoch(1), Offset(4)}));
  EXPECT_EQ(diverging(3, 2), (EpochEnd{LeaderEpoch(1), Offset(4)}));
  EXPECT_EQ(diverging(9, 5), (EpochEnd{LeaderEpoch(3), Offset(8)}));
  EXPECT_EQ(diverging(8, 9), std::nullopt);
  const std::pair<ConsumeRequest, ErrorCode> refusals[] = {
      {{.offset = Offset(0)}, ErrorCode::kOffsetOutOfRange},
      {{.offset = Offset(9)}, ErrorCode::kOffsetOutOfRange},
      {{.offset = Offset(2), .last_fetched_epoch = LeaderEpoch(10)}, ErrorCode::kOffsetOutOfRange},
      {{.target = {kOrders, kId, LeaderEpoch(8)}}, ErrorCode::kFencedLeaderEpoch},
      {{.target = {kOrders, kId, LeaderEpoch(10)}}, ErrorCode::kUnknownLeaderEpoch},
      {{.target = {kOrders, TopicId::FromRandomBits(3, 4)}}, ErrorCode::kUnknownTopicId},
      {{.target = {{"orders", -1}}}, ErrorCode::kUnknownTopicOrPartition}};
  for (const auto& [request, code] : refusals) {
    EXPECT_EQ(ErrorCodeOf(Consume(request).status()), code);
  }
}

TEST_F(LogTest, FindsEveryOffsetAndTimestampThroughIndexesOnDisk) {
  options.segment_bytes = 100'000;
  options.index_interval_bytes = 0;
  Must(Open());
  std::string batches;
  for (int64_t base = 0; base < 5000; base += 2) batches += DataBatch({.base = base, .count = 2});
  Must(Append(batches));
  for (int round = 0; round < 2; ++round, Must(Open())) {
    for (int64_t offset = 0; offset < 5000; offset += 37) {
      ASSERT_EQ(FindOffset(1000 + 10 * offset - 5).offset, Offset(offset));
      ASSERT_EQ(std::string(Must(Consume({.offset = Offset(offset)})).batches),
                DataBatch({.base = offset / 2 * 2, .count = 2}));
    }
    EXPECT_EQ(FindOffset(1000 + 10 * 5000).offset, kNoOffset);
  }
}

class PosixTest : public testing::Test, public StoreUnderTest {
 protected:
  PosixTest() : StoreUnderTest(NewPosixFileSystem(8)) {
    options.directory =
        testing::TempDir() + "/" + testing::UnitTest::GetInstance()->current_test_info()->name();
    std::filesystem::remove_all(options.directory);
    Must(Open());
    Must(Ensure({"orders", kId, 1}));
  }

  static ptrdiff_t OpenFileCount() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  }
};

TEST_F(PosixTest, KeepsFewFilesOpenForManyPartitions) {
  const ptrdiff_t before = OpenFileCount();
  Must(Ensure({"wide", {}, 16}));
  for (int32_t i = 0; i < 32; ++i) {
    const ProduceRequest request = {{{"wide", i % 16}}, absl::Cord(DataBatch({}))};
    EXPECT_EQ(Must(Await<ProduceResult>(logs(), &PartitionLogs::Produce, request)).base_offset,
              Offset(i / 16));
  }
  EXPECT_LE(OpenFileCount(), before + 8);
}

TEST_F(PosixTest, WritesAnyNumberOfFragmentsAndPreservesThem) {
  const std::string batch = DataBatch({.value = std::string(2'000'000, 'v')});
  absl::Cord fragments;
  for (size_t at = 0; at < batch.size(); at += 1000) {
    fragments.Append(absl::MakeCordFromExternal(absl::string_view(batch).substr(at, 1000), [] {}));
  }
  Must(Await<AppendResult>(logs(), &LogStore::Append,
                           AppendRequest{leadership(), Offset(0), fragments}));
  Must(Cut(Offset(0), Offset(0)));
  Must(Append(DataBatch({})));
  Must(Open());
  EXPECT_EQ(ReadAll(), DataBatch({}));
  EXPECT_TRUE(ReadTail(Tails().at(0).id) == batch);
}

TEST_F(PosixTest, UndoesAWriteThatTheSystemCutShort) {
  rlimit old_limit = {};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &old_limit), 0);
  const rlimit limit = {200, old_limit.rlim_max};
  const std::string batches = DataBatch({}) + DataBatch({.base = 1, .count = 20});
  const auto old_handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &limit), 0);
  const absl::Status status = Append(batches);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &old_limit), 0);
  std::signal(SIGXFSZ, old_handler);
  EXPECT_TRUE(Fails(status, kUnavailable, "orders-0/00000000000000000000.log: File too large"));
  Must(Open());
  EXPECT_EQ(ReadAll(), "");
}

TEST_F(PosixTest, LocksTheDirectoryAndKeepsItPrivate) {
  EXPECT_TRUE(Fails(DiskStore::Open(options).status(), kFailedPrecondition, "in use"));
  Must(Change({.version = state::CatalogVersion(1), .mirrors = {{.name = "m"}}}));
  using std::filesystem::perms;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(options.directory)) {
    EXPECT_EQ(entry.status().permissions() & ~perms::owner_all, perms::none) << entry.path();
  }
  Must(store->Close());
  EXPECT_EQ(DiskStore::Open(options).status(), absl::OkStatus());
  options.directory += "/kmirror.metadata";
  EXPECT_TRUE(Fails(Open(), kUnavailable, "Not a directory"));
}

}  // namespace
}  // namespace kmirror::disk
