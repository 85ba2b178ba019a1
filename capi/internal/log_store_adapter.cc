#include "kmirror/capi/internal/log_store_adapter.h"

#include <utility>
#include <vector>

#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"

namespace kmirror::capi {
namespace {

std::vector<int64_t> NumbersOf(const std::vector<ProducerId>& producers) {
  std::vector<int64_t> numbers;
  numbers.reserve(producers.size());
  for (const ProducerId id : producers) numbers.push_back(id.value());
  return numbers;
}

class LogStoreAdapter final : public LogStore {
 public:
  explicit LogStoreAdapter(const kmirror_log_store& host) : host_(host) {}

  void Describe(Leadership leadership, Callback<LogDescription> done) override {
    AskAbout<LogDescription>(leadership, std::move(done), host_.describe);
  }

  void Read(ReadRequest request, Callback<absl::Cord> done) override {
    AskAbout<absl::Cord>(request.leadership, std::move(done), host_.read, request.offset.value(),
                         request.max_bytes);
  }

  void Append(AppendRequest request, Callback<AppendResult> done) override {
    // On the heap, since a short Cord holds its bytes within itself. Flatten() copies only one that
    // is in pieces, which a run of fetched batches is not.
    auto batches = std::make_unique<absl::Cord>(std::move(request.batches));
    const kmirror_slice bytes = ToC(batches->Flatten());
    auto release = [batches = std::move(batches),
                    done = std::move(done)](Result<AppendResult> result) mutable {
      batches.reset();
      std::move(done)(std::move(result));
    };
    AskAbout<AppendResult>(request.leadership, std::move(release), host_.append,
                           request.expected_end.value(), bytes);
  }

  void Cut(CutRequest request, Callback<void> done) override {
    const int64_t preserve_from = request.preserve_from.value_or(kNoOffset).value();
    if (host_.cut_keeping == nullptr) {
      return AskAbout<void>(request.leadership, std::move(done), host_.cut,
                            request.expected_end.value(), request.offset.value(), preserve_from);
    }
    const std::vector<int64_t> kept = NumbersOf(request.kept_transactions);
    AskAbout<void>(request.leadership, std::move(done), host_.cut_keeping,
                   request.expected_end.value(), request.offset.value(), preserve_from,
                   kmirror_producers{kept.data(), kept.size()});
  }

  void Restart(RestartRequest request, Callback<void> done) override {
    AskAbout<void>(request.leadership, std::move(done), host_.restart, request.expected_end.value(),
                   request.offset.value());
  }

  void Trim(TrimRequest request, Callback<Offset> done) override {
    AskAbout<Offset>(request.leadership, std::move(done), host_.trim, request.offset.value());
  }

  void AwaitReplicas(AwaitReplicasRequest request, Callback<std::vector<BrokerId>> done) override {
    AskAbout<std::vector<BrokerId>>(request.leadership, std::move(done), host_.await_replicas,
                                    request.replicas == ReplicaSet::kAllAssigned,
                                    absl::ToInt64Milliseconds(request.timeout));
  }

  void ListOpenTransactions(Leadership leadership,
                            Callback<std::vector<txn::OpenTransaction>> done) override {
    AskAbout<std::vector<txn::OpenTransaction>>(leadership, std::move(done),
                                                host_.list_open_transactions);
  }

  void SetWritable(SetWritableRequest request, Callback<void> done) override {
    AskAbout<void>(request.leadership, std::move(done), host_.set_writable, request.writable);
  }

  void ResetProducers(Leadership leadership, Callback<void> done) override {
    AskAbout<void>(leadership, std::move(done), host_.reset_producers);
  }

  void AllowCompaction(AllowCompactionRequest request, Callback<void> done) override {
    AskAbout<void>(request.leadership, std::move(done), host_.allow_compaction,
                   request.end.value());
  }

  void HoldCleanup(Leadership leadership, Callback<CleanupExtent> done) override {
    AskAbout<CleanupExtent>(leadership, std::move(done), host_.hold_cleanup);
  }

  void Preserve(PreserveRequest request, Callback<void> done) override {
    AskAbout<void>(request.leadership, std::move(done), host_.preserve,
                   request.offsets.begin.value(), request.offsets.end.value());
  }

  void AllowUploads(AllowUploadsRequest request, Callback<void> done) override {
    AskAbout<void>(request.leadership, std::move(done), host_.allow_uploads, request.end.value());
  }

  void AwaitGuard(Leadership leadership, Callback<std::vector<ProducerId>> done) override {
    AskAbout<std::vector<ProducerId>>(leadership, std::move(done), host_.await_guard);
  }

  void SetAckLimit(AckLimitRequest request, Callback<void> done) override {
    AskAbout<void>(request.leadership, std::move(done), host_.set_ack_limit, request.limit.value(),
                   request.refuses);
  }

  void AbortTransactions(std::vector<ProducerId> producers, Callback<void> done) override {
    const std::vector<int64_t> ids = NumbersOf(producers);
    Ask<void>(std::move(done), host_.abort_transactions, host_.context,
              kmirror_producers{ids.data(), ids.size()});
  }

  void ListPreservedTails(Callback<std::vector<PreservedTail>> done) override {
    Ask<std::vector<PreservedTail>>(std::move(done), host_.list_preserved_tails, host_.context);
  }

  void ReadPreservedTail(ReadTailRequest request, Callback<absl::Cord> done) override {
    const kmirror_partition partition = ToC(request.partition);
    Ask<absl::Cord>(std::move(done), host_.read_preserved_tail, host_.context, &partition,
                    request.id, request.position, request.max_bytes);
  }

  void PurgePreservedTail(TopicPartition partition, int64_t id, Callback<void> done) override {
    const kmirror_partition view = ToC(partition);
    Ask<void>(std::move(done), host_.purge_preserved_tail, host_.context, &view, id);
  }

 private:
  template <typename T, typename Function, typename... Arguments>
  void AskAbout(const Leadership& leadership, Callback<T> done, Function* function,
                Arguments... arguments) {
    const kmirror_leadership view = ToC(leadership);
    Ask<T>(std::move(done), function, host_.context, &view, arguments...);
  }

  const kmirror_log_store host_;
};

}  // namespace

std::unique_ptr<LogStore> AdaptLogStore(const kmirror_log_store& host) {
  return std::make_unique<LogStoreAdapter>(host);
}

}  // namespace kmirror::capi
