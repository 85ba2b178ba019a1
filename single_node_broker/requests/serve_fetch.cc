// Fetch, with long polling. It grants no fetch sessions, which clients then do without.
#include "kmirror/single_node_broker/requests/serve_fetch.h"

#include <algorithm>
#include <map>
#include <set>

#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/tables/on_loop.h"
#include "kmirror/wire/internal/protocol/fetch.h"

namespace kmirror::broker {
namespace {

using wire::FetchRequest;
using wire::FetchResponse;

constexpr int32_t kFetchBytesMax = 32 << 20;
constexpr int32_t kFetchWaitMsMax = 60'000;

size_t Bytes(int32_t asked) { return static_cast<size_t>(std::clamp(asked, 0, kFetchBytesMax)); }

}  // namespace

// It goes round in passes until it has enough to answer. A pass reads the partitions that may have
// records one by one, in the client's order, since each may take only what the ones before it have
// left. The first pass begins by probing all partitions at once, for no bytes, to find those.
class PendingFetch : public std::enable_shared_from_this<PendingFetch> {
 public:
  PendingFetch(Node& node, const FetchRequest& request, Reply<FetchResponse> reply)
      : node_(node),
        reply_(std::move(reply)),
        min_bytes_(Bytes(request.min_bytes)),
        max_bytes_(Bytes(request.max_bytes)),
        max_wait_(absl::Milliseconds(std::min(request.max_wait_ms, kFetchWaitMsMax))) {
    AnswerEach(request.topics, reply_->responses, [&](const auto& topic, auto& answer) {
      AddTopic(topic, request.isolation_level == wire::IsolationLevel::kReadCommitted, answer);
    });
    answer_now_ |= max_wait_ <= absl::ZeroDuration() || slots_.empty();
  }

  void Start() {
    for (size_t i = 0; i < slots_.size(); ++i) {
      const TopicPartition& partition = slots_[i].request.target.partition;
      slots_by_partition_.emplace(partition, i);
      node_.fetch_waiters.fetches_[partition].insert(shared_from_this());
    }
    if (slots_.size() == 1) changed_.insert(0);
    if (slots_.size() <= 1) return BeginPass();
    in_pass_ = true;
    probes_ = slots_.size();
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      Consume(slot, /*max_bytes=*/0, /*at_least_one_batch=*/false, [this] {
        if (--probes_ == 0) BeginPass();
      });
    }
  }

  void Wake(const TopicPartition& partition) {
    for (auto [slot, end] = slots_by_partition_.equal_range(partition); slot != end; ++slot) {
      changed_.insert(slot->second);
    }
    if (!in_pass_) BeginPass();
  }

 private:
  struct Slot {
    disk::ConsumeRequest request;
    FetchResponse::Partition* answer = nullptr;
  };

  void AddTopic(const FetchRequest::Topic& topic, bool read_committed,
                FetchResponse::Topic& topic_answer) {
    topic_answer = {.topic = topic.topic, .topic_id = topic.topic_id};
    // From v13 on, a request has the id in place of the name.
    const bool by_id = topic.topic.empty();
    const auto known = by_id ? node_.store.metadata().FindTopicById(topic.topic_id) : nullptr;
    AnswerEach(topic.partitions, topic_answer.partitions, [&](const auto& asked, auto& answer) {
      answer.partition_index = asked.partition;
      if (by_id && !known) {
        answer.error_code = ErrorCode::kUnknownTopicId;
        answer_now_ = true;
        return;
      }
      const TopicPartition partition = {by_id ? known->name : topic.topic, asked.partition};
      slots_.push_back({{.target = {partition, topic.topic_id, asked.current_leader_epoch},
                         .offset = asked.fetch_offset,
                         .last_fetched_epoch = asked.last_fetched_epoch,
                         .max_bytes = Bytes(asked.partition_max_bytes),
                         .read_committed = read_committed},
                        &answer});
    });
  }

  void BeginPass() {
    in_pass_ = true;
    bytes_ = 0;
    // Without a probe, which would cost a waiting consumer two more changes of thread.
    with_records_.merge(std::exchange(changed_, {}));
    ReadFrom(0);
  }

  void ReadFrom(size_t first) {
    const auto next = with_records_.lower_bound(first);
    if (next == with_records_.end()) return EndPass();
    const size_t slot = *next;
    const size_t left = max_bytes_ - std::min(bytes_, max_bytes_);
    // The first batch of all may exceed the limits, or a large one could never be read.
    Consume(slot, std::min(left, slots_[slot].request.max_bytes), bytes_ == 0, [this, slot] {
      bytes_ += slots_[slot].answer->records.size();
      ReadFrom(slot + 1);
    });
  }

