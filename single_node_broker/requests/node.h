#ifndef KMIRROR_SINGLE_NODE_BROKER_REQUESTS_NODE_H_
#define KMIRROR_SINGLE_NODE_BROKER_REQUESTS_NODE_H_

// What the handlers of requests work with. All of them are called on the broker's loop.
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/single_node_broker/network/server.h"
#include "kmirror/single_node_broker/options.h"
#include "kmirror/single_node_broker/requests/request_size.h"
#include "kmirror/wire/internal/protocol/frame.h"

namespace kmirror {
class AdminService;
}  // namespace kmirror

namespace kmirror::broker {

class FetchWaiters;
class GroupCoordinator;
struct Tables;

struct Node {
  const BrokerOptions& options;
  std::shared_ptr<Executor> executor;
  disk::DiskStore& store;
  const state::Catalog& catalog;
  Tables& tables;
  GroupCoordinator& groups;
  FetchWaiters& fetch_waiters;
  Engine& engine;
  AdminService& admin;
};

struct Caller {
  Peer peer;
  wire::RequestHeader header;

  // Where this client finds the broker.
  const Address& broker_address(const Node& node) const {
    return node.options.advertised ? *node.options.advertised : peer.local;
  }
};

// A response in the making. It is sent once the last copy is gone, so every request is answered,
// and exactly once. A callback that holds a copy may fill in its own part on any thread.
template <typename Response>
using Reply = std::shared_ptr<Response>;

// One API that the broker serves.
struct Route {
  const wire::Api* api = nullptr;
  int16_t max_version = 0;
  void (*serve)(Node&, const Caller&, const absl::Cord& frame, Callback<absl::Cord> done) = nullptr;
};

std::vector<Route> AclRoutes();
std::vector<Route> ClusterRoutes();
std::vector<Route> ConfigRoutes();
std::vector<Route> FetchRoutes();
std::vector<Route> GroupRoutes();
std::vector<Route> LogRoutes();
std::vector<Route> QuotaRoutes();
std::vector<Route> TopicRoutes();

// The server's handler. Like Kafka, it closes the connection on a request that it cannot read.
void ServeFrame(Node& node, const Peer& peer, const absl::Cord& frame, Callback<absl::Cord> done);

template <typename Request>
bool WantsResponse(const Request& request) {
  if constexpr (requires { request.acks; }) return request.acks != 0;
  return true;
}

template <typename Request, auto kHandler>
void DecodeAndServe(Node& node, const Caller& caller, const absl::Cord& frame,
                    Callback<absl::Cord> done) {
  using Response = typename Request::Response;
  absl::StatusOr<Request> request =
      wire::DecodeRequest<Request>(caller.header, frame, node.options.limits);
  if (!request.ok()) return std::move(done)(request.status());
  if (!RequestSize::IsAllowed(*request)) {
    return std::move(done)(absl::InvalidArgumentError(
        "a request names over 100,000 partitions, or a topic of over 249 bytes"));
  }

  auto send = [executor = node.executor, header = caller.header, wanted = WantsResponse(*request),
               done = std::move(done)](Response* response) mutable {
    executor->Post([response = std::unique_ptr<Response>(response), header, wanted,
                    done = std::move(done)]() mutable {
      std::move(done)(wanted ? wire::EncodeResponse(header, *response) : absl::Cord());
    });
  };
  kHandler(node, caller, *std::move(request), Reply<Response>(new Response, std::move(send)));
}

// The route for `void Handler(Node&, const Caller&, Request, Reply<Response>)`.
template <typename Request, auto kHandler>
Route RouteTo(int16_t max_version = Request::kApi.max_version) {
  return {&Request::kApi, max_version, DecodeAndServe<Request, kHandler>};
}

// Makes one answer for each question, which stays where it is, and calls `function` on each pair.
template <typename Questions, typename Answer, typename Function>
void AnswerEach(Questions& questions, std::vector<Answer>& answers, Function function) {
  answers.resize(questions.size());
  for (size_t i = 0; i < answers.size(); ++i) function(questions[i], answers[i]);
}

// Keeps the first item for each key. Otherwise a small request could ask for a huge response.
template <typename Item, typename KeyOf>
void DropRepeats(std::vector<Item>& items, KeyOf key_of) {
  std::set<std::decay_t<std::invoke_result_t<KeyOf, const Item&>>> seen;
  std::erase_if(items, [&](const Item& item) { return !seen.insert(key_of(item)).second; });
}

template <typename Answer>
void SetError(Answer& answer, const absl::Status& status) {
  if (status.ok()) return;
  answer.error_code = ErrorCodeOf(status);
  if constexpr (requires { answer.error_message; }) {
    answer.error_message = std::string(status.message().substr(0, 1000));
  }
}

// Saves the table. If that fails, each result that has no error of its own gets that one.
template <typename AnyTable, typename Response>
void SaveForResults(AnyTable& table, Reply<Response> reply) {
  table.Save([reply](const absl::Status& saved) {
    for (auto& result : reply->results) {
      if (result.error_code == ErrorCode::kNone) SetError(result, saved);
    }
  });
}

// Catalog::GateOf() for the local topic of this name.
state::WriteGate GateOf(const Node& node, const std::string& topic);

// The topics that a mirror has not opened for writes. Clients may not delete or grow them either.
std::set<std::string> ReadOnlyTopics(const Node& node);
absl::Status ReadOnlyError();

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_REQUESTS_NODE_H_
