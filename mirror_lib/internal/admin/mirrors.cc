// Create and alter.

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/config/mirror_config.h"
#include "kmirror/internal/config/setting_keys.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/settings.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {
namespace {

using state::CatalogChange;
using Warnings = std::vector<std::string>;

struct CheckedSettings {
  Properties settings;
  std::unique_ptr<SourceClient> client;
  Warnings warnings;
  bool rolls_back = false;
};

// `base` with the operator's changes, if the engine and the source client can use the result.
absl::StatusOr<CheckedSettings> CheckSettings(AdminCall& call, const std::string& mirror,
                                              Properties base,
                                              const std::vector<wire::MirrorSetting>& changes) {
  Properties given;
  for (const auto& [key, value] : changes) {
    base.erase(key);
    if (value) given[key] = *value;
  }
  absl::StatusOr<Warnings> warnings = CheckSettingKeys(given);
  absl::Status faults = warnings.status();
  base.merge(given);
  if (SettingReader(base).Text(kBootstrapServersKey).empty()) {
    AddFaults(faults, SettingError(kBootstrapServersKey, "the source's HOST:PORT is required"));
  }
  const absl::StatusOr<MirrorConfig> config = MirrorConfig::Parse(base);
  AddFaults(faults, config.status());
  auto client = call.context.host().sources->Create(mirror, base);
  if (!client.ok()) {
    AddFaults(faults,
              KafkaError(ErrorCode::kInvalidConfig, std::string(client.status().message())));
  }
  if (!faults.ok()) return faults;
  return CheckedSettings{std::move(base), *std::move(client), *std::move(warnings),
                         config->RollsBack(call.context.host().capabilities)};
}

// The source's cluster id. A source that does not answer is no error if the id is known already: a
// standby must be able to take new credentials in an outage.
Task<std::string> IdentifySource(AdminCall& call, CheckedSettings& checked, std::string expected) {
  DescribeClusterRequest no_topics{.topics = std::vector<std::string>()};
  const absl::StatusOr<SourceCluster> cluster =
      co_await call.scope.Call(*checked.client, &SourceClient::DescribeCluster, no_topics);
  if (!cluster.ok()) {
    std::string problem = absl::StrCat("cannot use the source: ", cluster.status().message());
    if (expected.empty()) co_return absl::Status(cluster.status().code(), problem);
    checked.warnings.push_back(std::move(problem));
    co_return expected;
  }
  if (cluster->id.empty()) co_return SettingError(kBootstrapServersKey, "it has no cluster id");
  if (!expected.empty() && cluster->id != expected) {
    co_return SettingError(kBootstrapServersKey,
                           absl::StrCat("the cluster there has the id ", Quote(cluster->id),
                                        ", but this mirror's source is ", Quote(expected)));
  }
  co_return cluster->id;
}

absl::Status CheckNameIsFree(const state::Catalog& catalog, const std::string& name) {
  if (!IsLegalName(name)) {
    return KafkaError(ErrorCode::kInvalidRequest,
                      absl::StrCat("bad mirror name ", Quote(name),
                                   ": use 1 to 249 letters, digits, '.', '_' and '-'"));
  }
  if (catalog.FindMirror(name) == nullptr) return absl::OkStatus();
  return KafkaError(ErrorCode::kClusterMirrorAlreadyExists,
                    absl::StrCat("mirror ", Quote(name), " already exists"));
}

Task<CatalogChange> PlanCreate(const state::Catalog& catalog, state::MirrorRecord mirror,
                               bool repeated) {
  const state::MirrorRecord* stored = catalog.FindMirror(mirror.name);
  if (repeated && stored != nullptr && stored->config == mirror.config) co_return CatalogChange();
  if (absl::Status free = CheckNameIsFree(catalog, mirror.name); !free.ok()) co_return free;
  mirror.created_version = catalog.version() + 1;
  CatalogChange change;
  change.mirrors.push_back(std::move(mirror));
  co_return change;
}

Properties ConnectionSettings(Properties settings) {
  std::erase_if(settings, [](const auto& entry) { return !IsConnectionSetting(entry.first); });
  return settings;
}

// These say who gets a mirror's credentials, and whether they travel readable.
constexpr char kTokenUrlKey[] = "sasl.oauthbearer.token.endpoint.url";
constexpr char kJaasKey[] = "sasl.jaas.config";
constexpr char kClientSecretKey[] = "sasl.oauthbearer.client.credentials.client.secret";
constexpr std::array<const char*, 9> kKeysThatGuardSecrets = {
    kTokenUrlKey,
    kJaasKey,
    kBootstrapServersKey,
    "config.providers",
    "security.protocol",
    "sasl.mechanism",
    "ssl.truststore.certificates",
    "ssl.truststore.location",
    "ssl.endpoint.identification.algorithm"};

// Whoever may alter a mirror could otherwise have its credentials sent to a server of their own.
absl::Status CheckSecretsStay(const Properties& stored, const Properties& merged,
                              const std::vector<wire::MirrorSetting>& changes) {
  const auto changed = std::ranges::find_if(kKeysThatGuardSecrets, [&](absl::string_view key) {
    const absl::string_view value = SettingReader(merged).Text(key, "unset");
    // A token's file gets no secret, but a token server does.
    if (key == kTokenUrlKey && (value == "unset" || absl::StartsWith(value, "file:"))) return false;
    // Its options say which certificates the token server may have.
    if (key == kJaasKey && !stored.contains(kClientSecretKey)) return false;
    return SettingReader(stored).Text(key, "unset") != value;
  });
  if (changed == kKeysThatGuardSecrets.end()) return absl::OkStatus();
  Properties kept = stored;
  for (const auto& [key, value] : changes) kept.erase(key);
  for (const auto& [key, value] : kept) {
    if (!IsSecretSetting(key)) continue;
    return SettingError(*changed,
                        absl::StrCat("a new value needs ", SettingLabel(key), " given again"));
  }
  return absl::OkStatus();
}

Task<CatalogChange> PlanAlter(AdminCall& call, const wire::AlterClusterMirrorRequest& request,
                              Warnings& warnings) {
  auto mirror = MirrorNamed(call.catalog(), request.mirror_name);
  if (!mirror.ok()) co_return mirror.status();
  auto checked = CheckSettings(call, mirror->name, request.replace ? Properties() : mirror->config,
                               request.config);
  if (!checked.ok()) co_return checked.status();
  if (!request.replace) {
    absl::Status safe = CheckSecretsStay(mirror->config, checked->settings, request.config);
    if (!safe.ok()) co_return safe;
  }
  const std::string& id = mirror->source_cluster_id;
  if (SettingReader(checked->settings).Text(kSourceClusterIdKey, id) != id) {
    co_return SettingError(kSourceClusterIdKey, "it cannot change; create another mirror");
  }
  for (const char* key : {wire::kTopicsPrefixKey, wire::kSourceTopicsPrefixKey}) {
    if (SettingReader(checked->settings).Text(key) == SettingReader(mirror->config).Text(key))
      continue;
    co_return SettingError(key, "it cannot change; create another mirror");
  }
  if (mirror->synchronous.confirms() && mirror->synchronous.transactions && !checked->rolls_back) {
    co_return KafkaError(ErrorCode::kInvalidConfig,
                         "synchronous transactions need mirror.failover.rollback.max.ms above 0; "
                         "turn them off first");
  }
  if (request.repeated ||
      ConnectionSettings(checked->settings) != ConnectionSettings(mirror->config)) {
    CO_TRY(IdentifySource(call, *checked, id));
  }
  warnings = std::move(checked->warnings);
  mirror->config = std::move(checked->settings);
  CatalogChange change;
  change.mirrors.push_back(*std::move(mirror));
  co_return change;
}

}  // namespace

