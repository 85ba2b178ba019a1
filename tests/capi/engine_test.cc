// The engine through the C API: a host in plain C, and the single-node broker as its source.
#include <sys/wait.h>

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "examples/c_host/c_host.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kmirror/capi/internal/host_config.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/single_node_broker/broker.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/admin_carrier.h"
#include "kmirror/wire/records.h"
#include "re2/re2.h"
#include "tests/capi/refused.h"

namespace kmirror::capi {
namespace {

using testing::HasSubstr;

bool Eventually(absl::FunctionRef<bool()> condition) {
  const absl::Time deadline = absl::Now() + absl::Seconds(60);
  while (!condition()) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(5));
  }
  return true;
}

// Throws, and so fails the test, if the value does not come.
template <typename T>
T Get(std::future<T> future) {
  if (future.wait_for(std::chrono::seconds(60)) != std::future_status::ready) {
    throw std::runtime_error("no answer within a minute");
  }
  return future.get();
}

template <typename T>
T Await(absl::FunctionRef<void(Callback<T>)> call) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> future = promise.get_future();
  call([promise = std::move(promise)](Result<T> result) mutable {
    promise.set_value(std::move(result));
  });
  return Get(std::move(future)).value();
}

// Its exit status, and what it has printed.
std::pair<int, std::string> Execute(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): the test's own words.
  FILE* program = popen(command.c_str(), "r");
  if (program == nullptr) throw std::runtime_error("cannot run " + command);
  std::string printed;
  for (char line[1000]; fgets(line, sizeof(line), program) != nullptr;) printed += line;
  const int status = pclose(program);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, printed};
}

bool AllowsAll(void* /*context*/, int8_t /*operation*/, int8_t /*type*/, kmirror_slice /*name*/) {
  return true;
}

// A member that is added later must not lie in what an older program left as padding.
static_assert(sizeof(kmirror_log_description) ==
              offsetof(kmirror_log_description, tier_trouble) + sizeof(kmirror_slice));
static_assert(sizeof(kmirror_command) == offsetof(kmirror_command, topic_count) + sizeof(size_t));
static_assert(sizeof(kmirror_host) == offsetof(kmirror_host, sasl_end) + sizeof(void*));

class CHost : public testing::Test {
 protected:
  using Allows = decltype(kmirror_admin_caller::allows);
  using Answer = Result<wire::AdminCarrier>;

  ~CHost() override {
    Destroy();
    c_host_destroy(store);
  }

  kmirror_code Create() { return kmirror_engine_create(&host, &engine); }
  void Destroy() {
    EXPECT_EQ(kmirror_engine_destroy(engine), KMIRROR_OK);
    engine = nullptr;
  }

  template <typename Request>
  std::future<Answer> Send(const Request& request, Allows allows = AllowsAll) {
    auto* promise = new std::promise<Answer>;
    std::future<Answer> future = promise->get_future();
    const auto answer = [](void* context, kmirror_code code, kmirror_slice bytes) {
      const std::unique_ptr<std::promise<Answer>> to(static_cast<std::promise<Answer>*>(context));
      to->set_value(code == KMIRROR_OK ? wire::DecodeCarrier({bytes.data, bytes.size})
                                       : ToStatus(code, "no answer"));
    };
    const kmirror_admin_caller caller = {sizeof(caller), promise, allows, answer};
    const std::string bytes = wire::EncodeCarrier(wire::Pack(request).value());
    EXPECT_EQ(kmirror_engine_handle_admin(engine, ToC(bytes), &caller), KMIRROR_OK);
    return future;
  }

  template <typename Request>
  Result<typename Request::Response> Call(const Request& request, Allows allows = AllowsAll) {
    return wire::UnpackResponse<Request>(Get(Send(request, allows)).value());
  }

