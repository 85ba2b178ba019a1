#include "kmirror/testkit/contracts/log_store_contract.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::testkit {
namespace {

using internal::Answer;
using internal::Fails;
using internal::Must;
using internal::Succeeds;

using Brokers = std::vector<BrokerId>;
using Transactions = std::vector<txn::OpenTransaction>;
// One line for each batch, so that a difference is readable.
using Listing = std::vector<std::string>;

// No batch of the suite has a higher epoch, and the leadership's is above it.
constexpr LeaderEpoch kBatchEpochMax(4);
constexpr int64_t kTimestampMs = 1'700'000'000'000;
constexpr size_t kEverything = size_t{64} << 20;
constexpr int64_t kProducer = 7;

struct Data {
  int64_t at = 0;
  int count = 1;
  int32_t epoch = 0;
  std::string value = "value";
  int64_t producer = -1;
  int16_t producer_epoch = 0;
  int32_t sequence = 0;
  bool transactional = false;
  std::optional<std::string> key;
};

absl::Cord Encode(const Data& data) {
  wire::Batch batch{.base_offset = Offset(data.at), .leader_epoch = LeaderEpoch(data.epoch)};
  if (data.producer >= 0) {
    batch.transactional = data.transactional;
    batch.producer_id = ProducerId(data.producer);
    batch.producer_epoch = data.producer_epoch;
    batch.base_sequence = data.sequence;
  }
  batch.records.assign(data.count,
                       {.timestamp_ms = kTimestampMs, .key = data.key, .value = data.value});
  return absl::Cord(Must(wire::EncodeBatch(batch)));
}

absl::Cord Batches(const std::vector<Data>& batches) {
  absl::Cord bytes;
  for (const Data& data : batches) bytes.Append(Encode(data));
  return bytes;
}

absl::Cord Control(wire::ControlType type, int64_t at, int64_t producer = -1) {
  return absl::Cord(wire::EncodeControlBatch({.type = type,
                                              .offset = Offset(at),
                                              .leader_epoch = LeaderEpoch(0),
                                              .timestamp_ms = kTimestampMs,
                                              .producer_id = ProducerId(producer),
                                              .producer_epoch = 0,
                                              .coordinator_epoch = 9}));
}

std::string BigEndian(uint64_t value, int bytes) {
  std::string out;
  while (bytes-- > 0) out.push_back(static_cast<char>(value >> (8 * bytes)));
  return out;
}

// A message of format v1, with no key.
absl::Cord LegacyMessage(int64_t at) {
  const std::string body = BigEndian(1, 1) + BigEndian(0, 1) + BigEndian(kTimestampMs, 8) +
                           BigEndian(~uint64_t{0}, 4) + BigEndian(3, 4) + "old";
  const uint32_t crc = wire::LegacyCrc32(body);
  return absl::Cord(BigEndian(at, 8) + BigEndian(body.size() + 4, 4) + BigEndian(crc, 4) + body);
}

// Offsets 0-1 and 2-4 in epoch 0, and 5 in epoch 2.
const std::vector<Data>& ThreeBatches() {
  static const std::vector<Data> batches = {
      {.at = 0, .count = 2}, {.at = 2, .count = 3}, {.at = 5, .epoch = 2}};
  return batches;
}

// Key "a" at offsets 0 and 2, and "b" at 1 and 3.
const std::vector<Data>& TwoKeysTwice() {
  static const std::vector<Data> batches = {
      {.at = 0, .key = "a"}, {.at = 1, .key = "b"}, {.at = 2, .key = "a"}, {.at = 3, .key = "b"}};
  return batches;
}

}  // namespace

// The partition under test. Its calls wait for their answers.
class LogStoreContract::Partition : public internal::Caller {
 public:
  explicit Partition(std::unique_ptr<LogStoreHarness> harness)
      : Caller(harness.get()), host(std::move(harness)), can(host->capabilities()) {}

  LogDescription Describe() {
    const Leadership now = host->leadership();
    return Must(Call<LogDescription>([&](auto done) { store().Describe(now, std::move(done)); }));
  }

  absl::Cord Read(Offset offset, size_t max_bytes) {
    const ReadRequest request{host->leadership(), offset, max_bytes};
    return Must(Call<absl::Cord>([&](auto done) { store().Read(request, std::move(done)); }));
  }

  Answer<AppendResult> StartAppend(int64_t expected_end, const absl::Cord& batches) {
    const AppendRequest request{host->leadership(), Offset(expected_end), batches};
    return Start<AppendResult>([&](auto done) { store().Append(request, std::move(done)); });
  }

  Result<AppendResult> TryAppend(Offset expected_end, const absl::Cord& batches) {
    const AppendRequest request{host->leadership(), expected_end, batches};
    return Call<AppendResult>([&](auto done) { store().Append(request, std::move(done)); });
  }

  AppendResult Append(const absl::Cord& batches) { return Must(TryAppend(end(), batches)); }
  AppendResult Append(const std::vector<Data>& batches) { return Append(Batches(batches)); }

  // Appends a kind of batch that a host may lack. Where it does, checks the refusal instead.
  bool AppendIfAble(bool able, const absl::Cord& batches) {
    const Listing before = Contents();
    const Result<AppendResult> result = TryAppend(end(), batches);
    if (able) {
      EXPECT_TRUE(Succeeds(result));
    } else {
      EXPECT_TRUE(Fails(result, IsUnsupported)) << "Capabilities says that the host lacks this";
      EXPECT_EQ(Contents(), before);
    }
    return able;
  }

  template <typename Request>
  absl::Status Rewrite(const Request& request, void (LogStore::*method)(Request, Callback<void>)) {
    absl::Status status =
        Call<void>([&](auto done) { (store().*method)(request, std::move(done)); });
    if (status.ok() && !can.keeps_epochs && request.offset < request.expected_end) {
      EXPECT_TRUE(Eventually([&] { return host->leadership().epoch > request.leadership.epoch; }))
          << "a host with its own epochs begins a new leadership once its log's end has dropped";
    }
    return status;
  }

