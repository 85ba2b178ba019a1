// The actions on a cluster that is reached by its address.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <sstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/cli/tool.h"
#include "tests/capi/admin/fixture.h"

namespace kmirror::capi {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// A member that is added later must not lie in what an older program left as padding.
static_assert(sizeof(kmirror_admin_request) ==
              offsetof(kmirror_admin_request, from) + sizeof(kmirror_slice));
static_assert(sizeof(kmirror_admin_listener) ==
              offsetof(kmirror_admin_listener, cancelled) + sizeof(void*));

// B has the mirror "m" of A, and A the mirror "back" of B.
class TwoClusters : public testing::Test {
 protected:
  TwoClusters() {
    a.CreateTopic({"first", "second"});
    OnB({.action = KMIRROR_ACTION_CREATE, .settings = a.settings()});
    OnA({.action = KMIRROR_ACTION_CREATE, .mirror = "back", .settings = b.settings()});
  }

  Json OnA(const Request& request) { return Do(a.admin(), request); }
  Json OnB(const Request& request) { return Do(b.admin(), request); }
  Json Described() { return OnB({.action = KMIRROR_ACTION_DESCRIBE}).at(0); }

  void Mirror() {
    OnB({.action = KMIRROR_ACTION_START, .topics = {"t"}});
    ASSERT_TRUE(Eventually([&] { return Described()["lag"] == 0; }));
  }

  // Gives the name of A's backup of the two records that B never got.
  std::string FailOverAndBack() {
    Mirror();
    OnB({.action = KMIRROR_ACTION_STOP});
    EXPECT_TRUE(a.Produce("stranded") && a.Produce("also stranded") && b.Produce("new"));
    const Json start = OnA({.action = KMIRROR_ACTION_START, .mirror = "back", .topics = {"t"}});
    EXPECT_EQ(start["partitions"][0]["cutRange"], Json({{"from", 2}, {"to", 4}}));
    return start["partitions"][0]["tail"]["tail"];
  }
  Json Backups() { return OnA({.action = KMIRROR_ACTION_SALVAGE, .mirror = ""})["tails"]; }

