#include "kmirror/tests/release/standalone_journal.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "kmirror/internal/rollback/outlook_keeper.h"
#include "kmirror/txn/internal/rollback/layouts.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror {
namespace {

using internal::Task;

constexpr char kMirror[] = "journalled";
constexpr int64_t kNonce = 0x0102030405060708;
constexpr int64_t kNowMs = 1'800'000'000'000;

class StillExecutor final : public Executor {
 public:
  void Post(Task task) override { tasks_.push_back(std::move(task)); }
  void PostAfter(absl::Duration /*delay*/, Task task) override { Post(std::move(task)); }
  absl::Time Now() override { return absl::FromUnixMillis(kNowMs); }

  void RunAll() {
    for (; !tasks_.empty(); tasks_.pop_front()) std::move(tasks_.front())();
  }

 private:
  std::deque<Task> tasks_;
};

// Unlike a real store, it keeps a batch whose CRC is wrong. It is never trimmed.
class OneLog final : public LogStore {
 public:
  explicit OneLog(size_t batches_per_read) : batches_per_read_(batches_per_read) {}

  void Add(absl::string_view batches) {
    for (const auto& header : wire::ScanHeaders(absl::Cord(batches), wire::CrcCheck::kSkip)) {
      std::string batch(batches.substr(0, header.size));
      batches.remove_prefix(header.size);
      wire::StoreBigEndian<int64_t>(batch.data(), end_.value());
      end_ = end_ + (header.next_offset() - header.base_offset);
      batches_.emplace_back(end_, std::move(batch));
    }
  }

  absl::Cord From(Offset offset, size_t count) const {
    absl::Cord bytes;
    for (const auto& [end, batch] : batches_) {
      if (end <= offset) continue;
      if (count-- == 0) break;
      bytes.Append(batch);
    }
    return bytes;
  }

  void Describe(Leadership /*leadership*/, Callback<LogDescription> done) override {
    std::move(done)(LogDescription{.start = Offset(0), .end = end_, .committed_end = end_});
  }
  void Read(ReadRequest request, Callback<absl::Cord> done) override {
    std::move(done)(From(request.offset, batches_per_read_));
  }
  void Append(AppendRequest request, Callback<AppendResult> done) override {
    Add(request.batches.Flatten());
    std::move(done)(AppendResult{end_, end_});
  }
  void AwaitReplicas(AwaitReplicasRequest /*request*/,
                     Callback<std::vector<BrokerId>> done) override {
    std::move(done)(std::vector<BrokerId>());
  }

  void Cut(CutRequest /*request*/, Callback<void> done) override { Refuse(done); }
  void Restart(RestartRequest /*request*/, Callback<void> done) override { Refuse(done); }
  void Trim(TrimRequest /*request*/, Callback<Offset> done) override { Refuse(done); }
  void SetWritable(SetWritableRequest /*request*/, Callback<void> done) override { Refuse(done); }
  void ListOpenTransactions(Leadership /*leadership*/,
                            Callback<std::vector<txn::OpenTransaction>> done) override {
    Refuse(done);
  }

 private:
  static void Refuse(auto& done) { std::move(done)(UnsupportedError("this log only grows")); }

  const size_t batches_per_read_;
  // Each with the offset after it.
  std::vector<std::pair<Offset, std::string>> batches_;
  Offset end_{0};
};

constexpr wire::Api kOutlookListApi = {.key = -1, .name = "OutlookList", .first_flexible = 0};

struct OutlookList {
  static constexpr const wire::Api& kApi = kOutlookListApi;

  std::vector<txn::Outlook> outlooks;

  void Fields(wire::Codec& c) { c.Field(outlooks); }
};

const state::CatalogChange& TheCatalog() {
  static const state::CatalogChange catalog = {
      .mirrors = {{.name = kMirror,
                   .config = {{"bootstrap.servers", "127.0.0.1:1"}, {"groups.include", ".*"}}}},
      .topics = {{.name = "in", .mirror = kMirror}, {.name = "out", .mirror = kMirror}}};
  return catalog;
}

// Compiling its patterns would take most of a fuzzer's time.
const internal::MirrorConfig& TheConfig() {
  static const auto config = internal::MirrorConfig::Parse(TheCatalog().mirrors[0].config).value();
  return config;
}

template <typename T>
Task<> KeepResult(Task<T> task, std::optional<Result<T>>& result) {
  result = co_await task;
  co_return absl::OkStatus();
}

template <typename T>
Result<T> RunToEnd(StillExecutor& executor, Task<T> task) {
  std::optional<Result<T>> result;
  Task<> keeper = KeepResult(std::move(task), result);
  keeper.Start();
  executor.RunAll();
  return std::move(result).value();
}

void MustWrite(StillExecutor& executor, Task<> write) {
  const absl::Status written = RunToEnd(executor, std::move(write));
  if (!written.ok()) throw absl::BadStatusOrAccess(written);
}

}  // namespace

struct StandaloneJournal::Parts {
  explicit Parts(size_t batches_per_read) : log(batches_per_read) { engine.Apply(TheCatalog()); }

  std::shared_ptr<StillExecutor> executor = std::make_shared<StillExecutor>();
  OneLog log;
  internal::Context engine{{.executor = executor, .log_store = &log}, {}};
  internal::HostCalls host_calls{engine};
  internal::MemoryBudget memory{executor, 0};
  internal::MirrorContext mirror{.engine = engine,
                                 .host_calls = host_calls,
                                 .memory = memory,
                                 .name = kMirror,
                                 .source = {TheConfig()}};
  Leadership leadership{.partition = {state::kJournalTopic, 0}, .epoch = LeaderEpoch(0)};
  internal::JournalLog journal{mirror, leadership, kNonce};
};

StandaloneJournal::StandaloneJournal(absl::string_view batches, size_t batches_per_read)
    : parts_(std::make_unique<Parts>(batches_per_read)) {
  parts_->log.Add(batches);
}

StandaloneJournal::~StandaloneJournal() = default;

const internal::MirrorContext& StandaloneJournal::mirror() const { return parts_->mirror; }

std::string StandaloneJournal::batches() const {
  return std::string(parts_->log.From(Offset(0), SIZE_MAX));
}

StandaloneJournal::Contents StandaloneJournal::Load() {
  return RunToEnd(*parts_->executor, parts_->journal.Load()).value();
}

void StandaloneJournal::Store(absl::Cord snapshot, absl::Cord outlooks) {
  auto give = [outlooks = std::move(outlooks)] { return outlooks; };
  MustWrite(*parts_->executor, parts_->journal.Store(std::move(snapshot), std::move(give)));
}

void StandaloneJournal::AppendOutlooks(absl::Cord outlooks) {
  MustWrite(*parts_->executor, parts_->journal.AppendOutlooks(std::move(outlooks)));
}

StandaloneJournal::Outlooks StandaloneJournal::ReadOutlooks(const Contents& contents) {
  const Known known;
  const std::unique_ptr<internal::Follower> no_follower;
  internal::OutlookKeeper keeper(parts_->mirror, parts_->journal, known, no_follower);
  keeper.Restore(contents);
  return {keeper.All(), keeper.damaged(), keeper.Save()};
}

// A keeper gets outlooks only from a source or from an entry. What this gives, the keeper wrote.
absl::Cord StandaloneJournal::EncodeOutlooks(std::vector<txn::Outlook> outlooks) {
  const absl::Cord entry = wire::Encode(OutlookList{std::move(outlooks)}, 0).value();
  return ReadOutlooks({.outlooks = {entry}}).entry;
}

}  // namespace kmirror
