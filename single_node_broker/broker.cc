#include "kmirror/single_node_broker/broker.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>
#include <utility>

#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/client/tcp_source.h"
#include "kmirror/adapters/disk/internal/open_store.h"
#include "kmirror/admin_service.h"
#include "kmirror/engine.h"
#include "kmirror/metrics.h"
#include "kmirror/single_node_broker/groups/group_coordinator.h"
#include "kmirror/single_node_broker/network/metrics_server.h"
#include "kmirror/single_node_broker/network/server.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/single_node_broker/requests/serve_fetch.h"
#include "kmirror/single_node_broker/tables/table_sync_target.h"
#include "kmirror/single_node_broker/tables/tables.h"

namespace kmirror::broker {
namespace {

uint64_t RandomBits() {
  std::random_device random;
  return std::uniform_int_distribution<uint64_t>()(random);
}

// Whether `path` lies in `directory`, once links and ".." are followed.
bool IsInside(const std::string& path, const std::string& directory) {
  std::error_code error;
  const std::filesystem::path base = std::filesystem::canonical(directory, error);
  if (error) return false;
  const std::filesystem::path file = std::filesystem::weakly_canonical(path, error);
  return !error &&
         std::mismatch(base.begin(), base.end(), file.begin(), file.end()).first == base.end();
}

// One thread runs the engine, its sources and the clients' connections. The store has others.
class SingleNode final : public Broker, private disk::Listener {
 public:
  explicit SingleNode(BrokerOptions options) : options_(std::move(options)) {
    if (options_.observer == nullptr) options_.observer = &nobody_;
    if (!options_.serve) options_.serve = ServeFrame;
  }
  ~SingleNode() override { Stop().IgnoreError(); }

  absl::Status Open() {
    absl::StatusOr<std::unique_ptr<Server>> server = Server::Listen(loop_.loop(), options_);
    if (!server.ok()) return server.status();
    server_ = *std::move(server);

    if (options_.metrics) {
      absl::StatusOr<std::unique_ptr<MetricsServer>> metrics =
          MetricsServer::Listen(loop_.loop(), *options_.metrics, *options_.observer);
      if (!metrics.ok()) return metrics.status();
      metrics_server_ = *std::move(metrics);
    }

    absl::StatusOr<std::unique_ptr<disk::DiskStore>> store =
        options_.files ? disk::OpenStore(options_.disk, options_.files)
                       : disk::DiskStore::Open(options_.disk);
    if (!store.ok()) return store.status();
    store_ = *std::move(store);

    absl::StatusOr<std::unique_ptr<Tables>> tables = Tables::Open(executor_, *store_);
    if (!tables.ok()) return tables.status();
    tables_ = *std::move(tables);

    loop_.Run([this] { StartEngine(); });
    store_->Start(this);
    loop_.Run([this] { ServeClients(); });
    return absl::OkStatus();
  }

  Address address() const override { return server_->address(); }
  std::optional<Address> metrics_address() const override {
    return metrics_server_ ? std::optional(metrics_server_->address()) : std::nullopt;
  }
  disk::DiskStore& store() override { return *store_; }

  void Run(absl::FunctionRef<void(Node&)> function) override {
    loop_.Run([&] { function(*node_); });
  }

  // Once the loop has stopped no task runs, so none can find its owner gone.
  absl::Status Stop() override {
    loop_.Stop();
    return store_ ? store_->Close() : absl::OkStatus();
  }

 private:
  void StartEngine() {
    // A crash may have come between a topic's deletion and that of its rows.
    tables_->ForgetDeletedTopics([](const absl::Status& /*saved*/) {});
    sync_target_.emplace(*store_, groups_, *tables_);
    sources_ = client::MakeTcpSourceFactory(
        loop_.loop(), {.may_read_file = [this](const std::string& path) { return MayRead(path); },
                       .allowed = options_.allowed});
    engine_.emplace(
        Host{.cluster_id = store_->cluster_id(),
             .executor = executor_,
             .log_store = &store_->logs(),
             .metadata_log = &store_->metadata(),
             .sources = options_.wrap_sources ? options_.wrap_sources(*sources_) : sources_.get(),
             .sync_target = &*sync_target_,
             .observer = &metrics_,
             .capabilities = {.holds_cleanup = true, .guards_writes = true},
             .random_seed = RandomBits(),
             .broker = options_.node_id},
        options_.engine);
    admin_.emplace(*engine_);
  }

  void ServeClients() {
    if (!server_->on_loopback()) {
      OnWarning("this broker authenticates nobody: whoever can reach it can read and change all");
    }
    node_.emplace(Node{options_, executor_, *store_, catalog_, *tables_, groups_, fetch_waiters_,
                       *engine_, *admin_});
    server_->Serve([this](const Peer& peer, const absl::Cord& frame, Callback<absl::Cord> done) {
      options_.serve(*node_, peer, frame, std::move(done));
    });
    if (metrics_server_) {
      metrics_server_->Serve([this] {
        return ToPrometheusText(
            metrics_.Collect(engine_->Status(), executor_->Now(), engine_->Guards()));
      });
    }
  }

  // The store holds other mirrors' secrets, and may lie in a folder that is allowed.
  bool MayRead(const std::string& path) const { return !IsInside(path, options_.disk.directory); }

  // What the store reports, on its own threads, goes on to the engine and to waiting fetches.

  void OnCatalogChange(const state::CatalogChange& change) override {
    executor_->Post([this, change] { catalog_.Apply(change); });
    engine_->OnCatalogChange(change);
  }

  void OnLeadership(const Leadership& leadership) override {
    engine_->OnLeadership(leadership);
    OnLogChange(leadership.partition);
  }

  void OnLeadershipLost(const TopicPartition& partition) override {
    engine_->OnLeadershipLost(partition);
    OnLogChange(partition);
  }

  void OnLogChange(const TopicPartition& partition) override {
    executor_->Post([this, partition] { fetch_waiters_.Wake(partition); });
  }

  void OnWarning(const std::string& message) override {
    executor_->Post([this, message] { options_.observer->Log(Severity::kWarning, message); });
  }

  // Each may use those above it.
  Observer nobody_;
  BrokerOptions options_;
  Metrics metrics_{options_.observer};
  LoopThread loop_;
  std::shared_ptr<Executor> executor_ = loop_.executor();
  std::unique_ptr<Server> server_;
  std::unique_ptr<MetricsServer> metrics_server_;
  std::unique_ptr<disk::DiskStore> store_;
  state::Catalog catalog_;
  std::unique_ptr<Tables> tables_;
  GroupCoordinator groups_{executor_, RandomBits()};
  FetchWaiters fetch_waiters_;
  std::optional<TableSyncTarget> sync_target_;
  std::unique_ptr<SourceClientFactory> sources_;
  std::optional<Engine> engine_;
  std::optional<AdminService> admin_;
  std::optional<Node> node_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Broker>> Broker::Start(BrokerOptions options) {
  auto broker = std::make_unique<SingleNode>(std::move(options));
  if (absl::Status status = broker->Open(); !status.ok()) return status;
  return broker;
}

}  // namespace kmirror::broker