  absl::Status TryCut(Offset expected_end, Offset offset, std::optional<Offset> preserve_from) {
    const CutRequest request{host->leadership(), expected_end, offset, preserve_from};
    return Rewrite(request, &LogStore::Cut);
  }

  // As AppendIfAble().
  bool CutIfAble(int64_t offset, std::optional<Offset> preserve_from = std::nullopt) {
    const bool able = can.cuts_tails && (can.preserves_tails || !preserve_from);
    const Listing before = Contents();
    const absl::Status status = TryCut(end(), Offset(offset), preserve_from);
    if (able) {
      EXPECT_TRUE(Succeeds(status));
    } else {
      EXPECT_TRUE(Fails(status, IsUnsupported)) << "Capabilities says that the host lacks this";
      EXPECT_EQ(Contents(), before);
    }
    return able;
  }

  absl::Status Restart(Offset expected_end, int64_t offset) {
    const RestartRequest request{host->leadership(), expected_end, Offset(offset)};
    return Rewrite(request, &LogStore::Restart);
  }

  Offset Trim(int64_t offset) {
    const TrimRequest request{host->leadership(), Offset(offset)};
    return Must(Call<Offset>([&](auto done) { store().Trim(request, std::move(done)); }));
  }

  // No capability declares it. A host that lacks it must say so, and keep no tail.
  bool PreserveIfAble(int64_t begin, int64_t end) {
    const PreserveRequest request{host->leadership(), {Offset(begin), Offset(end)}};
    const Listing before = Contents();
    const OffsetRange range_before = range();
    const size_t tails_before = ListTails(store()).size();
    const absl::Status status =
        Call<void>([&](auto done) { store().Preserve(request, std::move(done)); });
    EXPECT_EQ(Contents(), before);
    EXPECT_EQ(range(), range_before);
    const bool able = can.preserves_tails && !IsUnsupported(status);
    EXPECT_TRUE(able ? Succeeds(status) : Fails(status, IsUnsupported));
    EXPECT_EQ(ListTails(store()).size(), tails_before + (able ? 1 : 0));
    return able;
  }

  // These three leave a host alone that does not declare Capabilities::holds_cleanup.

  void AllowCompaction(int64_t end) {
    if (!can.holds_cleanup) return;
    const AllowCompactionRequest request{host->leadership(), Offset(end)};
    EXPECT_TRUE(Succeeds(
        Call<void>([&](auto done) { store().AllowCompaction(request, std::move(done)); })));
    // The followers need not have heard yet.
    host->Run(absl::Milliseconds(100));
  }

  std::optional<CleanupExtent> HoldCleanup() {
    if (!can.holds_cleanup) return std::nullopt;
    const Leadership now = host->leadership();
    return Must(Call<CleanupExtent>([&](auto done) { store().HoldCleanup(now, std::move(done)); }));
  }

  void Clean() {
    if (can.holds_cleanup) host->Clean();
  }

  Answer<Brokers> StartAwaiting(ReplicaSet replicas, absl::Duration timeout) {
    const AwaitReplicasRequest request{host->leadership(), replicas, timeout};
    return Start<Brokers>([&](auto done) { store().AwaitReplicas(request, std::move(done)); });
  }

  Brokers Awaited(ReplicaSet replicas) {
    Brokers awaited = Must(Await(StartAwaiting(replicas, absl::Seconds(1))));
    std::ranges::sort(awaited);
    return awaited;
  }

  bool Replicated(ReplicaSet replicas = ReplicaSet::kAllAssigned) {
    return Must(Await(StartAwaiting(replicas, host->patience() * 0.9))).empty();
  }

  // Waits until every replica holds the log, and all of it is committed.
  void Settle() {
    EXPECT_TRUE(Replicated());
    EXPECT_TRUE(Eventually([&] { return Describe().committed_end == end(); }));
  }

  Transactions OpenTransactions() {
    const Leadership now = host->leadership();
    Transactions open = Must(
        Call<Transactions>([&](auto done) { store().ListOpenTransactions(now, std::move(done)); }));
    std::ranges::sort(open, {}, &txn::OpenTransaction::first_offset);
    return open;
  }

  void SetWritable(bool writable) {
    const SetWritableRequest request{host->leadership(), writable};
    EXPECT_TRUE(
        Succeeds(Call<void>([&](auto done) { store().SetWritable(request, std::move(done)); })));
  }

  absl::Status ResetProducers() {
    const Leadership now = host->leadership();
    return Call<void>([&](auto done) { store().ResetProducers(now, std::move(done)); });
  }

  // Whether a client's batch reaches the log, rather than being refused or taken for a duplicate.
  bool Stores(const Data& data) {
    const Offset before = end();
    const bool acknowledged = host->Produce(Encode(data)).ok();
    const bool stored = end() > before;
    EXPECT_TRUE(acknowledged || !stored) << "a refused write is in the log";
    return stored;
  }

  template <typename Request, typename Answered>
  void ExpectCallFenced(const char* name, LogStore& log,
                        void (LogStore::*method)(Request, absl::AnyInvocable<void(Answered) &&>),
                        Request request) {
    const absl::Status status = Call<void>([&](Callback<void> done) {
      (log.*method)(request, [done = std::move(done)](Answered result) mutable {
        std::move(done)(internal::StatusOf(result));
      });
    });
    EXPECT_TRUE(Fails(status, IsFenced)) << name;
  }

