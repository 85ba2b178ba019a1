// The SourceClient of one mirror in one process.
#include "kmirror/source_client.h"

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/strings/numbers.h"
#include "kmirror/testkit/internal/host/admin_calls.h"
#include "kmirror/testkit/internal/host/exchange.h"
#include "kmirror/testkit/internal/host/fetch_replies.h"
#include "kmirror/testkit/internal/host/interfaces.h"

namespace kmirror::testkit::model {
namespace {

class MemorySourceClient final : public SourceClient {
 public:
  MemorySourceClient(std::shared_ptr<Connections> net, BrokerId rack, wire::Naming naming)
      : net_(std::move(net)), rack_(rack), naming_(std::move(naming)) {}

  ~MemorySourceClient() override {
    while (!net_->calls.empty()) net_->Fail(net_->calls.begin()->first, "the client was closed");
  }

  void DescribeCluster(DescribeClusterRequest request, Callback<SourceCluster> done) override {
    Ask<SourceCluster>(kNoBroker, net_->tap.hooks.describe_cluster, std::move(done),
                       [request = std::move(request), rack = rack_](SourceServer& server) {
                         return server.Describe(request, rack);
                       });
  }

  void Fetch(FetchRequest request, Callback<FetchResponse> done) override {
    Connections::Channel& channel = net_->channels[request.channel];
    if (net_->calls.contains(channel.call)) {
      net_->broker.cluster().watcher().Report("contract", "two fetches are on one channel");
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

  void OffsetsForTimes(BrokerId leader, std::vector<TimeQuery> queries,
                       BatchCallback<Offset> done) override {
    AskEach<Offset>(leader, std::move(queries), nullptr, std::move(done),
                    &SourceServer::OffsetForTime);
  }

  void LookUpMirrors(MirrorLookupRequest request, BatchCallback<MirrorLookup> done) override {
    AskAdmin<std::vector<Result<MirrorLookup>>>(kNoBroker, 2 * kCallTimeout,
                                                net_->tap.hooks.look_up, std::move(request),
                                                std::move(done), model::LookUpMirrors);
  }

  void LookUpHandover(std::string cluster_id, Callback<Handover> done) override {
    AskAdmin<Handover>(kNoBroker, 2 * kCallTimeout, nullptr, std::move(cluster_id), std::move(done),
                       model::LookUpHandover);
  }

  void Confirm(ConfirmRequest request, Callback<ConfirmAnswer> done) override {
    const BrokerId leader = request.leader;
    AskAdmin<ConfirmAnswer>(leader, kCallTimeout, nullptr, std::move(request), std::move(done),
                            model::Confirm);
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
    Hook<std::vector<Result<Properties>>> note = [net = net_, naming = naming_,
                                                  topics](auto& reply) {
      for (size_t i = 0; reply.ok() && i < topics.size(); ++i) {
        const std::optional<std::string> name = naming.TopicToLocal(topics[i]);
        if (!name || !(*reply)[i].ok()) continue;
        Cluster& cluster = net->broker.cluster();
        if (Topic* local = cluster.FindTopic(*name)) {
          local->awaits_settings = false;
        } else if (cluster.catalog().topics().contains(*name)) {
          cluster.settings_read_early.insert(*name);
        }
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
    List(&Cluster::acls, std::move(done));
  }

  void DescribeQuotas(Callback<std::vector<Quota>> done) override {
    List(&Cluster::quotas, std::move(done));
  }

  void DescribeScramUsers(Callback<std::vector<ScramUser>> done) override {
    List(&Cluster::scram_users, std::move(done));
  }

  void DescribeTopicSizes(Callback<std::map<std::string, int64_t>> done) override {
    Ask<std::map<std::string, int64_t>>(kNoBroker, nullptr, std::move(done),
                                        [](SourceServer& server) { return server.TopicSizes(); });
  }

 private:
  template <typename Items>
  void List(Items Cluster::* items, std::type_identity_t<Callback<Items>> done) {
    Send<Items>(net_->Reach(kNoBroker), kCallTimeout, nullptr, std::move(done),
                [items](Process& process, Callback<Items> reply) {
                  std::move(reply)(process.cluster().*items);
                });
  }

  // Only a story's hook looks at the request. The simulator has none, and saves the copy.
  FetchRequest Remember(const FetchRequest& request) const {
    return net_->env.faults().jitter > 0 ? FetchRequest() : request;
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

  template <typename T, typename Request>
  void AskAdmin(BrokerId broker, Micros timeout, Hook<T> hook, Request request, Callback<T> done,
                void (*serve)(Process&, const Request&, Callback<T>)) {
    Send<T>(net_->Reach(broker), timeout, std::move(hook), std::move(done),
            [request = std::move(request), serve](Process& process, Callback<T> reply) {
              if (process.admin() != nullptr) return serve(process, request, std::move(reply));
              std::move(reply)(UnsupportedError("the source has no cluster mirroring"));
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
  BrokerId rack_;
  wire::Naming naming_;
};

class MemorySourceClientFactory final : public SourceClientFactory {
 public:
  explicit MemorySourceClientFactory(Process& process) : process_(process) {}

  absl::StatusOr<std::unique_ptr<SourceClient>> Create(const std::string& mirror,
                                                       const Properties& config) override {
    const auto servers = config.find("bootstrap.servers");
    if (servers == config.end() || servers->second.empty()) {
      return absl::InvalidArgumentError("bootstrap.servers: it is missing");
    }
    const std::string address = servers->second.substr(0, servers->second.find(':'));
    int32_t rack = -1;
    if (const auto given = config.find("client.rack");
        given != config.end() && !absl::SimpleAtoi(given->second, &rack)) {
      return absl::InvalidArgumentError("client.rack: a broker's rack is its id here");
    }
    Cluster& cluster = process_.cluster();
    return std::make_unique<MemorySourceClient>(
        std::make_shared<Connections>(
            Connections{process_.broker(), process_.env(), process_.lane(), address,
                        cluster.network().link(cluster.name(), address), cluster.mirror(mirror)}),
        BrokerId(rack), wire::Naming::Of(config));
  }

 private:
  Process& process_;
};

}  // namespace

std::unique_ptr<SourceClientFactory> MakeSourceClientFactory(Process& process) {
  return std::make_unique<MemorySourceClientFactory>(process);
}

}  // namespace kmirror::testkit::model