  absl::Status Do(kmirror_action action, const std::vector<std::string>& topics = {},
                  const Properties& settings = {}) {
    using Promise = std::promise<absl::Status>;
    const auto done = [](void* context, kmirror_code code, kmirror_slice message) {
      const std::unique_ptr<Promise> to(static_cast<Promise*>(context));
      to->set_value(ToStatus(code, Input().View(message)));
    };
    const std::vector<kmirror_slice> names = EachToC(topics);
    const std::vector<kmirror_setting> config = EachToC(settings);
    const kmirror_command command = {.size = sizeof(command),
                                     .action = action,
                                     .mirror = kmirror_text("m"),
                                     .settings = config.data(),
                                     .setting_count = config.size(),
                                     .topics = names.data(),
                                     .topic_count = names.size()};
    auto* promise = new Promise;
    auto future = promise->get_future();
    EXPECT_EQ(kmirror_engine_command(engine, &command, done, promise), KMIRROR_OK);
    return Get(std::move(future));
  }

  c_host* const store = c_host_create();
  kmirror_engine*& engine = *c_host_engine(store);
  kmirror_log_store logs = c_host_log_store(store);
  kmirror_metadata_log metadata = c_host_metadata_log(store);
  kmirror_host host = {.size = sizeof(host),
                       .cluster_id = kmirror_text("c-cluster"),
                       .log_store = &logs,
                       .metadata_log = &metadata,
                       .lacks = C_HOST_LACKS,
                       .abilities = C_HOST_ABILITIES};
};

// Creating an engine.

TEST_F(CHost, NamesWhatIsWrongWithAHost) {
  EXPECT_TRUE(Refused(kmirror_engine_create(nullptr, &engine), KMIRROR_INVALID, "host is null"));
  EXPECT_TRUE(Refused(kmirror_engine_create(&host, nullptr), KMIRROR_INVALID, "is null"));
  const auto refused_with = [&](auto& member, auto value, const char* cause) {
    const auto before = std::exchange(member, value);
    EXPECT_TRUE(Refused(Create(), KMIRROR_INVALID, cause));
    EXPECT_EQ(engine, nullptr);
    member = before;
  };
  refused_with(host.size, 0, "kmirror_host.size is 0");
  refused_with(logs.size, size_t{1} << 40, "kmirror_log_store.size");
  refused_with(host.metadata_log, nullptr, "kmirror_metadata_log is null");
  refused_with(host.cluster_id, kmirror_text(""), "cluster_id");
  refused_with(host.broker_id, -1, "broker's id");
  refused_with(host.setting_count, 1, "is null");
  refused_with(host.lacks, host.lacks | 1U << 30, "kmirror_host.lacks");
  refused_with(logs.cut_keeping, nullptr, "function cut");
  refused_with(host.abilities, 1U << 30, "kmirror_host.abilities");
  refused_with(logs.allow_compaction, nullptr, "function allow_compaction");
  refused_with(logs.hold_cleanup, nullptr, "function hold_cleanup");
  refused_with(host.abilities, host.abilities | KMIRROR_TIERS_LOGS, "function allow_uploads");
  refused_with(host.abilities, KMIRROR_TIERS_LOGS, "needs KMIRROR_HOLDS_CLEANUP");
  refused_with(logs.append, nullptr, "function append");
  refused_with(host.lacks, host.lacks | KMIRROR_LACKS_TRANSACTIONS, "function reset_producers");
  refused_with(metadata.raise_leader_epochs, nullptr, "function raise_leader_epochs");
  refused_with(metadata.ensure_topics, nullptr, "function ensure_topics");
  const kmirror_sync_target only_lists = {
      .size = sizeof(only_lists),
      .list_group_offsets = [](void*, const kmirror_offsets_query*, size_t) {}};
  refused_with(host.sync_target, &only_lists, "function change_group_offsets");
  const kmirror_setting bad = {kmirror_text("mirror.num.replica.fetchers"), kmirror_text("x")};
  host.settings = &bad;
  refused_with(host.setting_count, 1, "mirror.num.replica.fetchers");
  EXPECT_EQ(Create(), KMIRROR_OK);
}