  // Every call that the host supports, with `leadership`, must be refused and change nothing.
  void ExpectFenced(LogStore& log, const Leadership& leadership) {
    const Listing before = Contents();
    const LogDescription described = Describe();
    const Offset end = described.end;
    ExpectCallFenced("Describe", log, &LogStore::Describe, leadership);
    ExpectCallFenced("Read", log, &LogStore::Read, {leadership, Offset(0), kEverything});
    ExpectCallFenced("ListOpenTransactions", log, &LogStore::ListOpenTransactions, leadership);
    ExpectCallFenced("AwaitReplicas", log, &LogStore::AwaitReplicas,
                     {leadership, {}, absl::Seconds(1)});
    ExpectCallFenced("SetWritable", log, &LogStore::SetWritable, {leadership, true});
    ExpectCallFenced("Trim", log, &LogStore::Trim, {leadership, Offset(2)});
    ExpectCallFenced("Append", log, &LogStore::Append,
                     {leadership, end, Encode({.at = end.value(), .epoch = 2})});
    ExpectCallFenced("Restart", log, &LogStore::Restart, {leadership, end, end + 10});
    if (can.cuts_tails) ExpectCallFenced("Cut", log, &LogStore::Cut, {leadership, end, Offset(2)});
    if (!resets_by_batch())
      ExpectCallFenced("ResetProducers", log, &LogStore::ResetProducers, leadership);
    if (can.holds_cleanup) {
      ExpectCallFenced("AllowCompaction", log, &LogStore::AllowCompaction, {leadership, end});
      ExpectCallFenced("HoldCleanup", log, &LogStore::HoldCleanup, leadership);
    }
    const PreserveRequest preserve{leadership, {described.start, end}};
    const absl::Status preserved =
        Call<void>([&](auto done) { log.Preserve(preserve, std::move(done)); });
    EXPECT_TRUE(IsUnsupported(preserved) || Fails(preserved, IsFenced))
        << "Preserve: " << preserved;
    EXPECT_TRUE(ListTails(log).empty());
    EXPECT_EQ(Contents(), before);
    EXPECT_EQ(Describe().start, described.start);
    EXPECT_FALSE(Stores({})) << "a fenced call opened the write gate";
  }

  // A host that stamps its own epochs on batches is not held to the ones that they came with.
  Listing List(const absl::Cord& bytes) const {
    Listing lines;
    wire::BatchScanner scanner(bytes, wire::CrcCheck::kVerify);
    while (const wire::BatchHeader* batch = scanner.Next()) {
      lines.push_back(absl::StrCat(batch->base_offset.value(), "-", batch->last_offset.value(),
                                   " crc ", batch->crc));
      if (can.keeps_epochs) absl::StrAppend(&lines.back(), " epoch ", batch->leader_epoch.value());
    }
    EXPECT_EQ(scanner.scanned_bytes(), bytes.size()) << "not whole batches: " << scanner.status();
    return lines;
  }
  Listing List(const std::vector<Data>& batches) const { return List(Batches(batches)); }

  Listing Contents() {
    absl::Cord all;
    for (Offset next(0);;) {
      const absl::Cord read = Read(next, kEverything);
      const auto headers = wire::ScanHeaders(read, wire::CrcCheck::kSkip);
      all.Append(read);
      if (headers.empty() || headers.back().next_offset() <= next) return List(all);
      next = headers.back().next_offset();
    }
  }

  // Of this partition, on the broker of `holder`, oldest first.
  std::vector<PreservedTail> ListTails(LogStore& holder) {
    if (!can.preserves_tails) return {};
    auto tails = Must(Call<std::vector<PreservedTail>>(
        [&](auto done) { holder.ListPreservedTails(std::move(done)); }));
    const TopicPartition partition = host->leadership().partition;
    std::erase_if(tails, [&](const PreservedTail& tail) { return tail.partition != partition; });
    std::ranges::sort(tails, {}, &PreservedTail::id);
    return tails;
  }

  Result<absl::Cord> TryReadTail(LogStore& holder, const ReadTailRequest& request) {
    return Call<absl::Cord>([&](auto done) { holder.ReadPreservedTail(request, std::move(done)); });
  }

  // In reads that are smaller than a batch.
  absl::Cord ReadTail(LogStore& holder, const PreservedTail& tail) {
    constexpr size_t kReadBytes = 50;
    for (absl::Cord all;;) {
      const absl::Cord read =
          Must(TryReadTail(holder, {tail.partition, tail.id, all.size(), kReadBytes}));
      EXPECT_LE(read.size(), kReadBytes);
      all.Append(read);
      if (read.empty() || all.size() > tail.bytes) {
        EXPECT_EQ(all.size(), tail.bytes);
        return all;
      }
    }
  }

  absl::Status Purge(const PreservedTail& tail) {
    return Call<void>(
        [&](auto done) { store().PurgePreservedTail(tail.partition, tail.id, std::move(done)); });
  }

  std::vector<Listing> PreservedTails() {
    std::vector<Listing> tails;
    for (const PreservedTail& tail : ListTails(store())) {
      tails.push_back(List(ReadTail(store(), tail)));
    }
    return tails;
  }

  // On a host that keeps no epochs, the engine does not look at the history.
  void ExpectEpochs(const std::vector<std::pair<int32_t, int64_t>>& expected) {
    if (!can.keeps_epochs) return;
    const LogDescription described = Describe();
    std::vector<std::pair<int32_t, int64_t>> actual;
    for (const epoch::EpochStart& entry : described.epochs.entries()) {
      actual.emplace_back(entry.epoch.value(), entry.start.value());
    }
    EXPECT_EQ(actual, expected) << "epochs and their first offsets";
  }

  OffsetRange range() {
    const LogDescription described = Describe();
    return {described.start, described.end};
  }
  Offset end() { return Describe().end; }
  // MIRROR_PID_RESET is a control batch.
  bool resets_by_batch() const { return can.pid_reset && can.transactional_batches; }
  LogStore& store() const { return host->store(); }

  const std::unique_ptr<LogStoreHarness> host;
  const Capabilities can;
};