  Node a{"a"};
  Node b{"b"};
};

TEST_F(TwoClusters, AMirrorLivesItsWholeLife) {
  const Json plan =
      OnB({.action = KMIRROR_ACTION_START, .flags = KMIRROR_ADMIN_DRY_RUN, .topics = {"t.*"}});
  EXPECT_EQ(plan["partitions"][0]["copyRange"], Json({{"from", 0}, {"to", 2}}));
  EXPECT_EQ(OnB({.action = KMIRROR_ACTION_DESCRIBE}), Json::array());

  Mirror();
  EXPECT_EQ(b.Batches(), a.Batches());
  EXPECT_FALSE(b.Produce("too early"));
  EXPECT_EQ(OnB({.action = KMIRROR_ACTION_DESCRIBE, .flags = KMIRROR_ADMIN_FAILED}), Json::array());

  OnB({.action = KMIRROR_ACTION_ALTER, .settings = {{"client.id", "altered"}}});
  EXPECT_THAT(OnB({.action = KMIRROR_ACTION_LIST, .mirror = ""}).dump(), HasSubstr("altered"));
  OnB({.action = KMIRROR_ACTION_PAUSE});
  EXPECT_EQ(Described()["state"], "PAUSED");
  ASSERT_TRUE(a.Produce("third"));
  OnB({.action = KMIRROR_ACTION_RESUME, .topics = {"t"}});
  OnB({.action = KMIRROR_ACTION_STOP, .flags = KMIRROR_ADMIN_DRY_RUN});
  EXPECT_FALSE(b.Produce("still too early"));

  const Json drain =
      OnB({.action = KMIRROR_ACTION_STOP, .flags = KMIRROR_ADMIN_DRAIN, .quiet_period_ms = 10});
  EXPECT_EQ(drain["topics"][0]["drained"], true);
  EXPECT_TRUE(b.Has("third"));
  EXPECT_TRUE(b.Produce("ours"));

  const Heard deleted = Try(b.admin(), {.action = KMIRROR_ACTION_DELETE});
  EXPECT_TRUE(deleted.Is(KMIRROR_OK));
  EXPECT_THAT(deleted.warnings, Contains(HasSubstr("now forgotten")));
  EXPECT_TRUE(Try(b.admin(), {.action = KMIRROR_ACTION_DESCRIBE}).Is(KMIRROR_NOT_FOUND, "m"));
}

TEST_F(TwoClusters, AReportIsWhatTheToolPrints) {
  Mirror();
  const Heard heard = Try(b.admin(), {.action = KMIRROR_ACTION_VERIFY});
  ASSERT_TRUE(heard.Is(KMIRROR_OK));
  EXPECT_EQ(heard.json()["partitions"][0]["sameRecords"], 2);
  std::ostringstream out;
  EXPECT_EQ(cli::Run({"--bootstrap-server", b.address(), "--verify", "--mirror", "m", "--json"},
                     {.out = {out}}),
            0);
  EXPECT_THAT(heard.reports, ElementsAre(out.str()));
}

TEST_F(TwoClusters, ATopicThatFailsHoldsUpNoOther) {
  const Heard heard = Try(b.admin(), {.action = KMIRROR_ACTION_START, .topics = {"absent", "t"}});
  EXPECT_TRUE(heard.Is(KMIRROR_FAILED, "topic 'absent'"));
  EXPECT_THAT(heard.errors, ElementsAre(heard.last_error));
  EXPECT_EQ(heard.json()["partitions"][0]["aligned"], true);
  EXPECT_TRUE(Eventually([&] { return b.Has("second"); }));
}

TEST_F(TwoClusters, SalvageGivesBackWhatAFailbackTruncated) {
  const std::string name = FailOverAndBack();
  Request salvage{.action = KMIRROR_ACTION_SALVAGE, .mirror = "back", .export_path = "-"};
  const Heard streamed = Try(a.admin(), salvage);
  ASSERT_TRUE(streamed.Is(KMIRROR_OK));
  EXPECT_EQ(streamed.reports, Texts());
  ASSERT_EQ(streamed.records.size(), 2);
  EXPECT_EQ(Json::parse(streamed.records[0])["value"], "stranded");
  EXPECT_EQ(Json::parse(streamed.records[1])["value"], "also stranded");

  salvage.flags = KMIRROR_ADMIN_PURGE;
  salvage.tails = {name};
  salvage.export_path = FreshPath("export");
  EXPECT_EQ(OnA(salvage)["tails"][0]["exportedRecords"], 2);
  std::ifstream file(salvage.export_path);
  EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}),
            absl::StrJoin(streamed.records, ""));
  EXPECT_EQ(Backups(), Json::array());
}

TEST_F(TwoClusters, AnExportThatFailsPurgesNothing) {
  const std::string name = FailOverAndBack();
  const Heard refused = Try(
      a.admin(),
      {.action = KMIRROR_ACTION_SALVAGE, .mirror = "", .export_path = "-", .takes_records = false});
  EXPECT_TRUE(refused.Is(KMIRROR_FAILED, "cannot write"));
  EXPECT_EQ(refused.records.size(), 1);

  Request purge{.action = KMIRROR_ACTION_SALVAGE,
                .flags = KMIRROR_ADMIN_PURGE,
                .mirror = "",
                .tails = {name},
                .export_path = testing::TempDir()};
  EXPECT_TRUE(Try(a.admin(), purge).Is(KMIRROR_CONFLICT, "an export replaces nothing"));

  // The first request lists the backups, and the second would read one.
  purge.export_path = FreshPath("cancelled");
  purge.cancelled = [asked = 0]() mutable { return ++asked == 2; };
  EXPECT_TRUE(Try(a.admin(), purge).Is(KMIRROR_OUTCOME_UNKNOWN, "was not written"));
  EXPECT_FALSE(std::filesystem::exists(purge.export_path));
  EXPECT_EQ(Backups().at(0)["tail"], name);
}

