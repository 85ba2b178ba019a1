#include "tests/interop/plugin_contracts/stand_in.h"

#include <map>
#include <memory>
#include <mutex>

#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/capi/internal/values.h"

struct kmirror_engine final : kmirror::capi::StandIn {
  // If the plug-in comes to lack anything more, the checks of that fail.
  explicit kmirror_engine(const kmirror_host& host)
      : StandIn({.epochless_batches = (host.lacks & KMIRROR_LACKS_EPOCHLESS_BATCHES) == 0,
                 .holds_cleanup = (host.abilities & KMIRROR_HOLDS_CLEANUP) != 0,
                 .tiers_logs = (host.abilities & KMIRROR_TIERS_LOGS) != 0},
                *host.log_store, *host.metadata_log, *host.sync_target) {}
};

namespace kmirror::plugin_contracts {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<int32_t, std::unique_ptr<kmirror_engine>> by_broker;
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;
  return *registry;
}

}  // namespace

capi::StandIn& StandInOf(int32_t broker) {
  const std::scoped_lock lock(TheRegistry().mutex);
  return *TheRegistry().by_broker.at(broker);
}

}  // namespace kmirror::plugin_contracts

kmirror_code kmirror_engine_create(const kmirror_host* host, kmirror_engine** engine) {
  auto& registry = kmirror::plugin_contracts::TheRegistry();
  const std::scoped_lock lock(registry.mutex);
  *engine = (registry.by_broker[host->broker_id] = std::make_unique<kmirror_engine>(*host)).get();
  return KMIRROR_OK;
}

kmirror_code kmirror_engine_destroy(kmirror_engine* engine) {
  engine->OnStop();
  return KMIRROR_OK;
}

kmirror_code kmirror_engine_on_catalog(kmirror_engine* engine, const kmirror_catalog* catalog) {
  engine->OnCatalog(catalog->value);
  return KMIRROR_OK;
}

kmirror_code kmirror_engine_on_leadership(kmirror_engine* engine,
                                          const kmirror_leadership* leadership) {
  kmirror::capi::Input in;
  engine->OnLeadership(kmirror::capi::FromC(in, *leadership));
  return kmirror::capi::ToCode(in.status());
}

kmirror_code kmirror_engine_on_leadership_lost(kmirror_engine* engine,
                                               kmirror_partition partition) {
  kmirror::capi::Input in;
  engine->OnLeadershipLost(kmirror::capi::FromC(in, partition));
  return kmirror::capi::ToCode(in.status());
}

// No suite looks at the rest.

kmirror_code kmirror_engine_on_committed(kmirror_engine* /*engine*/,
                                         kmirror_partition /*partition*/,
                                         int64_t /*committed_end*/) {
  return KMIRROR_OK;
}

kmirror_code kmirror_engine_on_sync_role(kmirror_engine* /*engine*/, kmirror_slice /*mirror*/,
                                         bool /*syncing*/) {
  return KMIRROR_OK;
}

kmirror_code kmirror_engine_on_rate_share(kmirror_engine* /*engine*/, kmirror_slice /*mirror*/,
                                          double /*share*/) {
  return KMIRROR_OK;
}

kmirror_code kmirror_engine_handle_admin(kmirror_engine* /*engine*/, kmirror_slice /*request*/,
                                         const kmirror_admin_caller* /*caller*/) {
  return KMIRROR_UNSUPPORTED;
}

kmirror_code kmirror_engine_collect_metrics(kmirror_engine* /*engine*/,
                                            void (* /*done*/)(void*, kmirror_code,
                                                              const kmirror_metric*, size_t),
                                            void* /*context*/) {
  return KMIRROR_UNSUPPORTED;
}