LogStoreContract::LogStoreContract() : log_(std::make_unique<Partition>(GetParam().make())) {}
LogStoreContract::~LogStoreContract() = default;

void LogStoreContract::SetUp() {
  ASSERT_TRUE(log_->can.keeps_offsets) << "no mirror starts on a host that cannot keep offsets";
  while (log_->host->leadership().epoch <= kBatchEpochMax) {
    const LeaderEpoch before = log_->host->leadership().epoch;
    log_->host->Reelect();
    ASSERT_GT(log_->host->leadership().epoch, before);
  }
}

namespace {

OffsetRange Range(int64_t begin, int64_t end) { return {Offset(begin), Offset(end)}; }

// Describing and reading.

TEST_P(LogStoreContract, ANewLogIsEmpty) {
  EXPECT_EQ(log_->range(), Range(0, 0));
  EXPECT_EQ(log_->Describe().committed_end, Offset(0));
  EXPECT_TRUE(log_->Read(Offset(0), kEverything).empty());
  EXPECT_TRUE(log_->OpenTransactions().empty());
  log_->ExpectEpochs({});
}

TEST_P(LogStoreContract, TheHistoryHoldsTheBatchesEpochsAndNotTheLeaders) {
  log_->Append(ThreeBatches());
  log_->ExpectEpochs({{0, 0}, {2, 5}});
  log_->host->Reelect();
  log_->ExpectEpochs({{0, 0}, {2, 5}});
  log_->Append({{.at = 6, .epoch = 3}});
  log_->ExpectEpochs({{0, 0}, {2, 5}, {3, 6}});
}

TEST_P(LogStoreContract, NeverVouchesForALogThatHasHeldABatch) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_FALSE(log_->Describe().never_held_batch);
  log_->CutIfAble(0);
  EXPECT_FALSE(log_->Describe().never_held_batch);
  log_->host->Crash();
  EXPECT_FALSE(log_->Describe().never_held_batch);
}

TEST_P(LogStoreContract, AReadBeginsAtTheBatchThatHoldsTheOffset) {
  log_->Append(ThreeBatches());
  for (const Data& batch : ThreeBatches()) {
    for (int i = 0; i < batch.count; ++i) {
      const Listing read = log_->List(log_->Read(Offset(batch.at + i), kEverything));
      ASSERT_FALSE(read.empty());
      EXPECT_EQ(read.front(), log_->List({batch}).front());
    }
  }
  EXPECT_TRUE(log_->Read(Offset(6), kEverything).empty());
}

TEST_P(LogStoreContract, AReadKeepsToItsLimitButBringsOneBatch) {
  log_->Append(ThreeBatches());
  const Listing first = log_->List({ThreeBatches()[0]});
  EXPECT_EQ(log_->List(log_->Read(Offset(0), 1)), first);
  EXPECT_EQ(log_->List(log_->Read(Offset(0), Encode(ThreeBatches()[0]).size() + 30)), first);
}

// Appending.

TEST_P(LogStoreContract, StoresBatchesUnchangedAtTheirOffsets) {
  const AppendResult result = log_->Append(ThreeBatches());
  EXPECT_EQ(result.end, Offset(6));
  EXPECT_LE(result.committed_end, result.end);
  EXPECT_EQ(log_->range(), Range(0, 6));
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
}

TEST_P(LogStoreContract, StoresBatchesThatComeInFragments) {
  const std::vector<Data> batches = {{.at = 0, .value = std::string(3000, 'a')},
                                     {.at = 1, .value = std::string(3000, 'b')}};
  const auto flat = std::make_shared<const std::string>(Batches(batches));
  absl::Cord fragments;
  // The first split is inside a header. Shorter fragments would be copied together.
  for (size_t at = 0, size = 20; at < flat->size(); at += size, size = 613) {
    fragments.Append(
        absl::MakeCordFromExternal(absl::string_view(*flat).substr(at, size), [flat] {}));
  }
  log_->Append(fragments);
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, StoresCompressedAndCompactedBatchesUnchanged) {
  const wire::Record second{.offset = Offset(1), .timestamp_ms = kTimestampMs, .key = "k"};
  absl::Cord batches(Must(wire::EncodeBatch({.last_offset = Offset(4),
                                             .leader_epoch = LeaderEpoch(0),
                                             .compression = wire::Compression::kZstd,
                                             .records = {second}})));
  batches.Append(Must(wire::EncodeBatch(
      {.base_offset = Offset(5), .last_offset = Offset(8), .leader_epoch = LeaderEpoch(0)})));
  EXPECT_EQ(log_->Append(batches).end, Offset(9));
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, KeepsGapsBetweenBatches) {
  log_->Append({{.at = 0}});
  const Data far{.at = int64_t{1} << 33, .count = 2};
  if (!log_->AppendIfAble(log_->can.offset_gaps, Batches({{.at = 10}, far}))) return;
  EXPECT_EQ(log_->Contents(), log_->List({{.at = 0}, {.at = 10}, far}));
  EXPECT_EQ(log_->List(log_->Read(Offset(11), 1)), log_->List({far}));
  EXPECT_EQ(log_->end(), Offset(far.at + 2));
}

TEST_P(LogStoreContract, StoresLegacyMessages) {
  if (!log_->AppendIfAble(log_->can.legacy_batches, LegacyMessage(0))) return;
  EXPECT_EQ(log_->Read(Offset(0), kEverything), LegacyMessage(0));
  log_->Append({{.at = 1, .epoch = 2}});
  log_->ExpectEpochs({{2, 1}});
}

TEST_P(LogStoreContract, StoresABatchWithoutAnEpochOutsideTheHistory) {
  if (!log_->AppendIfAble(log_->can.epochless_batches, Encode({.epoch = -1}))) return;
  log_->Append({{.at = 1, .epoch = 2}});
  EXPECT_EQ(log_->Contents(), log_->List({{.epoch = -1}, {.at = 1, .epoch = 2}}));
  log_->ExpectEpochs({{2, 1}});
}