TEST_F(TwoClusters, ASwitchoverMovesTheWritesAndIsNotCancelled) {
  Mirror();
  Request request{.action = KMIRROR_ACTION_SWITCHOVER,
                  .flags = KMIRROR_ADMIN_DRY_RUN,
                  .reverse = "back",
                  .cancelled = [] { return true; }};
  EXPECT_EQ(OnB(request)["fence"], "writeGate");
  ASSERT_TRUE(a.Produce("last on a"));

  request.flags = 0;
  EXPECT_EQ(OnB(request)["reverse"], "back");
  EXPECT_TRUE(b.Has("last on a"));
  EXPECT_FALSE(a.Produce("too late"));
  ASSERT_TRUE(b.Produce("first on b"));
  EXPECT_TRUE(Eventually([&] { return a.Has("first on b"); }));
}

TEST_F(TwoClusters, OnlyForceReopensASourceWhoseCopyIsOpen) {
  Mirror();
  OnB({.action = KMIRROR_ACTION_SWITCHOVER});
  EXPECT_TRUE(Try(b.admin(), {.action = KMIRROR_ACTION_SWITCHOVER, .flags = KMIRROR_ADMIN_ABORT})
                  .Is(KMIRROR_FAILED));
  EXPECT_FALSE(a.Produce("closed"));
  OnA({.action = KMIRROR_ACTION_SWITCHOVER, .flags = KMIRROR_ADMIN_ABORT | KMIRROR_ADMIN_FORCE});
  EXPECT_TRUE(Eventually([&] { return a.Produce("open"); }));
}

TEST_F(TwoClusters, ASynchronousWriteIsOnTheCopyOnceItIsAcknowledged) {
  Mirror();
  const Json on = OnB({.action = KMIRROR_ACTION_SYNCHRONOUS_ON, .source_settings = a.settings()});
  EXPECT_EQ(on["topics"], Json({"t"}));
  EXPECT_EQ(Described()["synchronous"], true);
  ASSERT_TRUE(a.Produce("waited for"));
  EXPECT_TRUE(b.Has("waited for"));

  OnB({.action = KMIRROR_ACTION_SYNCHRONOUS_OFF});
  OnB({.action = KMIRROR_ACTION_PAUSE});
  EXPECT_TRUE(a.Produce("not waited for"));
  EXPECT_FALSE(b.Has("not waited for"));
}

TEST_F(TwoClusters, ACancelledActionSendsNothingMore) {
  Mirror();
  const Heard early =
      Try(b.admin(), {.action = KMIRROR_ACTION_STOP, .cancelled = [] { return true; }});
  EXPECT_TRUE(early.Is(KMIRROR_OUTCOME_UNKNOWN, "cancelled"));
  EXPECT_EQ(Described()["state"], "MIRRORING");

  // The tool only warns of a pause that it could not follow.
  const Heard late = Try(b.admin(), {.action = KMIRROR_ACTION_PAUSE,
                                     .cancelled = [asked = 0]() mutable { return ++asked == 2; }});
  EXPECT_TRUE(late.Is(KMIRROR_OUTCOME_UNKNOWN, "cancelled"));
  EXPECT_TRUE(Eventually([&] { return Described()["state"] == "PAUSED"; }));
}

