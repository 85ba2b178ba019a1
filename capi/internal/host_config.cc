#include "kmirror/capi/internal/host_config.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/host_sasl.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/internal/host_check/host_check.h"
#include "kmirror/settings.h"

namespace kmirror::capi {
namespace {

Capabilities ReadCapabilities(Input& in, const kmirror_host& host) {
  uint64_t unread = host.lacks;
  const auto has = [&](uint64_t bit) {
    unread &= ~bit;
    return (host.lacks & bit) == 0;
  };
  Capabilities can{.keeps_epochs = has(KMIRROR_LACKS_EPOCHS),
                   .adopts_topic_ids = has(KMIRROR_LACKS_TOPIC_IDS),
                   .pid_reset = has(KMIRROR_LACKS_PID_RESET),
                   .cuts_tails = has(KMIRROR_LACKS_CUTS),
                   .preserves_tails = has(KMIRROR_LACKS_CUTS | KMIRROR_LACKS_PRESERVED_TAILS),
                   .transactional_batches = has(KMIRROR_LACKS_TRANSACTIONS),
                   .legacy_batches = has(KMIRROR_LACKS_LEGACY_BATCHES),
                   .epochless_batches = has(KMIRROR_LACKS_EPOCHLESS_BATCHES),
                   .offset_gaps = has(KMIRROR_LACKS_OFFSET_GAPS),
                   .holds_cleanup = (host.abilities & KMIRROR_HOLDS_CLEANUP) != 0,
                   .has_groups = has(KMIRROR_LACKS_GROUPS),
                   .guards_writes = (host.abilities & KMIRROR_GUARDS_WRITES) != 0,
                   .guards_coordinators = (host.abilities & KMIRROR_GUARDS_COORDINATORS) != 0,
                   .tiers_logs = (host.abilities & KMIRROR_TIERS_LOGS) != 0};
  in.Require(can.holds_cleanup || !can.tiers_logs,
             "KMIRROR_TIERS_LOGS needs KMIRROR_HOLDS_CLEANUP");
  in.Require(unread == 0,
             "kmirror_host.lacks has a bit that this version of kmirror does not know");
  constexpr uint64_t kAbilities = KMIRROR_HOLDS_CLEANUP | KMIRROR_GUARDS_WRITES |
                                  KMIRROR_GUARDS_COORDINATORS | KMIRROR_TIERS_LOGS;
  in.Require((host.abilities & ~kAbilities) == 0,
             "kmirror_host.abilities has a bit that this version of kmirror does not know");
  if (host.append_bytes_max != 0) can.append_bytes_max = host.append_bytes_max;
  return can;
}

client::ClientOptions ClientOptionsOf(const kmirror_host& host) {
  client::ClientOptions options;
  if (host.may_read_file != nullptr) {
    options.may_read_file = [host](const std::string& path) {
      return host.may_read_file(host.context, ToC(path));
    };
  }
  if (host.get_oauth_token == nullptr) return options;
  options.token_provider = [host](const client::TokenRequest& login, client::TokenCallback done) {
    auto as_text = [done = std::move(done)](Result<absl::Cord> token) mutable {
      if (!token.ok()) return std::move(done)(token.status());
      std::move(done)(std::string(*token));
    };
    const std::vector<kmirror_setting> settings = EachToC(login.properties);
    const std::vector<kmirror_setting> jaas = EachToC(login.login_options);
    Ask<absl::Cord>(std::move(as_text), host.get_oauth_token, host.context, ToC(login.mirror),
                    settings.data(), settings.size(), jaas.data(), jaas.size());
  };
  return options;
}

// The rules are those of a C++ host.
void RequireWhatItClaims(Input& in, const HostConfig& config) {
  using enum internal::HostMethod;
  struct Function {
    const char* name;
    bool given;
  };
  const kmirror_log_store& log = config.log_store;
  const kmirror_sync_target sync = config.sync_target.value_or(kmirror_sync_target{});
  const std::map<internal::HostMethod, Function> functions = {
      {kResetProducers, {"reset_producers", log.reset_producers != nullptr}},
      {kAllowCompaction, {"allow_compaction", log.allow_compaction != nullptr}},
      {kHoldCleanup, {"hold_cleanup", log.hold_cleanup != nullptr}},
      {kAllowUploads, {"allow_uploads", log.allow_uploads != nullptr}},
      {kAwaitGuard, {"await_guard", log.await_guard != nullptr}},
      {kSetAckLimit, {"set_ack_limit", log.set_ack_limit != nullptr}},
      {kListPreservedTails, {"list_preserved_tails", log.list_preserved_tails != nullptr}},
      {kReadPreservedTail, {"read_preserved_tail", log.read_preserved_tail != nullptr}},
      {kPurgePreservedTail, {"purge_preserved_tail", log.purge_preserved_tail != nullptr}},
      {kCommitGroupOffsets,
       {"commit_group_offsets",
        sync.commit_group_offsets != nullptr || sync.change_group_offsets != nullptr}},
      {kClampGroupOffsets,
       {"clamp_group_offsets, without which consumer groups skip records after a truncation (a "
        "broker that stores no group offsets sets KMIRROR_LACKS_GROUPS)",
        sync.clamp_group_offsets != nullptr}}};
  const auto has = [&](internal::HostMethod method) { return functions.at(method).given; };
  for (const internal::HostMethod method : internal::MissingMethods(config.capabilities, has)) {
    in.Require(false, absl::StrCat("the host lacks the function ", functions.at(method).name));
  }
}

// In C++ the compiler sees to these.
void RequireFunctions(Input& in, const HostConfig& config) {
  const auto need = [&](auto* function, absl::string_view name, bool needed = true) {
    in.Require(function != nullptr || !needed, absl::StrCat("the host lacks the function ", name));
  };
  const Capabilities& can = config.capabilities;
  const kmirror_log_store& log = config.log_store;
  need(log.describe, "describe");
  need(log.read, "read");
  need(log.append, "append");
  need(log.restart, "restart");
  need(log.trim, "trim");
  need(log.await_replicas, "await_replicas");
  need(log.list_open_transactions, "list_open_transactions");
  need(log.set_writable, "set_writable");
  need(log.cut, "cut", can.cuts_tails && log.cut_keeping == nullptr);
  const kmirror_metadata_log& metadata = config.metadata_log;
  need(metadata.change_catalog, "change_catalog");
  need(metadata.load_records, "load_records");
  need(metadata.store_records, "store_records");
  need(metadata.describe_topics, "describe_topics");
  need(metadata.ensure_topics, "ensure_topics", metadata.ensure_replicated_topics == nullptr);
  need(metadata.raise_leader_epochs, "raise_leader_epochs", can.keeps_epochs);
  const kmirror_sync_target sync = config.sync_target.value_or(kmirror_sync_target{});
  need(sync.change_group_offsets, "change_group_offsets", sync.list_group_offsets != nullptr);
}

}  // namespace

absl::StatusOr<HostConfig> ReadHostConfig(const kmirror_host* host) {
  Input in;
  const kmirror_host given = in.Sized(host, "kmirror_host", offsetof(kmirror_host, sync_target));
  HostConfig config{
      .functions = given,
      .cluster_id = in.Text(given.cluster_id),
      .broker = FromC(in, given.broker_id),
      .log_store = in.Sized(given.log_store, "kmirror_log_store", offsetof(kmirror_log_store, cut)),
      .metadata_log = in.Sized(given.metadata_log, "kmirror_metadata_log",
                               offsetof(kmirror_metadata_log, raise_leader_epochs)),
      .capabilities = ReadCapabilities(in, given),
      .client = ClientOptionsOf(given)};
  if (given.sync_target != nullptr) {
    config.sync_target = in.Sized(given.sync_target, "kmirror_sync_target",
                                  offsetof(kmirror_sync_target, commit_group_offsets));
  }
  in.Require(!config.cluster_id.empty(), "kmirror_host.cluster_id is empty");
  AddSaslMechanisms(in, given, config.client);
  RequireFunctions(in, config);
  RequireWhatItClaims(in, config);
  const Properties settings = SettingsFromC(in, given.settings, given.setting_count);
  if (!in.status().ok()) return in.status();

  const absl::StatusOr<EngineOptions> options = ParseEngineOptions(settings);
  if (!options.ok()) return options.status();
  config.options = *options;
  const auto allowed = client::ParseAllowList(settings);
  if (!allowed.ok()) return allowed.status();
  config.client.allowed = *allowed;
  return config;
}

}  // namespace kmirror::capi