TEST_P(LogStoreContract, AnAppendChecksNeitherSequenceNorProducerEpoch) {
  const std::vector<Data> batches = {
      {.at = 0, .producer = kProducer, .producer_epoch = 3, .sequence = 50},
      {.at = 1, .producer = kProducer, .producer_epoch = 3, .sequence = 50},
      {.at = 2, .producer = kProducer, .producer_epoch = 3, .sequence = 9},
      {.at = 3, .producer = kProducer, .producer_epoch = 1}};
  for (const Data& batch : batches) log_->Append({batch});
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, AnEmptyLogTakesABatchThatBeginsBelowItsEnd) {
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(0), 12)));
  const Data batch{.at = 10, .count = 5};
  log_->Append({batch});
  log_->Settle();
  EXPECT_EQ(log_->Trim(12), Offset(12));
  EXPECT_EQ(log_->range(), Range(12, 15));
  EXPECT_EQ(log_->Contents(), log_->List({batch}));
}

// Order and fences.

TEST_P(LogStoreContract, CallsInFlightTakeEffectInOrder) {
  std::vector<Data> batches;
  std::vector<Answer<AppendResult>> appends;
  for (int64_t at = 0; at < 20; ++at) {
    // A large append is followed by a small one, which might overtake it.
    batches.push_back({.at = at, .value = std::string(at % 2 == 0 ? 100'000 : 1, 'x')});
    appends.push_back(log_->StartAppend(at, Encode(batches.back())));
  }
  EXPECT_EQ(log_->end(), Offset(20));
  Offset end(0);
  for (const auto& append : appends) EXPECT_EQ(Must(log_->Await(append)).end, end = end + 1);
  EXPECT_EQ(log_->Contents(), log_->List(batches));
}

TEST_P(LogStoreContract, AnAppendBehindARefusedOneIsRefusedToo) {
  log_->Append({{.at = 0}});
  const auto first = log_->StartAppend(2, Encode({.at = 2}));
  const auto second = log_->StartAppend(3, Encode({.at = 3}));
  EXPECT_TRUE(Fails(log_->Await(first), IsConflict));
  EXPECT_TRUE(Fails(log_->Await(second), IsConflict));
  EXPECT_EQ(log_->end(), Offset(1));
}

TEST_P(LogStoreContract, AnUnexpectedEndIsAConflict) {
  log_->Append(ThreeBatches());
  for (const Offset wrong : {Offset(5), Offset(7)}) {
    EXPECT_TRUE(
        Fails(log_->TryAppend(wrong, Encode({.at = wrong.value(), .epoch = 2})), IsConflict));
    EXPECT_TRUE(Fails(log_->Restart(wrong, 100), IsConflict));
    if (log_->can.cuts_tails) {
      EXPECT_TRUE(Fails(log_->TryCut(wrong, Offset(2), std::nullopt), IsConflict));
    }
  }
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
}

TEST_P(LogStoreContract, FencesAnEarlierLeadership) {
  log_->Append(ThreeBatches());
  log_->Settle();
  const Leadership earlier = log_->host->leadership();
  log_->host->Reelect();
  log_->ExpectFenced(log_->store(), earlier);
}

TEST_P(LogStoreContract, FencesALeaderThatWasReplaced) {
  log_->Append(ThreeBatches());
  log_->Settle();
  LogStore& replaced = log_->store();
  const Leadership earlier = log_->host->leadership();
  log_->host->FailOver();
  log_->ExpectFenced(replaced, earlier);
}

TEST_P(LogStoreContract, FencesALeadershipThatItNeverGave) {
  log_->Append(ThreeBatches());
  log_->Settle();
  const Leadership now = log_->host->leadership();
  const TopicPartition other{now.partition.topic, now.partition.partition + 1000};
  log_->ExpectFenced(log_->store(), {now.partition, now.topic_id, now.epoch + 1});
  log_->ExpectFenced(log_->store(), {now.partition, TopicId::FromRandomBits(12, 79), now.epoch});
  log_->ExpectFenced(log_->store(), {other, now.topic_id, now.epoch});
}

// Cutting, restarting and trimming.

TEST_P(LogStoreContract, ACutDropsTheTailAndItsEpochs) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->CutIfAble(2)) return;
  EXPECT_EQ(log_->range(), Range(0, 2));
  EXPECT_LE(log_->Describe().committed_end, Offset(2));
  EXPECT_TRUE(log_->PreservedTails().empty()) << "preserving was waived";
  log_->Append({{.at = 2, .epoch = 1}});
  EXPECT_EQ(log_->Contents(), log_->List({ThreeBatches()[0], {.at = 2, .epoch = 1}}));
  log_->ExpectEpochs({{0, 0}, {1, 2}});
}

TEST_P(LogStoreContract, ACutAtAStartInsideABatchEmptiesTheLog) {
  log_->Append(ThreeBatches());
  log_->Settle();
  log_->Trim(3);
  if (!log_->CutIfAble(3)) return;
  EXPECT_EQ(log_->range(), Range(3, 3));
  EXPECT_EQ(log_->Contents(), Listing{});
  log_->host->Crash();
  EXPECT_EQ(log_->range(), Range(3, 3));
}

TEST_P(LogStoreContract, ACutForgetsTheProducersOfTheTail) {
  const Data kept{.at = 0, .producer = kProducer, .sequence = 0};
  const Data cut{.at = 1, .producer = kProducer, .sequence = 1};
  log_->Append({kept, cut});
  if (!log_->CutIfAble(1)) return;
  log_->SetWritable(true);
  EXPECT_FALSE(log_->Stores(kept)) << "a duplicate of a batch below the cut";
  EXPECT_TRUE(log_->Stores(cut)) << "taken for a duplicate of a batch that was cut";
}

TEST_P(LogStoreContract, ACutLeavesTransactionsAsTheyStoodAtTheNewEnd) {
  absl::Cord batches = Encode({.at = 0, .producer = kProducer, .transactional = true});
  batches.Append(Control(wire::ControlType::kCommit, 1, kProducer));
  batches.Append(Encode({.at = 2, .producer = kProducer + 1, .transactional = true}));
  if (!log_->AppendIfAble(log_->can.transactional_batches, batches)) return;
  if (!log_->CutIfAble(1)) return;
  const Transactions open = log_->OpenTransactions();
  ASSERT_EQ(open.size(), 1);
  EXPECT_EQ(open[0].producer_id, ProducerId(kProducer));
  EXPECT_EQ(open[0].first_offset, Offset(0));
}

TEST_P(LogStoreContract, ACutAndItsPreservedCopySurviveACrash) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->CutIfAble(5, Offset(2))) return;
  log_->host->Crash();
  EXPECT_EQ(log_->Contents(), log_->List({ThreeBatches()[0], ThreeBatches()[1]}));
  log_->ExpectEpochs({{0, 0}});
  EXPECT_EQ(log_->PreservedTails(),
            std::vector<Listing>{log_->List({ThreeBatches()[1], ThreeBatches()[2]})});
}