TEST_F(TwoClusters, NoSecretIsShown) {
  const std::string jaas =
      R"(org.apache.kafka.common.security.plain.PlainLoginModule required password="hunter2")";
  const Properties broken = {{"bootstrap.servers", a.address()},
                             {"security.protocol", "SASL_PLAINTEXT"},
                             {"sasl.mechanism", "PLAIN"},
                             {"sasl.jaas.config", jaas}};
  Mirror();
  OnB({.action = KMIRROR_ACTION_ALTER, .settings = {{"ssl.key.password", "hunter2"}}});
  const std::string listed = OnB({.action = KMIRROR_ACTION_LIST}).dump();
  EXPECT_THAT(listed, HasSubstr("ssl.key.password"));
  EXPECT_THAT(listed, Not(HasSubstr("hunter2")));
  for (const Request& request :
       {Request{.action = KMIRROR_ACTION_ALTER, .settings = broken},
        Request{.action = KMIRROR_ACTION_SWITCHOVER, .source_settings = broken}}) {
    const Heard heard = Try(b.admin(), request);
    EXPECT_TRUE(heard.Is(KMIRROR_INVALID, "sasl.jaas.config"));
    EXPECT_THAT(heard.errors, ElementsAre(Not(HasSubstr("hunter2"))));
  }
  const auto given = EachToC(broken);
  kmirror_admin* admin = nullptr;
  EXPECT_EQ(kmirror_admin_for_cluster(given.data(), given.size(), &admin), KMIRROR_INVALID);
  EXPECT_THAT(kmirror_last_error(), HasSubstr("sasl.jaas.config"));
  EXPECT_THAT(kmirror_last_error(), Not(HasSubstr("hunter2")));
}

TEST_F(TwoClusters, AWrongRequestIsRefusedBeforeAnythingIsSent) {
  constexpr kmirror_action kStop = KMIRROR_ACTION_STOP;
  constexpr kmirror_action kSalvage = KMIRROR_ACTION_SALVAGE;
  const std::pair<Request, const char*> mistakes[] = {
      {{.action = 0}, "action is not one"},
      {{.action = KMIRROR_ACTION_SYNCHRONOUS_OFF + 1}, "action is not one"},
      {{.action = kStop, .flags = 1U << 31}, "flags has a bit"},
      {{.action = kStop, .mirror = ""}, "--stop needs --mirror"},
      {{.action = kStop, .topics = {""}}, "--topics has an empty item"},
      {{.action = kStop, .topics = Texts(KMIRROR_ADMIN_ITEMS_MAX + 1, "t")}, "over 100000 items"},
      {{.action = kStop, .settings = a.settings()}, "--stop does not take --mirror-config"},
      {{.action = kStop, .timeout_ms = -1}, "--timeout: -1 ms"},
      {{.action = kStop, .timeout_ms = 86'400'001}, "from 1ms to 24h"},
      {{.action = kStop, .quiet_period_ms = 5}, "--quiet-period needs --drain"},
      {{.action = kStop, .reverse = "back"}, "--reverse needs --switchover"},
      {{.action = kStop, .source_settings = a.settings()}, "--source-command-config needs"},
      {{.action = kStop, .tails = {"x"}}, "--tail needs --salvage"},
      {{.action = kStop, .flags = KMIRROR_ADMIN_UNFENCED}, "--unfenced needs --switchover"},
      {{.action = kStop, .flags = KMIRROR_ADMIN_DRAIN | KMIRROR_ADMIN_DRY_RUN}, "--drain does not"},
      {{.action = KMIRROR_ACTION_DELETE, .flags = KMIRROR_ADMIN_DRY_RUN}, "--dry-run needs"},
      {{.action = KMIRROR_ACTION_CREATE}, "--create needs --mirror-config"},
      {{.action = KMIRROR_ACTION_START}, "--start needs --topics"},
      {{.action = KMIRROR_ACTION_START, .topics = {"t"}, .from = "whenever"}, "--from"},
      {{.action = kStop, .from = "latest"}, "--from needs --start"},
      {{.action = KMIRROR_ACTION_DESCRIBE, .topics = {"("}}, "bad pattern"},
      {{.action = KMIRROR_ACTION_SYNCHRONOUS_ON, .flags = KMIRROR_ADMIN_FORCE}, "--force needs"},
      {{.action = KMIRROR_ACTION_SYNCHRONOUS_OFF, .flags = KMIRROR_ADMIN_TRANSACTIONS},
       "--transactions needs"},
      {{.action = kSalvage, .flags = KMIRROR_ADMIN_PURGE}, "--purge needs --topics or --tail"},
      {{.action = kSalvage, .flags = KMIRROR_ADMIN_SET_ASIDE}, "--set-aside needs --export"},
      {{.action = kSalvage, .flags = KMIRROR_ADMIN_PURGE, .topics = {"t"}, .export_path = "-"},
       "--export to a file"},
      {{.action = kSalvage, .export_path = std::string("a\0b", 3)}, "--export has a zero byte"},
  };
  for (auto [request, cause] : mistakes) {
    request.cancelled = [] { return ADD_FAILURE() << "a request is on its way", true; };
    EXPECT_TRUE(Try(b.admin(), request).Is(KMIRROR_INVALID, cause)) << cause;
  }
  EXPECT_TRUE(Try(b.admin(), {.action = KMIRROR_ACTION_CREATE, .settings = a.settings()})
                  .Is(KMIRROR_CONFLICT, "exists"));
}

