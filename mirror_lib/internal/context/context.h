// What every part of one engine shares.
#ifndef KMIRROR_INTERNAL_CONTEXT_CONTEXT_H_
#define KMIRROR_INTERNAL_CONTEXT_CONTEXT_H_

#include <cstdint>
#include <functional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/engine_options.h"
#include "kmirror/state/catalog.h"
#include "kmirror/status.h"
#include "kmirror/wire/admin_carrier.h"

namespace kmirror::internal {

inline constexpr char kTransactionsStep[] = "transactions";

class Context {
 public:
  Context(Host host, EngineOptions options)
      : host_(std::move(host)), options_(options), random_(SeedOf(host_)) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Host& host() const { return host_; }
  const EngineOptions& options() const { return options_; }
  Observer& observer() { return host_.observer != nullptr ? *host_.observer : no_observer_; }
  SyncTarget& sync_target() {
    return host_.sync_target != nullptr ? *host_.sync_target : no_sync_target_;
  }
  // REQUIRES: the host looks for hazards.
  void FindHazards(Callback<std::vector<std::string>> done) { host_.find_hazards(std::move(done)); }

  // It changes between tasks, so keep no pointer into it across a wait.
  const state::Catalog& catalog() const { return catalog_; }
  void Apply(const state::CatalogChange& change) { catalog_.Apply(change); }

  // The same as a Peers. The admin service sets it.
  std::function<void(wire::AdminCarrier, BatchCallback<wire::AdminCarrier>)> peers;

  uint64_t RandomBits() { return random_(); }
  // From 0 up to 1.
  double RandomFraction() { return static_cast<double>(RandomBits() >> 11) * 0x1p-53; }

 private:
  static uint64_t SeedOf(const Host& host) {
    if (host.random_seed != 0) return host.random_seed;
    return std::hash<std::string>()(host.cluster_id) + static_cast<uint64_t>(host.broker.value());
  }

  Host host_;
  EngineOptions options_;
  Observer no_observer_;
  SyncTarget no_sync_target_;
  state::Catalog catalog_;
  std::mt19937_64 random_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_CONTEXT_H_