TEST_P(LogStoreContract, APreservedCopyReplacesNoEarlierOne) {
  std::vector<Listing> tails;
  for (const char* value : {"first", "other"}) {
    log_->Append({{.value = value}});
    if (!log_->CutIfAble(0, Offset(0))) return;
    tails.push_back(log_->List({{.value = value}}));
  }
  EXPECT_EQ(log_->PreservedTails(), tails);
}

TEST_P(LogStoreContract, ATailIsDescribedAndReadByItsBrokerAfterTheLeadershipHasMoved) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->CutIfAble(5, Offset(2))) return;
  log_->Settle();
  LogStore& holder = log_->host->store();
  log_->host->FailOver();

  const std::vector<PreservedTail> tails = log_->ListTails(holder);
  ASSERT_EQ(tails.size(), 1);
  EXPECT_GE(tails[0].id, 0);
  EXPECT_EQ(tails[0].topic_id, log_->host->leadership().topic_id);
  EXPECT_EQ(tails[0].offsets, (OffsetRange{Offset(2), Offset(6)}));
  EXPECT_EQ(tails[0].cut, Offset(5));
  EXPECT_NE(tails[0].location, "");
  EXPECT_EQ(log_->List(log_->ReadTail(holder, tails[0])),
            log_->List({ThreeBatches()[1], ThreeBatches()[2]}));
}

TEST_P(LogStoreContract, APurgeDropsOneTailForGood) {
  for (const char* value : {"kept", "purged"}) {
    log_->Append({{.value = value}});
    if (!log_->CutIfAble(0, Offset(0))) return;
  }
  const std::vector<PreservedTail> tails = log_->ListTails(log_->host->store());
  ASSERT_EQ(tails.size(), 2);
  ASSERT_TRUE(Succeeds(log_->Purge(tails[1])));
  log_->host->Crash();

  EXPECT_EQ(log_->PreservedTails(), std::vector<Listing>{log_->List({{.value = "kept"}})});
  EXPECT_TRUE(Fails(log_->Purge(tails[1]), absl::IsNotFound));
  const ReadTailRequest read{tails[1].partition, tails[1].id, 0, 1};
  EXPECT_TRUE(Fails(log_->TryReadTail(log_->host->store(), read), absl::IsNotFound));
}

TEST_P(LogStoreContract, ARestartDropsEveryBatchEpochAndProducer) {
  const Data batch{.epoch = 2, .producer = kProducer};
  log_->Append({batch});
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(1), 500)));
  EXPECT_EQ(log_->range(), Range(500, 500));
  EXPECT_EQ(log_->Contents(), Listing{});
  log_->ExpectEpochs({});
  log_->SetWritable(true);
  EXPECT_TRUE(log_->Stores(batch));
}

TEST_P(LogStoreContract, ARestartSurvivesACrash) {
  log_->Append(ThreeBatches());
  log_->Settle();
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(6), 500)));
  log_->host->Crash();
  EXPECT_EQ(log_->range(), Range(500, 500));
  EXPECT_EQ(log_->Contents(), Listing{});
}

TEST_P(LogStoreContract, AnEmptyLogRestartsLower) {
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(0), 500)));
  log_->Settle();
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(500), 20)));
  log_->Append({{.at = 20}});
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->range(), Range(20, 21));
}

// As when a partition is copied again.
TEST_P(LogStoreContract, ALogThatWasCutToItsStartRestartsLowerAndTakesTheSameBatchesAgain) {
  log_->Append(ThreeBatches());
  log_->Settle();
  log_->Trim(5);
  if (!log_->CutIfAble(5)) return;
  ASSERT_TRUE(Succeeds(log_->Restart(Offset(5), 0)));
  log_->Settle();
  log_->Append(ThreeBatches());
  log_->Settle();
  for (const auto change : {&LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    (*log_->host.*change)();
    EXPECT_EQ(log_->range(), Range(0, 6));
    EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
    log_->ExpectEpochs({{0, 0}, {2, 5}});
  }
}

TEST_P(LogStoreContract, ATrimRaisesTheStartExactlyAndNeverLowersIt) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_EQ(log_->Trim(3), Offset(3));
  EXPECT_EQ(log_->Trim(1), Offset(3));
  EXPECT_EQ(log_->range(), Range(3, 6));
  EXPECT_EQ(log_->Contents(), log_->List({ThreeBatches()[1], ThreeBatches()[2]}));
}

TEST_P(LogStoreContract, ATrimThatEmptiesTheLogKeepsItsLastEpoch) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_EQ(log_->Trim(6), Offset(6));
  EXPECT_EQ(log_->Contents(), Listing{});
  log_->ExpectEpochs({{2, 6}});
}