TEST_F(TwoClusters, BadPointersAndSizesAreNamed) {
  const auto refused = [](kmirror_code code, const char* cause) {
    EXPECT_EQ(code, KMIRROR_INVALID) << cause;
    EXPECT_THAT(kmirror_last_error(), HasSubstr(cause));
  };
  kmirror_admin* const admin = b.admin().get();
  kmirror_admin* made = admin;
  refused(kmirror_admin_for_cluster(nullptr, 0, &made), "bootstrap.servers");
  EXPECT_EQ(made, nullptr);
  refused(kmirror_admin_for_cluster(nullptr, 1, &made), "is null");
  refused(kmirror_admin_for_cluster(nullptr, 0, nullptr), "the place for the admin is null");
  refused(kmirror_admin_for_engine(nullptr, &made), "the engine is null");
  kmirror_admin_destroy(nullptr);

  struct {
    kmirror_admin_request known = {.size = sizeof(known), .action = KMIRROR_ACTION_SALVAGE};
    size_t newer = 1;
  } request;
  EXPECT_EQ(kmirror_admin_run(admin, &request.known, nullptr), KMIRROR_OK);
  refused(kmirror_admin_run(nullptr, &request.known, nullptr), "the admin is null");
  refused(kmirror_admin_run(admin, nullptr, nullptr), "kmirror_admin_request is null");
  const kmirror_admin_listener unsized = {};
  refused(kmirror_admin_run(admin, &request.known, &unsized), "kmirror_admin_listener.size");
  request.known.export_path = kmirror_text("-");
  refused(kmirror_admin_run(admin, &request.known, nullptr), "kmirror_admin_listener.record");
  request.known.size = offsetof(kmirror_admin_request, export_path);
  EXPECT_EQ(kmirror_admin_run(admin, &request.known, nullptr), KMIRROR_OK);
  request.known.size = sizeof(request);
  EXPECT_EQ(kmirror_admin_run(admin, &request.known, nullptr), KMIRROR_UNSUPPORTED);
}

TEST(NoCluster, AnAddressAtWhichNothingAnswersIsRetriedOnlyWithATimeout) {
  // The port stays ours, and refuses connections.
  const int holder = socket(AF_INET, SOCK_STREAM, 0);
  const absl::Cleanup closer = [holder] { close(holder); };
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  ASSERT_EQ(bind(holder, reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(holder, reinterpret_cast<sockaddr*>(&address), &size), 0);
  const std::string servers = absl::StrCat("127.0.0.1:", ntohs(address.sin_port));

  const Admin admin = AdminOf({{"bootstrap.servers", servers}});
  EXPECT_TRUE(Try(admin, {.action = KMIRROR_ACTION_LIST}).Is(KMIRROR_FAILED, servers));
  EXPECT_TRUE(
      Try(admin, {.action = KMIRROR_ACTION_LIST, .timeout_ms = 50}).Is(KMIRROR_RETRIABLE, servers));
}

}  // namespace
}  // namespace kmirror::capi
