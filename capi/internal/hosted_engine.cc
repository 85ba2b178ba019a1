#include "kmirror/capi/internal/hosted_engine.h"

#include <random>
#include <string>
#include <utility>

#include "absl/time/clock.h"
#include "kmirror/adapters/client/tcp_source.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/log_store_adapter.h"
#include "kmirror/capi/internal/sync_target_adapter.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/wire/admin_carrier.h"

namespace kmirror::capi {
namespace {

thread_local bool runs_an_engine = false;

}  // namespace

static_assert(static_cast<int>(Severity::kInfo) == KMIRROR_SEVERITY_INFO &&
              static_cast<int>(Severity::kWarning) == KMIRROR_SEVERITY_WARNING &&
              static_cast<int>(Severity::kError) == KMIRROR_SEVERITY_ERROR);

HostedEngine::HostedEngine(HostConfig config)
    : config_(std::move(config)),
      log_store_(AdaptLogStore(config_.log_store)),
      metadata_log_(config_.metadata_log),
      sync_target_(config_.sync_target ? AdaptSyncTarget(*config_.sync_target) : nullptr),
      log_(config_.functions),
      metrics_(&log_) {}

// Once the loop has stopped no task runs, so none can find its owner gone.
HostedEngine::~HostedEngine() { loop_.Stop(); }

absl::Status HostedEngine::Start() {
  absl::Status status;
  loop_.Run([&] {
    status = Catch([&] {
      StartOnLoop();
      return absl::OkStatus();
    });
  });
  return status;
}

bool HostedEngine::OnAnyEnginesThread() { return runs_an_engine; }

void HostedEngine::StartOnLoop() {
  runs_an_engine = true;
  thread_ = std::this_thread::get_id();
  sources_ = client::MakeTcpSourceFactory(loop_.loop(), config_.client);
  std::random_device random;
  engine_.emplace(Host{.cluster_id = config_.cluster_id,
                       .executor = loop_.executor(),
                       .log_store = log_store_.get(),
                       .metadata_log = &metadata_log_,
                       .sources = sources_.get(),
                       .sync_target = sync_target_.get(),
                       .observer = &metrics_,
                       .capabilities = config_.capabilities,
                       .random_seed = std::uniform_int_distribution<uint64_t>()(random),
                       .broker = config_.broker,
                       .find_hazards = Hazards(),
                       .syncs_every_mirror = config_.functions.call_other_engines == nullptr},
                  config_.options, internal::HostIsChecked());
  admin_.emplace(*engine_, OtherEngines());
}

CallOtherEngines HostedEngine::OtherEngines() const {
  const kmirror_host& host = config_.functions;
  if (host.call_other_engines == nullptr) return nullptr;
  return [&host](wire::AdminCarrier request, BatchCallback<wire::AdminCarrier> done) {
    const std::string bytes = wire::EncodeCarrier(std::move(request));
    Ask<std::vector<Result<wire::AdminCarrier>>>(std::move(done), host.call_other_engines,
                                                 host.context, ToC(bytes));
  };
}

FindHazards HostedEngine::Hazards() const {
  const kmirror_host& host = config_.functions;
  if (host.find_hazards == nullptr) return nullptr;
  return [&host](Callback<std::vector<std::string>> done) {
    Ask<std::vector<std::string>>(std::move(done), host.find_hazards, host.context);
  };
}

void HostedEngine::OnCatalog(std::shared_ptr<const state::Catalog> catalog) {
  metadata_log_.OnCatalog(std::move(catalog), [&](state::CatalogChange change) {
    engine_->OnCatalogChange(std::move(change));
  });
}

void HostedEngine::CollectMetrics(absl::AnyInvocable<void(const std::vector<Metric>&) &&> done) {
  loop_.executor()->Post([this, done = std::move(done)]() mutable {
    std::move(done)(metrics_.Collect(engine_->Status(), absl::Now(), engine_->Guards()));
  });
}

void HostedEngine::HostLog::Log(Severity severity, absl::string_view message) {
  if (host_.log == nullptr) return;
  host_.log(host_.context, static_cast<kmirror_severity>(severity), ToC(message));
}

}  // namespace kmirror::capi
