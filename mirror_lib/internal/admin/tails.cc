// Lists, reads and purges preserved tails.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {
namespace {

using wire::DescribedTail;
using wire::TailName;

constexpr size_t kLocationBytesMax = 1000;

LogStore& StoreOf(AdminCall& call) { return *call.context.host().log_store; }

DescribedTail ToWire(const PreservedTail& tail, BrokerId broker) {
  return {.name = {tail.partition.topic, tail.partition.partition, tail.id, broker},
          .topic_id = tail.topic_id,
          .offsets = tail.offsets,
          .cut = tail.cut,
          .bytes = static_cast<int64_t>(tail.bytes),
          .time_ms = absl::ToUnixMillis(tail.time),
          .location = tail.location.substr(0, kLocationBytesMax),
          .kept_transactions = tail.kept_transactions};
}

// Engines that share a store list the same tails. An engine that has more gives a full page, so
// the first page of all is always among the pages that were merged.
void KeepFirstPage(wire::ListTailsResponse& page) {
  std::vector<DescribedTail>& tails = page.tails;
  std::ranges::sort(tails, {}, &DescribedTail::name);
  tails.erase(std::ranges::unique(tails, {}, &DescribedTail::name).begin(), tails.end());
  if (tails.size() < wire::kListedTailsMax) return;
  tails.resize(wire::kListedTailsMax);
  page.next_after = tails.back().name;
}

Task<> AddOwnTails(AdminCall& call, const wire::ListTailsRequest& request,
                   wire::ListTailsResponse& page) {
  const Host& host = call.context.host();
  if (!host.capabilities.preserves_tails) co_return absl::OkStatus();
  CO_ASSIGN(const auto tails, call.scope.Call(StoreOf(call), &LogStore::ListPreservedTails));
  for (const PreservedTail& tail : tails) {
    DescribedTail described = ToWire(tail, host.broker);
    if (described.name > request.after) page.tails.push_back(std::move(described));
  }
  co_return absl::OkStatus();
}

Task<> AddOthersTails(AdminCall& call, wire::ListTailsRequest request,
                      wire::ListTailsResponse& page) {
  request.relayed = true;
  CO_ASSIGN(auto answers, AskOthers(call, request));
  page.unanswered = std::move(answers.missing);
  for (const auto& answer : answers.given) {
    if (answer.ok()) {
      page.tails.insert(page.tails.end(), answer->tails.begin(), answer->tails.end());
    } else {
      page.unanswered.emplace_back(answer.status().message());
    }
  }
  co_return absl::OkStatus();
}

template <typename Request>
absl::Status Check(AdminCall& call, const Request& request, Acl::Operation operation,
                   absl::string_view verb) {
  const TailName& tail = request.tail;
  if (!IsLegalName(tail.topic_name) || tail.partition_index < 0 || tail.id < 0) {
    return KafkaError(ErrorCode::kInvalidRequest, "this is not the name of a backup");
  }
  if (request.relayed) return call.AuthorizeBroker();
  if (call.may(operation, Acl::Resource::kTopic, tail.topic_name)) return absl::OkStatus();
  return KafkaError(ErrorCode::kTopicAuthorizationFailed,
                    absl::StrCat("not authorized to ", verb, " topic ", Quote(tail.topic_name)));
}

// The tools of every release recognise a repeated purge by this message's first four words.
absl::Status NoSuchTail(const TailName& tail) {
  return KafkaError(ErrorCode::kInvalidRequest,
                    absl::StrCat("there is no tail ", tail.id, " of ", tail.topic_name, "-",
                                 tail.partition_index, " on broker ", tail.broker.value()));
}

}  // namespace

Task<wire::ListTailsResponse> Answer(AdminCall& call, wire::ListTailsRequest request) {
  const auto hidden = [&call](const DescribedTail& tail) {
    return !call.may(Acl::Operation::kDescribe, Acl::Resource::kTopic, tail.name.topic_name);
  };
  if (request.relayed) {
    if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  }
  for (;;) {
    wire::ListTailsResponse page;
    if (!request.relayed) {
      CO_TRY(AddOthersTails(call, request, page));
    }
    CO_TRY(AddOwnTails(call, request, page));
    KeepFirstPage(page);
    if (request.relayed) co_return page;

    // Not even `next_after` may name a topic that the caller is not to see.
    std::erase_if(page.tails, hidden);
    if (!page.next_after) co_return page;
    if (!page.tails.empty()) {
      page.next_after = page.tails.back().name;
      co_return page;
    }
    request.after = page.next_after;
  }
}

Task<wire::ReadTailResponse> Answer(AdminCall& call, wire::ReadTailRequest request) {
  if (absl::Status ok = Check(call, request, Acl::Operation::kRead, "read"); !ok.ok()) co_return ok;
  if (request.position < 0) co_return absl::InvalidArgumentError("the position is negative");
  const TailName& tail = request.tail;
  if (tail.broker == call.context.host().broker) {
    ReadTailRequest read{{tail.topic_name, tail.partition_index},
                         tail.id,
                         static_cast<uint64_t>(request.position),
                         wire::kTailBytesMax};
    auto bytes = co_await call.scope.Call(StoreOf(call), &LogStore::ReadPreservedTail, read);
    if (bytes.ok()) co_return wire::ReadTailResponse{*std::move(bytes)};
    if (!absl::IsNotFound(bytes.status())) co_return bytes.status();
  }
  co_return co_await Relay(call, request, NoSuchTail(tail));
}

Task<wire::PurgeTailResponse> Answer(AdminCall& call, wire::PurgeTailRequest request) {
  absl::Status status = Check(call, request, Acl::Operation::kDelete, "delete");
  if (!status.ok()) co_return status;
  const TailName& tail = request.tail;
  if (tail.broker == call.context.host().broker) {
    TopicPartition partition{tail.topic_name, tail.partition_index};
    const std::string what = absl::StrCat("backup ", tail.id, " of ", partition.ToString());
    status =
        co_await call.scope.Call(StoreOf(call), &LogStore::PurgePreservedTail, partition, tail.id);
    if (status.ok()) {
      call.context.observer().Log(Severity::kWarning, absl::StrCat("purged ", what));
      co_return wire::PurgeTailResponse();
    }
    if (!absl::IsNotFound(status)) co_return status;
    // Only this broker's engines can have it. Whoever repeats a purge because another broker died
    // must learn that the tail is gone, though that one is still silent.
    if (request.relayed) co_return NoSuchTail(tail);
    co_return co_await Relay(call, request, NoSuchTail(tail), /*ignore_silence=*/true);
  }
  co_return co_await Relay(call, request, NoSuchTail(tail));
}

}  // namespace kmirror::internal