TEST_P(LogStoreContract, ATrimStopsAtTheCommittedEnd) {
  log_->Append(ThreeBatches());
  log_->Settle();
  for (const BrokerId follower : log_->host->followers()) log_->host->SetAsleep(follower, true);
  log_->Append({{.at = 6, .epoch = 2}});
  const Offset start = log_->Trim(100);
  EXPECT_GE(start, Offset(6));
  EXPECT_LE(start, log_->Describe().committed_end);
  EXPECT_EQ(log_->range(), (OffsetRange{start, Offset(7)}));
}

// Setting aside.

TEST_P(LogStoreContract, WhatIsSetAsideIsWholeBatchesAndSurvivesACrash) {
  log_->Append(ThreeBatches());
  log_->Settle();
  log_->Trim(1);
  if (!log_->PreserveIfAble(1, 3)) return;
  log_->host->Crash();

  const std::vector<PreservedTail> tails = log_->ListTails(log_->store());
  ASSERT_EQ(tails.size(), 1);
  EXPECT_EQ(tails[0].topic_id, log_->host->leadership().topic_id);
  EXPECT_EQ(tails[0].offsets, Range(1, 3));
  EXPECT_EQ(tails[0].cut, Offset(3));
  EXPECT_EQ(log_->List(log_->ReadTail(log_->store(), tails[0])),
            log_->List({ThreeBatches()[0], ThreeBatches()[1]}));
}

TEST_P(LogStoreContract, WhatIsSetAsideStaysAsItIsWhateverBecomesOfTheLog) {
  log_->Append(ThreeBatches());
  log_->Settle();
  if (!log_->PreserveIfAble(2, 5) || !log_->PreserveIfAble(0, 6)) return;
  log_->Append({{.at = 6, .epoch = 2}});
  if (log_->CutIfAble(2)) log_->Append({{.at = 2, .value = "other"}});
  log_->Settle();
  ASSERT_TRUE(Succeeds(log_->Restart(log_->end(), 500)));
  EXPECT_EQ(log_->PreservedTails(),
            (std::vector<Listing>{log_->List({ThreeBatches()[1]}), log_->List(ThreeBatches())}));
}

// Retention and compaction.

TEST_P(LogStoreContract, NoReplicaCleansAMirrorsLogByItself) {
  log_->Append(TwoKeysTwice());
  for (const auto change :
       {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log_->Settle();
    log_->Clean();
    (*log_->host.*change)();
    EXPECT_EQ(log_->range(), Range(0, 4));
    EXPECT_EQ(log_->Contents(), log_->List(TwoKeysTwice()));
  }
}

TEST_P(LogStoreContract, CompactionKeepsToWhatIsAllowedAndAHoldTellsHowFarItCame) {
  log_->Append(TwoKeysTwice());
  log_->Settle();
  log_->AllowCompaction(3);
  log_->Clean();
  const std::optional<CleanupExtent> extent = log_->HoldCleanup();
  const Listing all = log_->List(TwoKeysTwice());
  for (const auto change : {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver}) {
    log_->Settle();
    (*log_->host.*change)();
    const Listing left = log_->Contents();
    // Only offset 0 has a successor below 3.
    for (size_t i = 1; i < all.size(); ++i) EXPECT_EQ(std::ranges::count(left, all[i]), 1) << i;
    EXPECT_TRUE(left == all || (extent && extent->compacted_end >= Offset(3)))
        << "offset 0 is gone because of offset 2, and the hold did not say so";
  }
}

TEST_P(LogStoreContract, AHoldAndANewLeadershipEachEndCompaction) {
  int64_t end = 0;
  for (const bool hold : {true, false}) {
    const std::string key = hold ? "a" : "b";
    const std::vector<Data> batches = {{.at = end, .key = key}, {.at = end + 1, .key = key}};
    log_->Append(batches);
    log_->Settle();
    log_->AllowCompaction(end += 2);
    hold ? static_cast<void>(log_->HoldCleanup()) : log_->host->Reelect();
    log_->Settle();
    // A cleaner that runs by itself may have been quicker than that.
    const Listing before = log_->Contents();
    log_->Clean();
    EXPECT_EQ(log_->Contents(), before) << (hold ? "after a hold" : "after an election");
  }
}

TEST_P(LogStoreContract, AHoldGivesTheLogsStartAndNamesTheReplicasThatDoNotAnswer) {
  log_->Append(ThreeBatches());
  log_->Settle();
  EXPECT_EQ(log_->Trim(2), Offset(2));
  const std::optional<CleanupExtent> extent = log_->HoldCleanup();
  if (!extent) return;
  EXPECT_EQ(extent->start, Offset(2));
  EXPECT_EQ(extent->awaited, Brokers{});

  Brokers asleep = log_->host->followers();
  asleep.resize(std::min<size_t>(asleep.size(), 1));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, true);
  EXPECT_EQ(log_->HoldCleanup().value_or(CleanupExtent()).awaited, asleep);
}

// Replicas.

TEST_P(LogStoreContract, AReplicatedLogSurvivesACrashAndAFailover) {
  log_->Append(ThreeBatches());
  ASSERT_TRUE(log_->Replicated(ReplicaSet::kInSync));
  log_->host->Crash();
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->Contents(), log_->List(ThreeBatches()));
  log_->ExpectEpochs({{0, 0}, {2, 5}});
}

TEST_P(LogStoreContract, OnlyTheWaitForAllReplicasNamesThoseAsleep) {
  log_->Settle();
  Brokers followers = log_->host->followers();
  std::ranges::sort(followers);
  for (const BrokerId follower : followers) log_->host->SetAsleep(follower, true);
  log_->Append(ThreeBatches());
  EXPECT_TRUE(log_->Replicated(ReplicaSet::kInSync)) << "min ISR plays no part";
  EXPECT_EQ(log_->Awaited(ReplicaSet::kAllAssigned), followers);
  for (const BrokerId follower : followers) log_->host->SetAsleep(follower, false);
  EXPECT_TRUE(log_->Replicated());
}

