// world.h's Broker.

#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {
namespace {

using model::Require;

model::Process& ProcessOf(const model::Broker* broker) {
  Require(broker->process() != nullptr, "that broker is down");
  return *broker->process();
}

}  // namespace

void Broker::Crash() const {
  broker_->Crash();
  broker_->cluster().DeliverAllNews();
}

void Broker::Shutdown() const {
  broker_->Flush();
  Crash();
}

void Broker::Restart() const {
  broker_->Start();
  broker_->cluster().DeliverAllNews();
}

void Broker::Sleep() const {
  broker_->Sleep();
  broker_->Fence();
  broker_->cluster().DeliverAllNews();
}

void Broker::Wake() const {
  ProcessOf(broker_).DelayNews(5 * model::kMillisecond);
  broker_->Wake();
  broker_->Unfence();
}

bool Broker::up() const { return broker_->process() != nullptr; }
void Broker::SkewClock(absl::Duration skew) const { broker_->skew = skew; }
LogStore& Broker::log_store() const { return ProcessOf(broker_).log_store(); }
MetadataLog& Broker::metadata_log() const { return ProcessOf(broker_).metadata_log(); }
SyncTarget& Broker::sync_target() const { return ProcessOf(broker_).sync_target(); }
SourceClientFactory& Broker::sources() const { return ProcessOf(broker_).sources(); }
std::shared_ptr<Executor> Broker::executor() const { return ProcessOf(broker_).executor(); }
const state::Catalog& Broker::catalog() const { return ProcessOf(broker_).catalog(); }

Engine& Broker::engine() const {
  Require(broker_->cluster().options().mirroring, "that cluster has no mirroring");
  return *ProcessOf(broker_).engine();
}

AdminService& Broker::admin() const {
  Require(broker_->cluster().options().mirroring, "that cluster has no mirroring");
  return *ProcessOf(broker_).admin();
}

}  // namespace kmirror::testkit