TEST_F(CHost, EitherClampsGroupOffsetsOrSaysThatItHasNoGroups) {
  const auto is_refused = [&] {
    return Refused(Create(), KMIRROR_INVALID, "function clamp_group_offsets");
  };
  kmirror_sync_target sync = {.size = sizeof(sync)};
  host.lacks &= ~uint64_t{KMIRROR_LACKS_GROUPS};
  EXPECT_TRUE(is_refused());
  EXPECT_THAT(kmirror_last_error(), HasSubstr("KMIRROR_LACKS_GROUPS"));
  host.sync_target = &sync;
  EXPECT_TRUE(is_refused());

  // One that takes offsets has groups, whatever it says.
  host.lacks |= KMIRROR_LACKS_GROUPS;
  sync.commit_group_offsets = [](void*, const kmirror_group_commit*, size_t) { FAIL(); };
  EXPECT_TRUE(is_refused());

  host.lacks &= ~uint64_t{KMIRROR_LACKS_GROUPS};
  sync.clamp_group_offsets = [](void*, const kmirror_group_clamp*, size_t) { FAIL(); };
  EXPECT_EQ(Create(), KMIRROR_OK);
}

TEST_F(CHost, TakesANewerStructOnlyIfItsNewMembersAreZero) {
  struct {
    kmirror_host known;
    int64_t added;
  } newer = {host, 1};
  newer.known.size = sizeof(newer);
  EXPECT_TRUE(Refused(kmirror_engine_create(&newer.known, &engine), KMIRROR_UNSUPPORTED, "member"));
  newer.added = 0;
  EXPECT_EQ(kmirror_engine_create(&newer.known, &engine), KMIRROR_OK);
}

TEST_F(CHost, HoldsCleanupOnlyIfItSaysSo) {
  EXPECT_TRUE(ReadHostConfig(&host).value().capabilities.holds_cleanup);
  host.size = offsetof(kmirror_host, abilities);
  logs.size = offsetof(kmirror_log_store, allow_compaction);
  host.lacks |= KMIRROR_LACKS_CUTS;
  const HostConfig older = ReadHostConfig(&host).value();
  EXPECT_FALSE(older.capabilities.holds_cleanup);
  EXPECT_EQ(older.log_store.hold_cleanup, nullptr);
}

// Using it.

TEST_F(CHost, RefusesBadArguments) {
  ASSERT_EQ(Create(), KMIRROR_OK);
  const kmirror_slice name = kmirror_text("t");
  const kmirror_leadership no_id = {.partition = {name, 0}};
  const kmirror_admin_caller caller = {sizeof(caller), nullptr, AllowsAll,
                                       [](void*, kmirror_code, kmirror_slice) { FAIL(); }};
  kmirror_admin_caller anyone = caller;
  anyone.allows = nullptr;
  EXPECT_TRUE(Invalid(kmirror_engine_on_sync_role(nullptr, name, true), "engine is null"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_sync_role(engine, {nullptr, 3}, true), "is null"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_sync_role(engine, {"t", SIZE_MAX}, true), "2 GiB"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_catalog(engine, nullptr), "catalog is null"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_leadership(engine, nullptr), "leadership is null"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_leadership(engine, &no_id), "topic id"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_leadership_lost(engine, {name, -1}), "negative"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_committed(engine, {kmirror_text(".."), 0}, 1), "name"));
  EXPECT_TRUE(Invalid(kmirror_engine_on_rate_share(engine, name, std::nan("")), "share"));
  EXPECT_TRUE(Invalid(kmirror_engine_collect_metrics(engine, nullptr, nullptr), "is null"));
  EXPECT_TRUE(Invalid(kmirror_engine_handle_admin(engine, name, nullptr), "is null"));
  EXPECT_TRUE(Invalid(kmirror_engine_handle_admin(engine, name, &anyone), "both"));
  EXPECT_TRUE(Invalid(kmirror_engine_handle_admin(engine, name, &caller), "mirror admin"));
  EXPECT_EQ(Call(wire::ListClusterMirrorsRequest{}).status(), absl::OkStatus());
}

