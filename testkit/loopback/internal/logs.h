// What a test reads of a broker's logs, and does to them. Call these inside Site::Run().
#ifndef KMIRROR_TESTKIT_LOOPBACK_INTERNAL_LOGS_H_
#define KMIRROR_TESTKIT_LOOPBACK_INTERNAL_LOGS_H_

#include <future>
#include <map>
#include <type_traits>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "kmirror/log_store.h"
#include "kmirror/single_node_broker/requests/node.h"

namespace kmirror::testkit::model {

// Makes one call of the store, and waits for its answer.
template <typename Store, typename Interface, typename Request, typename Answer>
Answer Await(Store& store, void (Interface::*call)(Request, absl::AnyInvocable<void(Answer) &&>),
             std::type_identity_t<Request> request) {
  std::promise<Answer> promise;
  std::future<Answer> answer = promise.get_future();
  (store.*call)(std::move(request), [promise = std::move(promise)](Answer given) mutable {
    promise.set_value(std::move(given));
  });
  return answer.get();
}

// It holds until Site::Run() returns.
absl::StatusOr<Leadership> FindLeadership(broker::Node& node, const TopicPartition& partition);

absl::StatusOr<LogDescription> DescribeLog(broker::Node& node, const TopicPartition& partition);

using LogDescriptions = std::map<TopicPartition, LogDescription>;
absl::StatusOr<LogDescriptions> DescribeLogs(broker::Node& node);

absl::Status RaiseEpoch(broker::Node& node, const TopicPartition& partition);

// Drops each batch that has a record at or above `offset`, and gives the new end.
// REQUIRES: RaiseEpoch() follows in the same Site::Run().
absl::StatusOr<Offset> DropTail(broker::Node& node, const TopicPartition& partition, Offset offset);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_LOOPBACK_INTERNAL_LOGS_H_
