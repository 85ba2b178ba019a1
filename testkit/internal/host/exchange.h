// How a request travels to a source and its reply back: delay, bandwidth, loss and time-outs.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_EXCHANGE_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_EXCHANGE_H_

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "kmirror/source_client.h"
#include "kmirror/testkit/internal/cluster/network.h"

namespace kmirror::testkit::model {

template <typename T>
using Hook = std::function<Delivery(Result<T>&)>;

// What a client shares with its calls, which may outlive it and its process.
struct Connections {
  struct Channel {
    // The process that last answered, and the link's generation then.
    const Lane* server = nullptr;
    int64_t generation = 0;
    int64_t call = 0;
  };

  Broker& broker;
  Environment& env;
  Lane* lane;
  std::string address;
  Link& link;
  MirrorTap& tap;
  std::map<FetchChannel, Channel> channels;
  // Each fails a call that is in flight.
  std::map<int64_t, absl::AnyInvocable<void(absl::Status) &&>> calls;
  int64_t calls_begun = 0;

  // Any broker will do if `id` is unknown. Null if nothing listens there.
  Process* Reach(BrokerId id) const {
    Cluster* cluster =
        link.redirect != nullptr ? link.redirect : broker.cluster().network().FindCluster(address);
    if (!link.up || cluster == nullptr || id.value() >= cluster->options().brokers) return nullptr;
    const Broker* server = id.known() ? &cluster->broker(id.value()) : cluster->AnyLiveBroker();
    return server != nullptr ? server->process() : nullptr;
  }

  Micros OneWay() const {
    return env.Latency() + absl::ToInt64Microseconds(link.shape.round_trip / 2);
  }

  // How much longer a reply takes for its size.
  Micros Carry(size_t bytes) const {
    const auto time_at = [bytes](std::optional<int64_t> rate) {
      return rate ? static_cast<int64_t>(bytes) * kSecond / *rate : 0;
    };
    if (bytes == 0) return 0;
    link.busy_until = std::max(link.busy_until, env.now()) + time_at(link.shape.total_rate);
    return std::max(link.busy_until - env.now(), time_at(link.shape.connection_rate));
  }

  void Fail(int64_t call, absl::string_view why) {
    auto node = calls.extract(call);
    if (!node.empty() && !lane->ended) std::move(node.mapped())(RetriableError(why));
  }
};

template <typename T>
size_t BatchBytesOf(const absl::StatusOr<T>& /*reply*/) {
  return 0;
}

inline size_t BatchBytesOf(const Result<FetchResponse>& reply) {
  if (!reply.ok()) return 0;
  size_t bytes = 0;
  for (const FetchedPartition& answer : reply->partitions) bytes += answer.batches.size();
  return bytes;
}

template <typename T>
Micros LagOf(const MirrorTap& /*tap*/, const absl::StatusOr<T>& /*reply*/) {
  return 0;
}

inline Micros LagOf(const MirrorTap& tap, const Result<FetchResponse>& reply) {
  if (!reply.ok()) return 0;
  Micros lag = 0;
  for (const FetchedPartition& answer : reply->partitions) {
    const auto found = tap.lags.find(answer.partition);
    if (found != tap.lags.end() && !answer.batches.empty()) lag = std::max(lag, found->second);
  }
  return lag;
}

// One request and its reply.
template <typename T>
class Exchange : public std::enable_shared_from_this<Exchange<T>> {
 public:
  using Serve = absl::AnyInvocable<void(Process&, Callback<T>) &&>;

  Exchange(std::shared_ptr<Connections> net, Hook<T> hook, Callback<T> done,
           FetchRequest::MakeRoom make_room)
      : net_(std::move(net)),
        number_(++net_->calls_begun),
        generation_(net_->link.generation),
        hook_(std::move(hook)),
        done_(std::move(done)),
        make_room_(std::move(make_room)) {}

  int64_t Begin(Process* server, Micros timeout, Serve serve) {
    const auto self = this->shared_from_this();
    Environment& env = net_->env;
    net_->calls[number_] = [self](absl::Status status) {
      std::move(self->done_)(std::move(status));
    };
    timeout += absl::ToInt64Microseconds(net_->link.shape.round_trip);
    env.scheduler().After(server != nullptr ? timeout : env.Latency(), net_->lane,
                          [self, unreachable = server == nullptr] {
                            if (self->untimed_) return;
                            self->net_->Fail(self->number_, unreachable
                                                                ? "the source cannot be reached"
                                                                : "the source did not answer");
                          });
    if (server == nullptr || Lost()) return number_;
    env.scheduler().After(
        net_->OneWay(), server->lane(), [self, server, serve = std::move(serve)]() mutable {
          std::move(serve)(*server, [self](Result<T> reply) { self->OnReply(std::move(reply)); });
        });
    return number_;
  }

 private:
  bool Lost() {
    if (!net_->env.random().Chance(net_->env.faults().lost)) return false;
    net_->env.Count(Probe::kReplyLost);
    return true;
  }

  void OnReply(Result<T> reply) {
    if (!net_->calls.contains(number_) || Lost()) return;
    if (net_->link.generation != generation_) reply = RetriableError("the connection was lost");
    const bool held = hook_ != nullptr && hook_(reply) == Delivery::kHold;
    const Micros lag = LagOf(net_->tap, reply);
    const Micros transfer = net_->Carry(BatchBytesOf(reply)) + lag;
    untimed_ = held || transfer > 0;
    Task deliver = [self = this->shared_from_this(), reply = std::move(reply), lag]() mutable {
      if (lag > 0 && self->net_->link.generation != self->generation_) {
        reply = RetriableError("the connection was lost");
      }
      self->Arrive(std::move(reply));
    };
    Scheduler& scheduler = net_->env.scheduler();
    if (!held) return scheduler.After(net_->OneWay() + transfer, net_->lane, std::move(deliver));
    net_->tap.held_replies.emplace_back(
        [&scheduler, lane = net_->lane, deliver = std::move(deliver)]() mutable {
          scheduler.Post(lane, std::move(deliver));
        });
  }

  void Arrive(Result<T> reply) {
    const size_t bytes = BatchBytesOf(reply);
    auto finish = [self = this->shared_from_this(), reply = std::move(reply)]() mutable {
      if (self->net_->calls.erase(self->number_) > 0) std::move(self->done_)(std::move(reply));
    };
    if (bytes == 0 || make_room_ == nullptr) return finish();
    untimed_ = true;
    make_room_(bytes, std::move(finish));
  }

  std::shared_ptr<Connections> net_;
  int64_t number_;
  int64_t generation_;
  bool untimed_ = false;
  Hook<T> hook_;
  Callback<T> done_;
  FetchRequest::MakeRoom make_room_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_EXCHANGE_H_