  void EndPass() {
    in_pass_ = false;
    if (answer_now_ || bytes_ >= min_bytes_) return Finish();
    if (!std::exchange(timer_set_, true)) {
      node_.executor->PostAfter(max_wait_, [fetch = weak_from_this()] {
        if (const std::shared_ptr<PendingFetch> self = fetch.lock()) self->OnTimeout();
      });
    }
    if (!changed_.empty()) BeginPass();
  }

  void OnTimeout() {
    answer_now_ = true;
    if (!in_pass_) Finish();
  }

  // Lets go of this fetch, and so of its reply.
  void Finish() {
    auto& fetches = node_.fetch_waiters.fetches_;
    for (const auto& [partition, slot] : slots_by_partition_) {
      const auto waiting = fetches.find(partition);
      if (waiting == fetches.end()) continue;
      waiting->second.erase(shared_from_this());
      if (waiting->second.empty()) fetches.erase(waiting);
    }
  }

  template <typename Then>
  void Consume(size_t slot, size_t max_bytes, bool at_least_one_batch, Then then) {
    disk::ConsumeRequest request = slots_[slot].request;
    request.max_bytes = max_bytes;
    request.at_least_one_batch = at_least_one_batch;
    auto on_read = [self = shared_from_this(), slot,
                    then](absl::StatusOr<disk::ConsumeResult> read) {
      self->Record(slot, std::move(read));
      then();
    };
    node_.store.logs().Consume(std::move(request),
                               OnLoop<disk::ConsumeResult>(node_.executor, std::move(on_read)));
  }

  void Record(size_t slot, absl::StatusOr<disk::ConsumeResult> read) {
    const disk::ConsumeRequest& request = slots_[slot].request;
    FetchResponse::Partition& answer = *slots_[slot].answer;
    answer = {.partition_index = answer.partition_index};
    with_records_.erase(slot);
    answer_now_ |= !read.ok() || read->diverging;
    if (!read.ok()) return SetError(answer, read.status());

    answer.high_watermark = read->high_watermark;
    answer.last_stable_offset = read->last_stable_offset;
    answer.log_start_offset = read->log_start;
    answer.records = std::move(read->batches);
    if (request.read_committed) answer.aborted_transactions.emplace();
    for (const txn::AbortedTransaction& aborted : read->aborted) {
      answer.aborted_transactions->push_back({aborted.producer_id, aborted.first_offset});
    }
    const Offset end = request.read_committed ? read->last_stable_offset : read->high_watermark;
    if (read->diverging) {
      answer.diverging_epoch = {read->diverging->epoch, read->diverging->end};
    } else if (request.offset < end) {
      with_records_.insert(slot);
    }
  }

  Node& node_;
  Reply<FetchResponse> reply_;
  size_t min_bytes_;
  size_t max_bytes_;
  absl::Duration max_wait_;

  std::vector<Slot> slots_;
  std::multimap<TopicPartition, size_t> slots_by_partition_;
  std::set<size_t> changed_;
  std::set<size_t> with_records_;

  bool in_pass_ = false;
  size_t probes_ = 0;
  size_t bytes_ = 0;
  bool timer_set_ = false;
  bool answer_now_ = false;
};

void FetchWaiters::Wake(const TopicPartition& partition) {
  const auto waiting = fetches_.find(partition);
  if (waiting == fetches_.end()) return;
  // A fetch finishes only in a later task, so the set does not change meanwhile.
  for (const std::shared_ptr<PendingFetch>& fetch : waiting->second) fetch->Wake(partition);
}

namespace {

void DropRepeatedPartitions(FetchRequest& request) {
  std::map<std::pair<std::string, TopicId>, std::set<int32_t>> seen;
  for (FetchRequest::Topic& topic : request.topics) {
    std::set<int32_t>& indexes = seen[{topic.topic, topic.topic_id}];
    std::erase_if(topic.partitions,
                  [&](const auto& asked) { return !indexes.insert(asked.partition).second; });
  }
}

void Fetch(Node& node, const Caller& /*caller*/, FetchRequest request, Reply<FetchResponse> reply) {
  if (request.session_epoch > wire::kInitialSessionEpoch) {
    reply->error_code = ErrorCode::kFetchSessionIdNotFound;
    return;
  }
  DropRepeatedPartitions(request);
  std::make_shared<PendingFetch>(node, request, std::move(reply))->Start();
}

}  // namespace

std::vector<Route> FetchRoutes() { return {RouteTo<FetchRequest, Fetch>(/*max_version=*/13)}; }

}  // namespace kmirror::broker