TEST_F(CHost, RefusesABadCommandWithoutAnAnswer) {
  ASSERT_EQ(Create(), KMIRROR_OK);
  const auto refused = [&](kmirror_command command, const char* cause) {
    const auto done = [](void*, kmirror_code, kmirror_slice) { FAIL(); };
    return Refused(kmirror_engine_command(engine, &command, done, nullptr), KMIRROR_INVALID, cause);
  };
  constexpr size_t kSize = sizeof(kmirror_command);
  EXPECT_TRUE(refused({}, "size is 0"));
  EXPECT_TRUE(refused({.size = kSize}, "action"));
  EXPECT_TRUE(refused({.size = kSize, .action = KMIRROR_ACTION_DELETE + 1}, "action"));
  EXPECT_TRUE(refused({.size = kSize, .action = KMIRROR_ACTION_STOP, .topic_count = 1}, "is null"));
  EXPECT_TRUE(
      refused({.size = kSize, .action = KMIRROR_ACTION_DELETE, .topic_count = 1}, "no topics"));
  EXPECT_TRUE(
      refused({.size = kSize, .action = KMIRROR_ACTION_START, .setting_count = 1}, "no settings"));
}

TEST_F(CHost, GivesTheClientItsOAuthTokens) {
  kmirror_token asked = {};
  host.context = &asked;
  host.get_oauth_token = [](void* context, kmirror_slice mirror, const kmirror_setting* settings,
                            size_t setting_count, const kmirror_setting* options,
                            size_t option_count, kmirror_token token) {
    Input in;
    EXPECT_EQ(in.View(mirror), "m");
    EXPECT_EQ(SettingsFromC(in, settings, setting_count), Properties({{"url", "there"}}));
    EXPECT_EQ(SettingsFromC(in, options, option_count), Properties({{"scope", "all"}}));
    *static_cast<kmirror_token*>(context) = token;
  };
  absl::StatusOr<std::string> got;
  const auto log_in = [&] {
    ReadHostConfig(&host).value().client.token_provider(
        {"m", {{"url", "there"}}, {{"scope", "all"}}}, [&](auto token) { got = std::move(token); });
    return asked;
  };
  ASSERT_EQ(kmirror_complete_bytes(log_in(), kmirror_text("a.b")), KMIRROR_OK);
  EXPECT_EQ(got.value(), "a.b");
  ASSERT_EQ(kmirror_fail(log_in(), KMIRROR_RETRIABLE, kmirror_text("sealed")), KMIRROR_OK);
  EXPECT_EQ(got.status(), RetriableError("sealed"));
}

TEST_F(CHost, GivesTheClientItsSaslMechanisms) {
  struct Seen {
    std::string step;
    kmirror_token token = {};
    uint64_t stepped = 0;
    uint64_t ended = 0;
  } seen;
  const kmirror_slice texts[] = {kmirror_text("OWN"), kmirror_text("own")};
  host.context = &seen;
  host.sasl_mechanisms = texts;
  host.sasl_mechanism_count = 1;
  EXPECT_THAT(std::string(ReadHostConfig(&host).status().message()), HasSubstr("sasl_step"));
  host.sasl_step = [](void* context, const kmirror_sasl_login* login, kmirror_slice challenge,
                      kmirror_token token) {
    Input in;
    *static_cast<Seen*>(context) = {
        in.Text(login->mechanism) + in.Text(login->mirror) + in.Text(login->broker_host) +
            in.Text(login->settings->value) + in.Text(login->options->value) + in.Text(challenge),
        token, login->id};
  };
  host.sasl_end = [](void* context, uint64_t id) { static_cast<Seen*>(context)->ended = id; };
  auto session = ReadHostConfig(&host).value().client.sasl_mechanisms.at("OWN")(
      {"m", {{"k", "s"}}, {{"k", "o"}}, "OWN", "h"});
  const auto step = [&](size_t messages) {
    absl::StatusOr<std::optional<std::string>> got;
    session->Step("c", [&](auto message) { got = std::move(message); });
    EXPECT_EQ(kmirror_complete_texts(seen.token, texts, messages), KMIRROR_OK);
    return got;
  };
  EXPECT_EQ(step(1).value(), "OWN");
  EXPECT_EQ(seen.step, "OWNmhsoc");
  EXPECT_EQ(step(0).value(), std::nullopt);
  EXPECT_FALSE(step(2).ok());
  EXPECT_NE(seen.ended, seen.stepped);
  session.reset();
  EXPECT_EQ(seen.ended, seen.stepped);
  host.sasl_mechanism_count = 2;
  EXPECT_THAT(std::string(ReadHostConfig(&host).status().message()), HasSubstr("capitals"));
}

