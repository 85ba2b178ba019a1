// The functions of kmirror_contracts.h that a host's brokers and its harness call.
#include <memory>

#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/capi/internal/host_config.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/testkit/internal/host_cluster.h"
#include "kmirror/capi/testkit/kmirror_contracts.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_stand_in {
  std::shared_ptr<kmirror::capi::StandIn> value;
};

using kmirror::capi::Checked;
using kmirror::capi::FromC;
using kmirror::capi::Given;
using kmirror::capi::Input;

kmirror_code kmirror_stand_in_create(kmirror_check* check, const kmirror_host* host,
                                     kmirror_stand_in** stand_in) {
  return Checked([&](Input& in) {
    if (in.Require(stand_in != nullptr, "the place for the stand-in is null")) *stand_in = nullptr;
    if (!Given(in, check, "the check")) return in.status();
    const auto config = kmirror::capi::ReadHostConfig(host);
    if (!config.ok()) return config.status();
    const auto made = std::make_shared<kmirror::capi::StandIn>(
        config->capabilities, config->log_store, config->metadata_log,
        config->sync_target.value_or(kmirror_sync_target{}));
    absl::Status added = check->Add(config->broker.value(), made);
    if (added.ok()) *stand_in = new kmirror_stand_in{made};
    return added;
  });
}

void kmirror_stand_in_destroy(kmirror_stand_in* stand_in) {
  if (stand_in != nullptr) stand_in->value->OnStop();
  delete stand_in;
}

kmirror_code kmirror_stand_in_on_catalog(kmirror_stand_in* stand_in,
                                         const kmirror_catalog* catalog) {
  return Checked([&](Input& in) {
    if (Given(in, stand_in, "the stand-in") && Given(in, catalog, "the catalog"))
      stand_in->value->OnCatalog(catalog->value);
    return in.status();
  });
}

kmirror_code kmirror_stand_in_on_leadership(kmirror_stand_in* stand_in,
                                            const kmirror_leadership* leadership) {
  return Checked([&](Input& in) {
    in.Require(stand_in != nullptr, "the stand-in is null");
    if (!in.Require(leadership != nullptr, "the leadership is null")) return in.status();
    const kmirror::Leadership value = FromC(in, *leadership);
    if (in.status().ok()) stand_in->value->OnLeadership(value);
    return in.status();
  });
}

kmirror_code kmirror_stand_in_on_leadership_lost(kmirror_stand_in* stand_in,
                                                 kmirror_partition partition) {
  return Checked([&](Input& in) {
    in.Require(stand_in != nullptr, "the stand-in is null");
    const kmirror::TopicPartition value = FromC(in, partition);
    if (in.status().ok()) stand_in->value->OnLeadershipLost(value);
    return in.status();
  });
}

// Producers' ids are the one list of numbers that a token can already take.
kmirror_code kmirror_complete_consumed(kmirror_token token, const int64_t* offsets, size_t count) {
  return kmirror_complete_producers(token, offsets, count);
}