TEST_P(LogStoreContract, AFollowerThatSleptThroughACutDoesNotCount) {
  log_->Append({{.value = "old"}});
  log_->Settle();
  Brokers asleep = log_->host->followers();
  asleep.resize(std::min<size_t>(asleep.size(), 1));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, true);
  if (!log_->CutIfAble(0)) return;
  EXPECT_TRUE(log_->Eventually([&] { return log_->Awaited(ReplicaSet::kAllAssigned) == asleep; }));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, false);
  log_->Settle();
  // The same offset and epoch as before, so a follower that had not cut would see no difference.
  log_->Append({{.value = "new"}});
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->Contents(), log_->List({{.value = "new"}}));
}

TEST_P(LogStoreContract, AFollowerCountsOnlyOnceItHasFetchedFromThisLeadership) {
  log_->Append(ThreeBatches());
  log_->Settle();
  Brokers asleep = log_->host->followers();
  asleep.resize(std::min<size_t>(asleep.size(), 1));
  for (const BrokerId follower : asleep) log_->host->SetAsleep(follower, true);
  log_->host->Reelect();
  EXPECT_TRUE(log_->Eventually([&] { return log_->Awaited(ReplicaSet::kAllAssigned) == asleep; }));
}

TEST_P(LogStoreContract, AWaitForReplicasHoldsUpNoOtherCall) {
  const Brokers followers = log_->host->followers();
  if (!followers.empty()) log_->host->SetAsleep(followers[0], true);
  log_->Append({{.at = 0}});
  const auto wait = log_->StartAwaiting(ReplicaSet::kAllAssigned, log_->host->patience() * 2);
  EXPECT_EQ(log_->Append({{.at = 1}}).end, Offset(2));
  if (!followers.empty()) log_->host->SetAsleep(followers[0], false);
  EXPECT_EQ(Must(log_->Await(wait)), Brokers{});
}

// Producers and the write gate.

TEST_P(LogStoreContract, ListsTheTransactionsThatAreOpenAtTheEnd) {
  absl::Cord batches =
      Batches({{.at = 0, .producer = 1, .transactional = true},
               {.at = 1, .producer = 2, .transactional = true},
               {.at = 2, .producer = 3, .producer_epoch = 5, .transactional = true}});
  batches.Append(Control(wire::ControlType::kCommit, 3, 1));
  batches.Append(Control(wire::ControlType::kAbort, 4, 2));
  batches.Append(Batches({{.at = 5, .producer = 1, .sequence = 1, .transactional = true},
                          {.at = 6, .producer = 1, .sequence = 2, .transactional = true},
                          {.at = 7, .producer = 4}}));
  if (!log_->AppendIfAble(log_->can.transactional_batches, batches)) return;
  const Transactions expected = {{ProducerId(3), 5, -1, Offset(2)},
                                 {ProducerId(1), 0, 9, Offset(5)}};
  EXPECT_EQ(log_->OpenTransactions(), expected);
  log_->Settle();
  log_->host->FailOver();
  EXPECT_EQ(log_->OpenTransactions(), expected) << "on another replica";
  log_->host->Crash();
  EXPECT_EQ(log_->OpenTransactions(), expected) << "after a crash";
}

TEST_P(LogStoreContract, ClientsWriteOnlyWhileTheGateIsOpen) {
  EXPECT_FALSE(log_->host->Produce(Encode({})).ok());
  log_->SetWritable(true);
  EXPECT_TRUE(log_->Stores({}));
  log_->SetWritable(false);
  EXPECT_FALSE(log_->host->Produce(Encode({})).ok());
  EXPECT_EQ(log_->range(), Range(0, 1));
}

TEST_P(LogStoreContract, TheGateClosesWithEachNewLeadership) {
  for (const auto change :
       {&LogStoreHarness::Reelect, &LogStoreHarness::FailOver, &LogStoreHarness::Crash}) {
    log_->SetWritable(true);
    EXPECT_TRUE(log_->Stores({}));
    log_->Settle();
    (*log_->host.*change)();
    EXPECT_FALSE(log_->Stores({}));
  }
}

TEST_P(LogStoreContract, AnAppendPassesTheGateOpenOrClosed) {
  log_->SetWritable(true);
  EXPECT_EQ(log_->Append({{.at = 0}}).end, Offset(1));
  log_->SetWritable(false);
  EXPECT_EQ(log_->Append({{.at = 1}}).end, Offset(2));
}

// The leader, another replica and recovery each meet a new producer whose first batch equals a
// mirrored one.
TEST_P(LogStoreContract, AfterAResetNoNewProducerIsTakenForAMirroredOne) {
  const bool by_batch = log_->resets_by_batch();
  const int64_t first = by_batch ? kProducer : log_->host->NewProducerId().value() + 1;
  for (int64_t i = 0; i < 3; ++i) log_->Append({{.at = i, .producer = first + i}});
  if (by_batch) {
    log_->Append(Control(wire::ControlType::kMirrorPidReset, 3));
  } else {
    ASSERT_TRUE(Succeeds(log_->ResetProducers()));
  }
  const auto stores_new_producer = [&](int64_t number) {
    log_->Settle();
    log_->SetWritable(true);
    const bool stored =
        log_->Stores({.producer = by_batch ? first + number : log_->host->NewProducerId().value()});
    log_->Settle();
    return stored;
  };
  EXPECT_TRUE(stores_new_producer(0));
  log_->host->FailOver();
  EXPECT_TRUE(stores_new_producer(1)) << "on another replica";
  log_->host->Crash();
  EXPECT_TRUE(stores_new_producer(2)) << "after a crash";
}

}  // namespace
}  // namespace kmirror::testkit