TEST_F(CHost, AsksTheCallerForItsRights) {
  ASSERT_EQ(Create(), KMIRROR_OK);
  static std::string asked;
  const auto deny = [](void* /*context*/, int8_t operation, int8_t resource, kmirror_slice name) {
    asked = absl::StrCat(operation, " ", resource, " ", absl::string_view(name.data, name.size));
    return false;
  };
  EXPECT_EQ(ErrorCodeOf(Call(wire::DeleteClusterMirrorRequest{.mirror_name = "m"}, deny).status()),
            ErrorCode::kClusterMirrorAuthorizationFailed);
  EXPECT_EQ(asked, "6 8 m");
}

// Mirroring.

class Mirroring : public CHost {
 protected:
  void SetUp() override {
    std::filesystem::remove_all(directory);
    source = broker::Broker::Start({.disk = {.directory = directory}}).value();
    Await<TopicId>([&](auto done) {
      source->store().metadata().CreateTopic({.name = "t", .partition_count = 1}, std::move(done));
    });
  }

  // Gives the source's whole log.
  std::string Produce(int batches) {
    disk::PartitionLogs& log = source->store().logs();
    const disk::ClientTarget target = {.partition = {"t", 0}};
    for (int i = 0; i < batches; ++i) {
      const std::string value(2000, static_cast<char>('a' + i));
      const absl::Cord batch(wire::EncodeBatch({.records = {{.value = value}}}).value());
      Await<disk::ProduceResult>([&](auto done) { log.Produce({target, batch}, std::move(done)); });
    }
    const disk::ConsumeRequest all = {.target = target, .offset = Offset(0), .max_bytes = 1 << 20};
    return std::string(
        Await<disk::ConsumeResult>([&](auto done) { log.Consume(all, std::move(done)); }).batches);
  }

  absl::Status CreateMirror(Properties settings = {}) {
    settings["bootstrap.servers"] = source->address().ToString();
    return Do(KMIRROR_ACTION_CREATE, {}, settings);
  }

  absl::Status Start() { return Do(KMIRROR_ACTION_START, {"t"}); }

  void StartMirror() {
    ASSERT_EQ(Create(), KMIRROR_OK) << kmirror_last_error();
    ASSERT_EQ(CreateMirror(), absl::OkStatus());
    ASSERT_EQ(Start(), absl::OkStatus());
  }

  wire::DescribedPartition Partition() {
    const auto described = Call(wire::DescribeClusterMirrorsRequest{.include_mirror_offset = true});
    const auto& partitions = described.value().mirrors.at(0).topics.at(0).partitions;
    return partitions.empty() ? wire::DescribedPartition() : partitions[0];
  }

  // By name, those whose label "mirror" is "m".
  std::map<std::string, double> Metrics() {
    using Promise = std::promise<std::map<std::string, double>>;
    const auto take = [](void* context, kmirror_code, const kmirror_metric* all, size_t count) {
      Input in;
      std::map<std::string, double> values;
      for (const kmirror_metric& metric : in.Array(all, count)) {
        if (SettingsFromC(in, metric.labels, metric.label_count)["mirror"] != "m") continue;
        values[in.Text(metric.name)] = metric.value;
      }
      std::unique_ptr<Promise>(static_cast<Promise*>(context))->set_value(values);
    };
    auto* promise = new Promise;
    auto future = promise->get_future();
    EXPECT_EQ(kmirror_engine_collect_metrics(engine, take, promise), KMIRROR_OK);
    return Get(std::move(future));
  }

  const std::string directory = testing::TempDir() + "/source";
  std::unique_ptr<broker::Broker> source;
};

