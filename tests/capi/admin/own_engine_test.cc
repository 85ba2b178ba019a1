// A host in plain C, which has no listener, operates its own engine.
#include <atomic>
#include <cstdio>
#include <future>
#include <utility>

#include "examples/c_host/c_host.h"
#include "tests/capi/admin/fixture.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" bool cut_over(kmirror_engine* engine, const char* mirror, FILE* out);

namespace kmirror::capi {
namespace {

// The first status that was given, with copies of its texts.
struct Seen {
  kmirror_code code = KMIRROR_OK;
  size_t count = 0;
  kmirror_partition_status numbers = {};
  std::string name;
  std::string waiting_for;
  std::string error;
};

void See(void* context, kmirror_code code, const kmirror_partition_status* const* statuses,
         size_t count) {
  Seen seen{code, count};
  if (count > 0) {
    Input in;
    const kmirror_partition_status& first = seen.numbers = *statuses[0];
    seen.name = in.Text(first.mirror) + "/" + FromC(in, first.partition).ToString();
    seen.waiting_for = in.Text(first.waiting_for);
    seen.error = in.Text(first.error);
  }
  std::unique_ptr<std::promise<Seen>>(static_cast<std::promise<Seen>*>(context))->set_value(seen);
}

class OwnEngine : public testing::Test {
 protected:
  enum class Fault { kNone, kRetriable, kCorrupt };

  OwnEngine() {
    source.CreateTopic({"first", "second"});
    fault = Fault::kNone;
    logs.append = [](void* context, const kmirror_leadership* leadership, int64_t end,
                     kmirror_slice batches, kmirror_token token) {
      const Fault now = fault;
      if (now == Fault::kNone) {
        return c_host_log_store(nullptr).append(context, leadership, end, batches, token);
      }
      kmirror_fail(token, now == Fault::kCorrupt ? KMIRROR_CORRUPT : KMIRROR_RETRIABLE,
                   kmirror_text("the disk is ill"));
    };
  }
  ~OwnEngine() override {
    Destroy();
    c_host_destroy(store);
  }

  void Create() {
    ASSERT_EQ(kmirror_engine_create(&host, &engine), KMIRROR_OK) << kmirror_last_error();
    kmirror_admin* made = nullptr;
    ASSERT_EQ(kmirror_admin_for_engine(engine, &made), KMIRROR_OK);
    admin.reset(made);
    Do(admin, {.action = KMIRROR_ACTION_CREATE, .settings = source.settings()});
  }
  void Mirror() {
    Create();
    Do(admin, {.action = KMIRROR_ACTION_START, .topics = {"t"}});
    ASSERT_TRUE(Eventually([&] { return Status().numbers.lag == 0; }));
  }
  void Destroy() {
    EXPECT_EQ(kmirror_engine_destroy(engine), KMIRROR_OK);
    engine = nullptr;
  }

  Seen Status(const kmirror_partition* partition = nullptr) {
    auto* promise = new std::promise<Seen>;
    std::future<Seen> seen = promise->get_future();
    EXPECT_EQ(kmirror_engine_status(engine, partition, See, promise), KMIRROR_OK);
    return seen.get();
  }

