#include "kmirror/adapters/client/tcp_source.h"

#include <map>
#include <utility>

#include "kmirror/adapters/client/internal/queries/calls.h"
#include "kmirror/adapters/client/internal/queries/channel.h"
#include "kmirror/adapters/client/internal/queries/cluster.h"
#include "kmirror/adapters/client/internal/queries/group_directory.h"
#include "kmirror/adapters/client/internal/queries/group_queries.h"
#include "kmirror/adapters/client/internal/queries/inventory_queries.h"
#include "kmirror/adapters/client/internal/queries/mirror_queries.h"
#include "kmirror/adapters/client/internal/queries/partition_queries.h"
#include "kmirror/adapters/client/internal/queries/setting_queries.h"

namespace kmirror::client {
namespace {

using internal::Calls;

// Enough for a few responses of the default size, for all of a factory's clients together.
constexpr size_t kIdleBufferBytes = size_t{32} << 20;

class TcpSource final : public SourceClient {
 public:
  explicit TcpSource(const internal::Environment& environment)
      : cluster_(environment), calls_(environment.executor) {}

  void DescribeCluster(DescribeClusterRequest request, Callback<SourceCluster> done) override {
    calls_.Start(cluster_.Describe(std::move(request)), std::move(done));
  }

  void Fetch(FetchRequest request, Callback<FetchResponse> done) override {
    OpenChannel& open = channels_.try_emplace(request.channel, cluster_).first->second;
    if (calls_.Has(open.fetch)) {
      return std::move(done)(absl::InternalError("the channel already has a fetch in flight"));
    }
    open.fetch = calls_.Start(open.channel.Fetch(std::move(request)), std::move(done));
  }

  void CloseChannel(FetchChannel channel) override {
    const auto open = channels_.find(channel);
    if (open == channels_.end()) return;
    calls_.Cancel(open->second.fetch, RetriableError("the fetch channel was closed"));
    channels_.erase(open);
  }

  void EndOffsetsForEpochs(BrokerId leader, std::vector<EpochQuery> queries,
                           BatchCallback<EpochEnd> done) override {
    calls_.Start(internal::EndOffsetsForEpochs(cluster_, leader, std::move(queries)),
                 std::move(done));
  }

  void LogStartOffsets(BrokerId leader, std::vector<SourcePartition> partitions,
                       BatchCallback<Offset> done) override {
    calls_.Start(internal::LogStartOffsets(cluster_, leader, std::move(partitions)),
                 std::move(done));
  }

  void OffsetsForTimes(BrokerId leader, std::vector<TimeQuery> queries,
                       BatchCallback<Offset> done) override {
    calls_.Start(internal::OffsetsForTimes(cluster_, leader, std::move(queries)), std::move(done));
  }

  void LookUpMirrors(MirrorLookupRequest request, BatchCallback<MirrorLookup> done) override {
    calls_.Start(internal::LookUpMirrors(cluster_, std::move(request)), std::move(done));
  }

  void LookUpHandover(std::string cluster_id, Callback<Handover> done) override {
    calls_.Start(internal::LookUpHandover(cluster_, std::move(cluster_id)), std::move(done));
  }

  void Confirm(ConfirmRequest request, Callback<ConfirmAnswer> done) override {
    calls_.Start(internal::Confirm(cluster_, std::move(request)), std::move(done));
  }

  void DescribeTopicConfigs(std::vector<std::string> topics,
                            BatchCallback<Properties> done) override {
    calls_.Start(
        internal::DescribeTopicConfigs(cluster_, std::move(topics), internal::Inherited::kLeaveOut),
        std::move(done));
  }

  void DescribeEffectiveTopicConfigs(std::vector<std::string> topics,
                                     BatchCallback<Properties> done) override {
    calls_.Start(
        internal::DescribeTopicConfigs(cluster_, std::move(topics), internal::Inherited::kInclude),
        std::move(done));
  }

  void ListGroups(Callback<GroupList> done) override {
    calls_.Start(groups_.List(), std::move(done));
  }

  void FetchGroupOffsets(std::vector<Group> groups,
                         BatchCallback<std::vector<PartitionGroupOffset>> done) override {
    calls_.Start(internal::FetchGroupOffsets(cluster_, groups_, std::move(groups)),
                 std::move(done));
  }

  void DescribeGroupConfigs(std::vector<std::string> groups,
                            BatchCallback<Properties> done) override {
    calls_.Start(internal::DescribeGroupConfigs(cluster_, std::move(groups)), std::move(done));
  }

  void DescribeAcls(Callback<std::vector<Acl>> done) override {
    calls_.Start(internal::DescribeAcls(cluster_), std::move(done));
  }

  void DescribeQuotas(Callback<std::vector<Quota>> done) override {
    calls_.Start(internal::DescribeQuotas(cluster_), std::move(done));
  }

  void DescribeScramUsers(Callback<std::vector<ScramUser>> done) override {
    calls_.Start(internal::DescribeScramUsers(cluster_), std::move(done));
  }

  void DescribeTopicSizes(Callback<std::map<std::string, int64_t>> done) override {
    calls_.Start(internal::DescribeTopicSizes(cluster_), std::move(done));
  }

 private:
  struct OpenChannel {
    explicit OpenChannel(internal::Cluster& cluster) : channel(cluster) {}

    internal::Channel channel;
    Calls::Id fetch = 0;
  };

  internal::Cluster cluster_;
  internal::GroupDirectory groups_{cluster_};
  std::map<FetchChannel, OpenChannel> channels_;
  // Last, so that the coroutines end before what they use.
  Calls calls_;
};

class TcpSourceFactory final : public SourceClientFactory {
 public:
  TcpSourceFactory(asio::io_context& loop, ClientOptions options)
      : loop_(loop), options_(std::move(options)) {}

  absl::StatusOr<std::unique_ptr<SourceClient>> Create(const std::string& mirror,
                                                       const Properties& config) override {
    const absl::StatusOr<internal::Environment> environment =
        internal::Environment::Create(loop_, buffers_, mirror, config, options_);
    if (!environment.ok()) return environment.status();
    return std::make_unique<TcpSource>(*environment);
  }

 private:
  asio::io_context& loop_;
  const ClientOptions options_;
  const internal::BufferPool buffers_{kIdleBufferBytes};
};

}  // namespace

std::unique_ptr<SourceClientFactory> MakeTcpSourceFactory(asio::io_context& loop,
                                                          ClientOptions options) {
  if (!options.may_read_file && !options.allowed) options.allowed = AllowList{};
  return std::make_unique<TcpSourceFactory>(loop, std::move(options));
}

}  // namespace kmirror::client