TEST_F(Mirroring, AHostInPlainCMirrorsAndFailsOver) {
  Produce(3);
  StartMirror();
  const std::string batches = Produce(4);
  ASSERT_TRUE(Eventually([&] { return Partition().destination_offset == Offset(7); }));
  EXPECT_EQ(Partition().state, "MIRRORING");
  EXPECT_EQ(Metrics().at("kmirror_appended_bytes_total"), batches.size());

  ASSERT_EQ(Do(KMIRROR_ACTION_PAUSE), absl::OkStatus());
  ASSERT_TRUE(Eventually([&] { return Partition().state == "PAUSED"; }));
  ASSERT_EQ(Do(KMIRROR_ACTION_RESUME, {"t.*"}), absl::OkStatus());
  ASSERT_TRUE(Eventually([&] { return Partition().state == "MIRRORING"; }));

  ASSERT_EQ(source->Stop(), absl::OkStatus());
  ASSERT_EQ(Do(KMIRROR_ACTION_STOP), absl::OkStatus());
  ASSERT_TRUE(Eventually([&] { return Partition().writable; }));
  EXPECT_EQ(Do(KMIRROR_ACTION_DELETE), absl::OkStatus());
  EXPECT_THAT(Call(wire::ListClusterMirrorsRequest{}).value().mirrors, testing::IsEmpty());
  Destroy();
  const std::string copy = Input().Text(c_host_batches(store, 0));
  ASSERT_THAT(copy, testing::StartsWith(batches));
  EXPECT_TRUE(wire::ParseBatchHeader(copy.substr(batches.size())).value().resets_producers());
}

TEST_F(Mirroring, TheExampleCopiesEveryBatchAndEndsWithAReset) {
  std::string copied;
  for (const auto& batch : wire::ScanHeaders(absl::Cord(Produce(3)), wire::CrcCheck::kVerify)) {
    absl::StrAppend(&copied, "t-0 offsets ", batch.base_offset.value(), "-",
                    batch.last_offset.value(), " epoch ", batch.leader_epoch.value(), " crc ",
                    batch.crc, "\n");
  }
  const std::string example = "examples/c_host/kmirror-c-host " + source->address().ToString();
  const auto [status, printed] = Execute(example + " t");
  EXPECT_EQ(status, 0);
  EXPECT_THAT(printed, testing::MatchesRegex(copied + "t-0 offsets 3-3 .* MIRROR_PID_RESET\n"));
  EXPECT_THAT(Execute(example + " absent 2>&1"), testing::Pair(1, HasSubstr("absent")));
}

TEST_F(Mirroring, ALoneEngineSyncsTopicConfigsUnasked) {
  std::atomic<bool> asked = false;
  const kmirror_sync_target sync = {
      .size = sizeof(sync),
      .context = &asked,
      .describe_topic_configs = [](void* context, const kmirror_topic_query* topics, size_t count) {
        *static_cast<std::atomic<bool>*>(context) = true;
        for (size_t i = 0; i < count; ++i) kmirror_complete_settings(topics[i].token, nullptr, 0);
      }};
  const kmirror_setting often = {kmirror_text("mirror.metadata.refresh.interval.ms"),
                                 kmirror_text("10")};
  host.sync_target = &sync;
  host.settings = &often;
  host.setting_count = 1;
  StartMirror();
  EXPECT_TRUE(Eventually([&] { return asked.load(); }));
  Destroy();
}

TEST_F(Mirroring, AStartPassesOnItsWarnings) {
  const kmirror_sync_target sync = {
      .size = sizeof(sync),
      .describe_topic_configs = [](void*, const kmirror_topic_query* topics, size_t count) {
        for (size_t i = 0; i < count; ++i) {
          kmirror_fail(topics[i].token, KMIRROR_FAILED, kmirror_text("no settings today"));
        }
      }};
  host.sync_target = &sync;
  ASSERT_EQ(Create(), KMIRROR_OK);
  ASSERT_EQ(CreateMirror(), absl::OkStatus());
  EXPECT_THAT(std::string(Do(KMIRROR_ACTION_START, {"absent", "t"}).message()),
              testing::HasSubstr("no settings today"));
}

