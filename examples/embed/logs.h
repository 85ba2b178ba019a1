// The partition logs of a broker that has no followers. Memory stands in for its disk.
#ifndef KMIRROR_EXAMPLES_EMBED_LOGS_H_
#define KMIRROR_EXAMPLES_EMBED_LOGS_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/time/clock.h"
#include "kmirror/capabilities.h"
#include "kmirror/examples/embed/metadata.h"
#include "kmirror/log_store.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace embed {

namespace txn = kmirror::txn;
namespace wire = kmirror::wire;
using kmirror::Offset;
using kmirror::state::WriteGate;

// One partition. Your broker has this already.
struct Log {
  struct Batch {
    wire::BatchHeader header;
    std::string bytes;
  };

  void Append(const absl::Cord& bytes) {
    size_t position = 0;
    for (const auto& header : wire::ScanHeaders(bytes, wire::CrcCheck::kSkip)) {
      // A copy, since the cord would pin the whole buffer of its fetch.
      batches.push_back({header, std::string(bytes.Subcord(position, header.size))});
      position += header.size;
      end = header.next_offset();
      epochs.Observe(header.leader_epoch, header.base_offset);
      producers.Apply(header);
    }
  }

  absl::Cord Read(Offset offset, size_t max_bytes) const {
    absl::Cord bytes;
    for (const Batch& batch : batches) {
      if (batch.header.last_offset < offset) continue;
      if (!bytes.empty() && bytes.size() + batch.bytes.size() > max_bytes) break;
      bytes.Append(batch.bytes);
    }
    return bytes;
  }

  // The batches that hold any of these offsets.
  absl::Cord Copy(kmirror::OffsetRange offsets) const {
    absl::Cord bytes;
    for (const auto& [header, batch] : batches) {
      if (header.last_offset < offsets.begin) continue;
      if (header.base_offset < offsets.end || header.hides_base()) bytes.Append(batch);
      if (header.next_offset() >= offsets.end) break;
    }
    return bytes;
  }

  void CutTail(Offset offset) {
    while (!batches.empty() && batches.back().header.last_offset >= offset) batches.pop_back();
    end = offset;
    epochs.CutTail(offset);
    producers = {};
    for (const Batch& batch : batches) producers.Apply(batch.header);
  }

  void TrimHead(Offset offset) {
    start = std::clamp(offset, start, end);
    while (!batches.empty() && batches.front().header.last_offset < start) batches.pop_front();
    epochs.TrimHead(start);
  }

  Offset start{0};
  Offset end{0};
  std::deque<Batch> batches;
  kmirror::epoch::EpochHistory epochs;
  txn::ProducerTracker producers;
};

// What mirroring adds to the logs: fences, the write gate and preserved tails. As in Metadata,
// every call completes inline. With no followers, what is appended is committed.
class Logs final : public kmirror::LogStore {
 public:
  // It has no retention and no cleaner. Yours must follow Catalog::CleanupOf() to declare that.
  // It has no consumer groups either. If yours has, it needs a SyncTarget.
  static constexpr kmirror::Capabilities kCapabilities{.holds_cleanup = true, .has_groups = false};

  explicit Logs(const Metadata& metadata) : metadata_(metadata) {}

  const Log& log(const TopicPartition& partition) { return logs_[partition]; }

  // A client's write of one batch.
  absl::Status Produce(const TopicPartition& partition, const absl::Cord& batch) {
    const auto found = metadata_.leaderships().find(partition);
    if (found == metadata_.leaderships().end()) return absl::NotFoundError("no such partition");
    const Leadership& leadership = found->second;
    const WriteGate gate = metadata_.catalog().GateOf(partition.topic, leadership.topic_id);
    if (gate != WriteGate::kNone && writable_in_[partition] != leadership.epoch) {
      if (gate == WriteGate::kStopped) return kmirror::RetriableError("it is about to open");
      return absl::FailedPreconditionError("a mirror's topic is read-only until it is stopped");
    }
    const auto headers = wire::ScanHeaders(batch, wire::CrcCheck::kVerify);
    if (headers.empty() || headers[0].size != batch.size() || headers[0].legacy() ||
        headers[0].control()) {
      return absl::InvalidArgumentError("a write must be one whole v2 batch of data");
    }
    using Verdict = txn::Admission::Verdict;
    Log& log = logs_[partition];
    const Verdict verdict = log.producers.Check(headers[0]).verdict;
    if (verdict == Verdict::kDuplicate) return absl::OkStatus();
    if (verdict != Verdict::kAppend) return absl::InvalidArgumentError("a stale producer");
    log.Append(wire::StampBatch(batch, log.end, leadership.epoch));
    return absl::OkStatus();
  }

  void Describe(Leadership leadership, Callback<kmirror::LogDescription> done) override {
    WithLog(leadership, std::move(done), [](const Log& log) {
      return kmirror::LogDescription{
          .start = log.start, .end = log.end, .committed_end = log.end, .epochs = log.epochs};
    });
  }

  void Read(kmirror::ReadRequest request, Callback<absl::Cord> done) override {
    WithLog(request.leadership, std::move(done),
            [&](const Log& log) { return log.Read(request.offset, request.max_bytes); });
  }

  void Append(kmirror::AppendRequest request, Callback<kmirror::AppendResult> done) override {
    AtEnd(request, std::move(done), [&](Log& log) {
      log.Append(request.batches);
      return kmirror::AppendResult{.end = log.end, .committed_end = log.end};
    });
  }