Task<wire::CreateClusterMirrorResponse> Answer(AdminCall& call,
                                               wire::CreateClusterMirrorRequest request) {
  const std::string& name = request.mirror_name;
  absl::Status allowed = call.Authorize(Acl::Operation::kCreate, name);
  const state::MirrorRecord* earlier = request.repeated ? call.catalog().FindMirror(name) : nullptr;
  if (earlier == nullptr) allowed.Update(CheckNameIsFree(call.catalog(), name));
  if (!allowed.ok()) co_return allowed;
  auto checked = CheckSettings(call, name, {}, request.config);
  if (!checked.ok()) co_return checked.status();

  state::MirrorRecord mirror{.name = name, .config = checked->settings};
  // The first attempt has asked the source, which need not answer again.
  const bool landed = earlier != nullptr && earlier->config == mirror.config;
  const std::string expected(landed ? earlier->source_cluster_id
                                    : SettingReader(mirror.config).Text(kSourceClusterIdKey));
  CO_ASSIGN(mirror.source_cluster_id, IdentifySource(call, *checked, expected));
  const CatalogPlan plan = [&] { return PlanCreate(call.catalog(), mirror, request.repeated); };
  CO_TRY(UpdateCatalog(call.context, call.scope, plan, IfEmpty::kWrite));

  wire::CreateClusterMirrorResponse response;
  response.warnings = std::move(checked->warnings);
  if (mirror.source_cluster_id == call.context.host().cluster_id) {
    response.warnings.emplace_back("the source has this cluster's own id, so no topic can start");
  }
  co_return response;
}

Task<wire::AlterClusterMirrorResponse> Answer(AdminCall& call,
                                              wire::AlterClusterMirrorRequest request) {
  const absl::Status allowed = call.Authorize(Acl::Operation::kAlterConfigs, request.mirror_name);
  if (!allowed.ok()) co_return allowed;
  wire::AlterClusterMirrorResponse response;
  const CatalogPlan plan = [&] { return PlanAlter(call, request, response.warnings); };
  CO_TRY(UpdateCatalog(call.context, call.scope, plan, IfEmpty::kWrite));
  co_return response;
}

}  // namespace kmirror::internal