TEST_F(Mirroring, ACommandSaysWhatFailed) {
  ASSERT_EQ(Create(), KMIRROR_OK);
  EXPECT_EQ(ToCode(Do(KMIRROR_ACTION_STOP)), KMIRROR_NOT_FOUND);
  ASSERT_EQ(CreateMirror({{"topics.exclude", "x"}}), absl::OkStatus());
  EXPECT_EQ(ToCode(CreateMirror()), KMIRROR_CONFLICT);
  EXPECT_EQ(ToCode(Do(KMIRROR_ACTION_ALTER, {}, {{"fetch.min.bytes", "x"}})), KMIRROR_INVALID);
  EXPECT_THAT(std::string(Do(KMIRROR_ACTION_START, {"absent", "t"}).message()),
              testing::StartsWith("absent: "));
  EXPECT_TRUE(Eventually([&] { return Partition().state == "MIRRORING"; }));

  const auto setting_count = [&] {
    return Call(wire::DescribeClusterMirrorsRequest{}).value().mirrors.at(0).config.size();
  };
  const size_t before = setting_count();
  ASSERT_EQ(Do(KMIRROR_ACTION_ALTER, {}, {{"fetch.min.bytes", "2"}}), absl::OkStatus());
  EXPECT_EQ(setting_count(), before + 1);
  ASSERT_EQ(Do(KMIRROR_ACTION_ALTER, {}, {{"bootstrap.servers", source->address().ToString()}}),
            absl::OkStatus());
  EXPECT_EQ(setting_count(), before - 1);
}

TEST_F(Mirroring, AnAppendsBatchesOutliveTheEngine) {
  static std::promise<std::pair<kmirror_slice, kmirror_token>> held;
  held = {};
  logs.append = [](void* /*context*/, const kmirror_leadership* /*leadership*/, int64_t /*end*/,
                   kmirror_slice batches,
                   kmirror_token token) { held.set_value({batches, token}); };
  auto append = held.get_future();
  const std::string batches = Produce(5);
  StartMirror();
  const auto [shared, token] = Get(std::move(append));
  Destroy();
  EXPECT_EQ(Input().Text(shared), batches);
  EXPECT_EQ(kmirror_complete_append(token, 5, 5), KMIRROR_OK);
}

TEST_F(Mirroring, ABadAnswerFailsThePartitionWithItsCause) {
  logs.describe = [](void* /*context*/, const kmirror_leadership* /*leadership*/,
                     kmirror_token token) { kmirror_complete(token); };
  StartMirror();
  EXPECT_TRUE(Eventually([&] {
    return absl::StrContains(Partition().error_message.value_or(""), "the host's answer is bad");
  }));
}

TEST_F(Mirroring, NoLocalFileMayBeNamedUnlessTheHostAllowsIt) {
  const std::string file = directory + "/absent.pem";
  const Properties tls = {{"security.protocol", "SSL"},
                          {"ssl.truststore.type", "PEM"},
                          {"ssl.truststore.location", file}};
  ASSERT_EQ(Create(), KMIRROR_OK);
  EXPECT_THAT(std::string(CreateMirror(tls).message()), HasSubstr("does not allow reading"));
  Destroy();

  host.may_read_file = [](void* /*context*/, kmirror_slice path) {
    return absl::EndsWith({path.data, path.size}, ".pem");
  };
  ASSERT_EQ(Create(), KMIRROR_OK);
  EXPECT_THAT(std::string(CreateMirror(tls).message()), HasSubstr("No such file"));
}

TEST_F(Mirroring, TheOperatorNamesTheFoldersOfCredentials) {
  const auto error_with = [&](const std::string& file) {
    return std::string(
        CreateMirror({{"security.protocol", "SSL"}, {"ssl.keystore.location", file}}).message());
  };
  const std::string allowed = directory + "/mirrors";
  kmirror_setting dirs = {kmirror_text("mirror.credential.dirs"), kmirror_text("mirrors")};
  host.settings = &dirs;
  host.setting_count = 1;
  EXPECT_NE(Create(), KMIRROR_OK);

  dirs.value = kmirror_text(allowed.c_str());
  ASSERT_EQ(Create(), KMIRROR_OK);
  EXPECT_THAT(error_with(allowed + "/absent.pem"), HasSubstr("No such file"));
  EXPECT_THAT(error_with(directory + "/absent.pem"), HasSubstr("mirror.credential.dirs"));
}

TEST_F(Mirroring, OAuthWithoutATokenUrlNeedsTheHostsFunction) {
  // With the source's id, a mirror is created without a login.
  const Properties oauth = {{"security.protocol", "SASL_PLAINTEXT"},
                            {"sasl.mechanism", "OAUTHBEARER"},
                            {"source.cluster.id", "elsewhere"}};
  ASSERT_EQ(Create(), KMIRROR_OK);
  EXPECT_THAT(std::string(CreateMirror(oauth).message()), HasSubstr("token.endpoint.url"));
  Destroy();

  host.get_oauth_token = [](void*, kmirror_slice, const kmirror_setting*, size_t,
                            const kmirror_setting*, size_t, kmirror_token token) {
    kmirror_complete_bytes(token, kmirror_text("a.b"));
  };
  ASSERT_EQ(Create(), KMIRROR_OK);
  EXPECT_EQ(CreateMirror(oauth), absl::OkStatus());
}