  void Cut(kmirror::CutRequest request, Callback<void> done) override {
    AtEnd(request, std::move(done), [&](Log& log) {
      if (request.preserve_from) {
        AddTail(request.leadership, log, {*request.preserve_from, log.end}, request.offset,
                request.kept_transactions);
      }
      log.CutTail(request.offset);
      return absl::OkStatus();
    });
  }

  void Restart(kmirror::RestartRequest request, Callback<void> done) override {
    AtEnd(request, std::move(done), [&](Log& log) {
      log = {.start = request.offset, .end = request.offset};
      return absl::OkStatus();
    });
  }

  void Trim(kmirror::TrimRequest request, Callback<Offset> done) override {
    WithLog(request.leadership, std::move(done), [&](Log& log) {
      log.TrimHead(request.offset);
      return log.start;
    });
  }

  void AwaitReplicas(kmirror::AwaitReplicasRequest request,
                     Callback<std::vector<kmirror::BrokerId>> done) override {
    WithLog(request.leadership, std::move(done),
            [](const Log& /*log*/) { return std::vector<kmirror::BrokerId>(); });
  }

  void ListOpenTransactions(Leadership leadership,
                            Callback<std::vector<txn::OpenTransaction>> done) override {
    WithLog(leadership, std::move(done),
            [](const Log& log) { return log.producers.OpenTransactions(); });
  }

  void SetWritable(kmirror::SetWritableRequest request, Callback<void> done) override {
    WithLog(request.leadership, std::move(done), [&](const Log& /*log*/) {
      writable_in_[request.leadership.partition] =
          request.writable ? request.leadership.epoch : kmirror::kNoEpoch;
      return absl::OkStatus();
    });
  }

  void AllowCompaction(kmirror::AllowCompactionRequest request, Callback<void> done) override {
    std::move(done)(metadata_.CheckLeads(request.leadership));
  }

  void HoldCleanup(Leadership leadership, Callback<kmirror::CleanupExtent> done) override {
    WithLog(leadership, std::move(done),
            [](const Log& log) { return kmirror::CleanupExtent{.start = log.start}; });
  }

  void Preserve(kmirror::PreserveRequest request, Callback<void> done) override {
    WithLog(request.leadership, std::move(done), [&](const Log& log) {
      AddTail(request.leadership, log, request.offsets, request.offsets.end);
      return absl::OkStatus();
    });
  }

  void ListPreservedTails(Callback<std::vector<kmirror::PreservedTail>> done) override {
    std::vector<kmirror::PreservedTail> list;
    list.reserve(tails_.size());
    for (const auto& [key, tail] : tails_) list.push_back(tail.description);
    std::move(done)(std::move(list));
  }

  void ReadPreservedTail(kmirror::ReadTailRequest request, Callback<absl::Cord> done) override {
    const auto found = tails_.find({request.partition, request.id});
    if (found == tails_.end()) return std::move(done)(absl::NotFoundError("no such tail"));
    std::move(done)(found->second.bytes.Subcord(request.position, request.max_bytes));
  }

  void PurgePreservedTail(TopicPartition partition, int64_t id, Callback<void> done) override {
    const bool found = tails_.erase({partition, id}) == 1;
    std::move(done)(found ? absl::OkStatus() : absl::NotFoundError("no such tail"));
  }

 private:
  struct Tail {
    kmirror::PreservedTail description;
    absl::Cord bytes;
  };

  // Answers with what `action` makes of the log, if the leadership is the present one.
  template <typename Done, typename Action>
  void WithLog(const Leadership& leadership, Done done, Action action) {
    const absl::Status leads = metadata_.CheckLeads(leadership);
    if (!leads.ok()) return std::move(done)(leads);
    std::move(done)(action(logs_[leadership.partition]));
  }

  // The same, if the log also ends where the engine believes.
  template <typename Request, typename Answer, typename Action>
  void AtEnd(const Request& request, absl::AnyInvocable<void(Answer) &&> done, Action action) {
    WithLog(request.leadership, std::move(done), [&](Log& log) -> Answer {
      if (log.end != request.expected_end) return kmirror::ConflictError("the log ends elsewhere");
      return action(log);
    });
  }

  void AddTail(const Leadership& leadership, const Log& log, kmirror::OffsetRange offsets,
               Offset cut, const std::vector<kmirror::ProducerId>& kept = {}) {
    const absl::Cord bytes = log.Copy(offsets);
    const kmirror::PreservedTail tail{.partition = leadership.partition,
                                      .id = next_tail_id_++,
                                      .topic_id = leadership.topic_id,
                                      .offsets = offsets,
                                      .cut = cut,
                                      .bytes = bytes.size(),
                                      .time = absl::Now(),
                                      .location = "memory",
                                      .kept_transactions = kept};
    tails_[{tail.partition, tail.id}] = {tail, bytes};
  }

  const Metadata& metadata_;
  std::map<TopicPartition, Log> logs_;
  // The epoch in which each gate was opened, so that the next leadership finds it closed.
  std::map<TopicPartition, LeaderEpoch> writable_in_;
  std::map<std::pair<TopicPartition, int64_t>, Tail> tails_;
  int64_t next_tail_id_ = 0;
};

}  // namespace embed

#endif  // KMIRROR_EXAMPLES_EMBED_LOGS_H_
