// The SourceClient of one mirror in one process: the network between two clusters.
#include "kmirror/source_client.h"

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/admin_calls.h"
#include "kmirror/testkit/internal/batches.h"
#include "kmirror/testkit/internal/universe.h"

namespace kmirror::testkit::model {
namespace {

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
        link.redirect != nullptr ? link.redirect : broker.cluster().universe().FindCluster(address);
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

size_t BatchBytesOf(const Result<FetchResponse>& reply) {
  if (!reply.ok()) return 0;
  size_t bytes = 0;
  for (const FetchedPartition& answer : reply->partitions) bytes += answer.batches.size();
  return bytes;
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
    const Micros transfer = net_->Carry(BatchBytesOf(reply));
    untimed_ = held || transfer > 0;
    Task deliver = [self = this->shared_from_this(), reply = std::move(reply)]() mutable {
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

void TraceFetch(Connections& net, const Broker& server, const FetchResponse& response) {
  for (const FetchedPartition& answer : response.partitions) {
    std::string batches;
    for (const wire::BatchHeader& header :
         wire::ScanHeaders(answer.batches, wire::CrcCheck::kSkip)) {
      absl::StrAppend(&batches, " ", Summarize(header));
    }
    if (answer.diverging_epoch) {
      net.env.Trace(server, " tells ", net.broker, ' ', answer.partition, " diverges at ",
                    *answer.diverging_epoch);
    } else if (answer.error != ErrorCode::kNone) {
      net.env.Trace(server, " tells ", net.broker, ' ', answer.partition, ' ', answer.error);
    } else {
      net.env.Trace(server, " tells ", net.broker, ' ', answer.partition, " start ",
                    answer.log_start, " hw ", answer.high_watermark, batches);
    }
  }
}

// Counts a reply, and gives it the buffers and the faults of the receiving side.
void Receive(Connections& net, FetchResponse& response) {
  ++net.tap.fetches_served;
  Random& random = net.env.random();
  const bool fragments = net.broker.cluster().options().kind == HostKind::kRaft;
  for (FetchedPartition& answer : response.partitions) {
    if (answer.batches.empty()) continue;
    net.tap.bytes_served += static_cast<int64_t>(answer.batches.size());
    const bool corrupt = random.Chance(net.env.faults().corrupt);
    if (!corrupt && !fragments) continue;
    std::string bytes(answer.batches);
    if (corrupt) {
      // No checksum covers a batch's offset and epoch, so the byte is the last of a batch.
      const auto headers = wire::ScanHeaders(answer.batches, wire::CrcCheck::kSkip);
      size_t end = 0;
      for (size_t i = 0, last = random.Between<size_t>(0, headers.size() - 1); i <= last; ++i) {
        end += headers[i].size;
      }
      bytes[end - 1] ^= 1;
    }
    answer.batches = ToCord(std::move(bytes), fragments ? &random : nullptr);
  }
}

class MemorySourceClient final : public SourceClient {
 public:
  explicit MemorySourceClient(std::shared_ptr<Connections> net) : net_(std::move(net)) {}

  ~MemorySourceClient() override {
    while (!net_->calls.empty()) net_->Fail(net_->calls.begin()->first, "the client was closed");
  }

  void DescribeCluster(DescribeClusterRequest request, Callback<SourceCluster> done) override {
    Ask<SourceCluster>(
        kNoBroker, net_->tap.hooks.describe_cluster, std::move(done),
        [request = std::move(request)](SourceServer& server) { return server.Describe(request); });
  }

  void Fetch(FetchRequest request, Callback<FetchResponse> done) override {
    Connections::Channel& channel = net_->channels[request.channel];
    if (net_->calls.contains(channel.call)) {
      net_->broker.cluster().checker().Report("contract", "two fetches are on one channel");
    }
    Process* server =
        request.channel.broker.known() ? net_->Reach(request.channel.broker) : nullptr;
    if (channel.server != nullptr &&
        (channel.server->ended || channel.generation != net_->link.generation)) {
      server = nullptr;
    }
    channel.server = server != nullptr ? server->lane() : nullptr;
    channel.generation = net_->link.generation;
    FetchRequest::MakeRoom make_room = std::exchange(request.make_room, nullptr);
    Hook<FetchResponse> hook = [net = net_,
                                request = Remember(request)](Result<FetchResponse>& reply) {
      if (reply.ok()) Receive(*net, *reply);
      const auto scripted = net->tap.hooks.fetch;
      return scripted != nullptr ? scripted(request, reply) : Delivery::kDeliver;
    };
    const Micros timeout = absl::ToInt64Microseconds(request.max_wait) + kCallTimeout;
    channel.call = Send<FetchResponse>(
        server, timeout, std::move(hook), std::move(done),
        [net = net_, request = std::move(request)](Process& process,
                                                   Callback<FetchResponse> reply) mutable {
          if (net->env.tracing()) reply = Traced(net, process.broker(), request, std::move(reply));
          process.server().Fetch(std::move(request), std::move(reply));
        },
        std::move(make_room));
  }

  void CloseChannel(FetchChannel channel) override {
    const auto node = net_->channels.extract(channel);
    if (!node.empty()) net_->Fail(node.mapped().call, "the channel was closed");
  }

  void EndOffsetsForEpochs(BrokerId leader, std::vector<EpochQuery> queries,
                           BatchCallback<EpochEnd> done) override {
    AskEach<EpochEnd>(leader, std::move(queries), net_->tap.hooks.end_offsets, std::move(done),
                      &SourceServer::EndOffsetForEpoch);
  }

  void LogStartOffsets(BrokerId leader, std::vector<SourcePartition> partitions,
                       BatchCallback<Offset> done) override {
    AskEach<Offset>(leader, std::move(partitions), nullptr, std::move(done),
                    &SourceServer::LogStartOffset);
  }

  void LookUpMirrors(MirrorLookupRequest request, BatchCallback<MirrorLookup> done) override {
    Send<std::vector<Result<MirrorLookup>>>(
        net_->Reach(kNoBroker), 2 * kCallTimeout, net_->tap.hooks.look_up, std::move(done),
        [request = std::move(request)](Process& process, BatchCallback<MirrorLookup> reply) {
          if (process.admin() == nullptr) {
            return std::move(reply)(UnsupportedError("the source has no cluster mirroring"));
          }
          model::LookUpMirrors(process, request, std::move(reply));
        });
  }

  void LookUpHandover(std::string cluster_id, Callback<Handover> done) override {
    Send<Handover>(
        net_->Reach(kNoBroker), 2 * kCallTimeout, nullptr, std::move(done),
        [cluster_id = std::move(cluster_id)](Process& process, Callback<Handover> reply) {
          if (process.admin() == nullptr) {
            return std::move(reply)(UnsupportedError("the source has no cluster mirroring"));
          }
          model::LookUpHandover(process, cluster_id, std::move(reply));
        });
  }

  void DescribeGroupConfigs(std::vector<std::string> groups,
                            BatchCallback<Properties> done) override {
    AskEach<Properties>(kNoBroker, std::move(groups), nullptr, std::move(done),
                        &SourceServer::GroupConfig);
  }

  void DescribeTopicConfigs(std::vector<std::string> topics,
                            BatchCallback<Properties> done) override {
    AskEach<Properties>(kNoBroker, std::move(topics), nullptr, std::move(done),
                        &SourceServer::TopicConfig);
  }

  void DescribeEffectiveTopicConfigs(std::vector<std::string> topics,
                                     BatchCallback<Properties> done) override {
    Hook<std::vector<Result<Properties>>> note = [net = net_, topics](auto& reply) {
      for (size_t i = 0; reply.ok() && i < topics.size(); ++i) {
        Topic* local = net->broker.cluster().FindTopic(topics[i]);
        if (local != nullptr && (*reply)[i].ok()) local->awaits_settings = false;
      }
      return Delivery::kDeliver;
    };
    AskEach<Properties>(kNoBroker, std::move(topics), std::move(note), std::move(done),
                        &SourceServer::EffectiveTopicConfig);
  }

  void ListGroups(Callback<GroupList> done) override {
    Ask<GroupList>(kNoBroker, net_->tap.hooks.list_groups, std::move(done),
                   [](SourceServer& server) { return GroupList{.groups = server.Groups()}; });
  }

  void FetchGroupOffsets(std::vector<Group> groups,
                         BatchCallback<std::vector<PartitionGroupOffset>> done) override {
    AskEach<std::vector<PartitionGroupOffset>>(kNoBroker, std::move(groups), nullptr,
                                               std::move(done), &SourceServer::GroupOffsets);
  }

  void DescribeAcls(Callback<std::vector<Acl>> done) override {
    Send<std::vector<Acl>>(net_->Reach(kNoBroker), kCallTimeout, nullptr, std::move(done),
                           [](Process& process, Callback<std::vector<Acl>> reply) {
                             std::move(reply)(process.cluster().acls);
                           });
  }

 private:
  // Only a story's hook looks at the request. The simulator has none, and saves the copy.
  FetchRequest Remember(const FetchRequest& request) const {
    return net_->env.faults().jitter > 0 ? FetchRequest() : request;
  }

  static Callback<FetchResponse> Traced(const std::shared_ptr<Connections>& net, Broker& server,
                                        const FetchRequest& request,
                                        Callback<FetchResponse> reply) {
    for (const PartitionFetch& fetch : request.partitions) {
      net->env.Trace(net->broker, " asks ", server, ' ', fetch.source.partition, " for ",
                     fetch.offset, " after epoch ", fetch.last_fetched_epoch, ", in epoch ",
                     fetch.source.current_epoch, ", on channel ", request.channel.number);
    }
    return [net, &server, reply = std::move(reply)](Result<FetchResponse> response) mutable {
      if (response.ok()) TraceFetch(*net, server, *response);
      std::move(reply)(std::move(response));
    };
  }

  template <typename T>
  int64_t Send(Process* server, Micros timeout, Hook<T> hook, Callback<T> done,
               typename Exchange<T>::Serve serve, FetchRequest::MakeRoom make_room = nullptr) {
    if (net_->lane->ended) return 0;
    return std::make_shared<Exchange<T>>(net_, std::move(hook), std::move(done),
                                         std::move(make_room))
        ->Begin(server, timeout, std::move(serve));
  }

  template <typename T, typename Answer>
  void Ask(BrokerId broker, Hook<T> hook, Callback<T> done, Answer answer) {
    Send<T>(net_->Reach(broker), kCallTimeout, std::move(hook), std::move(done),
            [answer = std::move(answer)](Process& process, Callback<T> reply) {
              std::move(reply)(answer(process.server()));
            });
  }

  template <typename T, typename Item, typename Method>
  void AskEach(BrokerId broker, std::vector<Item> items, Hook<std::vector<Result<T>>> hook,
               BatchCallback<T> done, Method method) {
    Ask<std::vector<Result<T>>>(broker, std::move(hook), std::move(done),
                                [items = std::move(items), method](SourceServer& server) {
                                  std::vector<Result<T>> answers;
                                  answers.reserve(items.size());
                                  for (const Item& item : items) {
                                    answers.emplace_back((server.*method)(item));
                                  }
                                  return answers;
                                });
  }

  std::shared_ptr<Connections> net_;
};

class MemorySourceClientFactory final : public SourceClientFactory {
 public:
  explicit MemorySourceClientFactory(Process& process) : process_(process) {}

  absl::StatusOr<std::unique_ptr<SourceClient>> Create(const std::string& mirror,
                                                       const Properties& config) override {
    const auto servers = config.find("bootstrap.servers");
    if (servers == config.end() || servers->second.empty()) {
      return absl::InvalidArgumentError("bootstrap.servers is missing");
    }
    const std::string address = servers->second.substr(0, servers->second.find(':'));
    Cluster& cluster = process_.cluster();
    return std::make_unique<MemorySourceClient>(std::make_shared<Connections>(
        Connections{process_.broker(), process_.env(), process_.lane(), address,
                    cluster.universe().link(cluster.name(), address), cluster.mirror(mirror)}));
  }

 private:
  Process& process_;
};

}  // namespace

std::unique_ptr<SourceClientFactory> MakeSourceClientFactory(Process& process) {
  return std::make_unique<MemorySourceClientFactory>(process);
}

}  // namespace kmirror::testkit::model