TEST_F(Mirroring, CannotBeDestroyedOnItsOwnThread) {
  static kmirror_code outcome;
  host.context = store;
  host.find_hazards = [](void* context, kmirror_token token) {
    outcome = kmirror_engine_destroy(*c_host_engine(static_cast<c_host*>(context)));
    kmirror_complete_texts(token, nullptr, 0);
  };
  ASSERT_EQ(Create(), KMIRROR_OK);
  ASSERT_EQ(CreateMirror(), absl::OkStatus());
  EXPECT_EQ(Call(wire::DescribeClusterMirrorsRequest{}).status(), absl::OkStatus());
  EXPECT_EQ(outcome, KMIRROR_INVALID);
}

TEST_F(Mirroring, AnswersWaitingCallersWhenItIsDestroyed) {
  std::promise<kmirror_token> asked;
  host.context = &asked;
  host.find_hazards = [](void* context, kmirror_token token) {
    static_cast<std::promise<kmirror_token>*>(context)->set_value(token);
  };
  ASSERT_EQ(Create(), KMIRROR_OK);
  ASSERT_EQ(CreateMirror(), absl::OkStatus());
  std::future<Answer> answer = Send(wire::DescribeClusterMirrorsRequest{});
  const kmirror_token token = Get(asked.get_future());
  Destroy();
  EXPECT_TRUE(IsOutcomeUnknown(Get(std::move(answer)).status()));
  EXPECT_EQ(kmirror_complete_texts(token, nullptr, 0), KMIRROR_OK);
}

void ReportHazard(void* /*context*/, kmirror_token token) {
  const kmirror_slice hazard = kmirror_text("broker 3 has no gate");
  kmirror_complete_texts(token, &hazard, 1);
}

TEST_F(Mirroring, AHazardRefusesAStartAndShowsInADescribe) {
  host.find_hazards = ReportHazard;
  ASSERT_EQ(Create(), KMIRROR_OK);
  ASSERT_EQ(CreateMirror(), absl::OkStatus());
  EXPECT_THAT(Call(wire::DescribeClusterMirrorsRequest{}).value().warnings,
              testing::ElementsAre("broker 3 has no gate"));
  EXPECT_THAT(std::string(Start().message()), HasSubstr("broker 3 has no gate"));
}

TEST_F(Mirroring, NothingIsReadBeyondTheSizeOfAnOlderStruct) {
  host.find_hazards = ReportHazard;
  host.size = offsetof(kmirror_host, find_hazards);
  StartMirror();
  EXPECT_THAT(Call(wire::DescribeClusterMirrorsRequest{}).value().warnings, testing::IsEmpty());
}

// The shared library.

TEST(SharedLibrary, ExportsTheHeadersFunctionsAndNothingElse) {
  std::ostringstream header;
  for (const auto& file : std::filesystem::recursive_directory_iterator("capi")) {
    if (file.path().extension() == ".h") header << std::ifstream(file.path()).rdbuf();
  }
  const std::string text = header.str();
  const RE2 declaration(R"(\n[a-z][a-z_0-9* ]* (kmirror_\w+)\()");
  std::set<std::string> declared = {"KMIRROR_1", "kmirror_private_shared"};
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, declaration, &name);) declared.insert(name);

  std::set<std::string> exported;
  const auto [status, symbols] =
      Execute("nm --dynamic --defined-only --portability capi/libkmirror.so");
  EXPECT_EQ(status, 0);
  for (const absl::string_view line : absl::StrSplit(symbols, '\n', absl::SkipEmpty())) {
    exported.emplace(line.substr(0, line.find_first_of("@ ")));
  }
  EXPECT_EQ(exported, declared);
}

}  // namespace
}  // namespace kmirror::capi