  // Of the appends.
  static inline std::atomic<Fault> fault;
  Node source{"source"};
  Admin admin{nullptr, kmirror_admin_destroy};
  c_host* const store = c_host_create();
  kmirror_engine*& engine = *c_host_engine(store);
  kmirror_log_store logs = c_host_log_store(store);
  kmirror_metadata_log metadata = c_host_metadata_log(store);
  kmirror_host host = {.size = sizeof(host),
                       .cluster_id = kmirror_text("c-cluster"),
                       .log_store = &logs,
                       .metadata_log = &metadata,
                       .lacks = C_HOST_LACKS,
                       .abilities = KMIRROR_HOLDS_CLEANUP};
};

TEST_F(OwnEngine, TheStatusFollowsACutOver) {
  Mirror();
  const kmirror_partition partition = {kmirror_text("t"), 0};
  const Seen mirroring = Status(&partition);
  EXPECT_EQ(mirroring.count, 1);
  EXPECT_EQ(mirroring.name, "m/t-0");
  EXPECT_EQ(mirroring.numbers.size, sizeof(kmirror_partition_status));
  EXPECT_EQ(mirroring.numbers.state, KMIRROR_STATE_MIRRORING);
  EXPECT_EQ(mirroring.numbers.flags, 0);
  EXPECT_EQ(mirroring.numbers.source_offset, 2);
  EXPECT_EQ(mirroring.numbers.destination_offset, 2);
  EXPECT_EQ(mirroring.numbers.copied_bytes, source.Batches().size());
  EXPECT_GE(mirroring.numbers.last_fetch_age_ms, 0);
  EXPECT_EQ(Do(admin, {.action = KMIRROR_ACTION_VERIFY})["partitions"][0]["sameRecords"], 2);

  ASSERT_TRUE(source.Produce("third"));
  const std::string path = FreshPath("report");
  FILE* file = fopen(path.c_str(), "w+");
  ASSERT_NE(file, nullptr);
  EXPECT_TRUE(cut_over(engine, "m", file));
  ASSERT_EQ(fseek(file, 0, SEEK_SET), 0);
  EXPECT_EQ(Json::parse(file)["partitions"][0]["lastMirroredOffset"], 2);
  fclose(file);

  const Seen stopped = Status();
  EXPECT_EQ(stopped.numbers.state, KMIRROR_STATE_STOPPED);
  EXPECT_EQ(stopped.numbers.flags, KMIRROR_STATUS_WRITABLE);
  EXPECT_EQ(stopped.numbers.lag, -1);
  Destroy();
  EXPECT_THAT(Input().Text(c_host_batches(store, 0)), testing::StartsWith(source.Batches()));
}

TEST_F(OwnEngine, APartitionThatIsNotMirroredHereHasNoStatus) {
  Create();
  EXPECT_EQ(Status().code, KMIRROR_OK);
  EXPECT_EQ(Status().count, 0);
  Do(admin, {.action = KMIRROR_ACTION_START, .topics = {"t"}});
  kmirror_partition other = {kmirror_text("t"), 1};
  EXPECT_EQ(Status(&other).code, KMIRROR_NOT_FOUND);

  other.index = -1;
  EXPECT_EQ(kmirror_engine_status(engine, &other, See, nullptr), KMIRROR_INVALID);
  EXPECT_EQ(kmirror_engine_status(nullptr, nullptr, See, nullptr), KMIRROR_INVALID);
  EXPECT_EQ(kmirror_engine_status(engine, nullptr, nullptr, nullptr), KMIRROR_INVALID);
}

TEST_F(OwnEngine, TheStatusSaysWhatAPartitionWaitsForAndADrainGivesUp) {
  Mirror();
  fault = Fault::kRetriable;
  ASSERT_TRUE(source.Produce("held up"));
  EXPECT_TRUE(Eventually([&] { return absl::StrContains(Status().waiting_for, "disk is ill"); }));
  EXPECT_EQ(Status().error, "");

  const Heard drain = Try(admin, {.action = KMIRROR_ACTION_STOP,
                                  .flags = KMIRROR_ADMIN_DRAIN,
                                  .timeout_ms = 100,
                                  .quiet_period_ms = 10});
  EXPECT_TRUE(drain.Is(KMIRROR_RETRIABLE, "nothing was stopped"));
  EXPECT_EQ(drain.json()["moving"][0]["topic"], "t");
  EXPECT_EQ(Status().numbers.flags & KMIRROR_STATUS_WRITABLE, 0);
}

TEST_F(OwnEngine, TheStatusSaysWhyAPartitionFailedUntilItIsRecovered) {
  const kmirror_setting no_retries = {kmirror_text("mirror.failed.retry.max.attempts"),
                                      kmirror_text("0")};
  host.settings = &no_retries;
  host.setting_count = 1;
  Mirror();
  fault = Fault::kCorrupt;
  ASSERT_TRUE(source.Produce("third"));
  ASSERT_TRUE(Eventually([&] { return Status().numbers.state == KMIRROR_STATE_FAILED; }));
  EXPECT_THAT(Status().error, testing::HasSubstr("the disk is ill"));
  EXPECT_EQ(Status().numbers.flags, KMIRROR_STATUS_NEEDS_RECOVERY);

  fault = Fault::kNone;
  Do(admin, {.action = KMIRROR_ACTION_RECOVER});
  EXPECT_TRUE(Eventually([&] { return Status().numbers.destination_offset == 3; }));
  EXPECT_EQ(Status().error, "");
}

TEST_F(OwnEngine, ACopyThatDiffersFailsAVerify) {
  static std::atomic<bool> forged;
  forged = false;
  logs.read = [](void* context, const kmirror_leadership* leadership, int64_t offset,
                 size_t max_bytes, kmirror_token token) {
    if (!forged || offset > 0) {
      return c_host_log_store(nullptr).read(context, leadership, offset, max_bytes, token);
    }
    kmirror_complete_bytes(token, ToC(wire::EncodeBatch({.records = {{.value = "x"}}}).value()));
  };
  Mirror();
  forged = true;
  const Heard heard = Try(admin, {.action = KMIRROR_ACTION_VERIFY});
  EXPECT_TRUE(heard.Is(KMIRROR_FAILED, "t-0 differs at offset 0"));
  EXPECT_EQ(heard.json()["partitions"][0]["result"], "different");
}

TEST_F(OwnEngine, ItMakesItsSourceWaitAndThenTakesOver) {
  Mirror();
  Do(admin, {.action = KMIRROR_ACTION_SYNCHRONOUS_ON});
  EXPECT_EQ(Status().numbers.flags, KMIRROR_STATUS_SYNCHRONOUS);
  ASSERT_TRUE(source.Produce("third"));
  EXPECT_EQ(Status().numbers.destination_offset, 3);
  Do(admin, {.action = KMIRROR_ACTION_SYNCHRONOUS_OFF});

  EXPECT_EQ(Do(admin, {.action = KMIRROR_ACTION_SWITCHOVER})["fence"], "writeGate");
  EXPECT_EQ(Status().numbers.flags, KMIRROR_STATUS_WRITABLE);
  EXPECT_FALSE(source.Produce("too late"));
}

TEST_F(OwnEngine, NoActionRunsOnAnEnginesThread) {
  Create();
  for (const Admin* each : {&std::as_const(admin), &source.admin()}) {
    std::packaged_task<Heard()> task([&] { return Try(*each, {.action = KMIRROR_ACTION_LIST}); });
    std::future<Heard> heard = task.get_future();
    const auto run = [](void* context, kmirror_code, const kmirror_partition_status* const*,
                        size_t) {
      auto own = std::move(*static_cast<decltype(task)*>(context));
      own();
    };
    ASSERT_EQ(kmirror_engine_status(engine, nullptr, run, &task), KMIRROR_OK);
    EXPECT_TRUE(heard.get().Is(KMIRROR_INVALID, "an engine's thread"));
  }
}

TEST_F(OwnEngine, AnAdminOutlivesItsEngine) {
  std::promise<kmirror_token> asked;
  host.context = &asked;
  host.find_hazards = [](void* context, kmirror_token token) {
    static_cast<std::promise<kmirror_token>*>(context)->set_value(token);
  };
  Create();
  const auto describe = [&] { return Try(admin, {.action = KMIRROR_ACTION_DESCRIBE}); };
  std::future<Heard> running = std::async(std::launch::async, describe);
  const kmirror_token token = asked.get_future().get();
  Destroy();
  EXPECT_TRUE(running.get().Is(KMIRROR_OUTCOME_UNKNOWN, "the engine has been destroyed"));
  EXPECT_TRUE(describe().Is(KMIRROR_OUTCOME_UNKNOWN, "the engine has been destroyed"));
  EXPECT_EQ(kmirror_complete_texts(token, nullptr, 0), KMIRROR_OK);
}

}  // namespace
}  // namespace kmirror::capi
