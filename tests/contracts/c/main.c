// A plain C program on libkmirror.so and libkmirror_testkit.so. Its host passes every check and
// story, and fails the right check with each defect.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/contracts/c/cluster.h"

enum { CHECKS_MAX = 512, SEEDS = 30 };

static cluster the_cluster;
// The reports of the last run.
static char reports[1 << 16];
static int failures = 0;

static void report(void* context, kmirror_slice failure) {
  (void)context;
  const size_t used = strlen(reports);
  (void)snprintf(reports + used, sizeof(reports) - used, "%.*s\n", (int)failure.size, failure.data);
}

static kmirror_harness harness_with(defect wanted) {
  reports[0] = '\0';
  the_cluster.defect = wanted;
  kmirror_harness harness = harness_of(&the_cluster);
  harness.report = report;
  return harness;
}

static void expect(bool condition, const char* what) {
  if (condition) return;
  ++failures;
  printf("FAILED: %s\n%s(the last error: %s)\n", what, reports, kmirror_last_error());
}

static void test_a_sound_host_passes_every_check(void) {
  static kmirror_slice names[CHECKS_MAX];
  const size_t count = kmirror_contract_checks(names, CHECKS_MAX);
  if (count > CHECKS_MAX || count != kmirror_contract_checks(NULL, 0)) abort();
  for (size_t i = 0; i < count; ++i) {
    const kmirror_harness harness = harness_with(SOUND);
    expect(kmirror_contract_run(names[i], &harness) == KMIRROR_OK && reports[0] == '\0',
           names[i].data);
  }
  printf("%zu checks\n", count);
}

static void expect_caught(defect wanted, const char* check, const char* text) {
  const kmirror_harness harness = harness_with(wanted);
  expect(kmirror_contract_run(kmirror_text(check), &harness) == KMIRROR_FAILED &&
             strstr(reports, text) != NULL && strstr(reports, kmirror_last_error()) == reports,
         check);
}

static void test_each_defect_is_caught(void) {
  expect_caught(FORGETS_THE_LAST_EPOCH, "LogStore/ATrimThatEmptiesTheLogKeepsItsLastEpoch",
                "epochs and their first offsets");
  expect_caught(REFUSES_A_BATCH_BELOW_AN_EMPTY_LOGS_END,
                "LogStore/AnEmptyLogTakesABatchThatBeginsBelowItsEnd", "begins below the end");
  expect_caught(KNOWS_ONLY_ITS_CLIENTS_PRODUCERS,
                "LogStore/AProducersRetryOfAnAppendedBatchIsADuplicate", "stored twice");
  expect_caught(REFUSES_FOR_GOOD_WHILE_STOPPED,
                "LogStore/AStoppedTopicsGateAsksClientsToRetryAndAnOrdinaryTopicHasNone",
                "about to open");
  expect_caught(FORGETS_ITS_CATALOG, "MetadataLog/TheCatalogSurvivesACrash", "AllLearn");
  expect_caught(CLAMPS_NOTHING, "SyncTarget/AClampLowersAGroupThatHasMembersToo", "5@0");
  expect_caught(STARTS_NO_BROKER, "LogStore/ANewLogIsEmpty", "kmirror_stand_in_create");
}

static void test_a_sound_host_lives_through_the_stories(void) {
  for (uint64_t seed = 1; seed <= SEEDS; ++seed) {
    const kmirror_harness harness = harness_with(SOUND);
    expect(kmirror_simulate(seed, &harness) == KMIRROR_OK && reports[0] == '\0', "a story");
  }
}

static void test_a_story_finds_a_defect_and_finds_it_again(void) {
  static char first[sizeof(reports)];
  for (uint64_t seed = 1; seed <= 10 * (uint64_t)SEEDS; ++seed) {
    kmirror_harness harness = harness_with(FORGETS_THE_LAST_EPOCH);
    if (kmirror_simulate(seed, &harness) == KMIRROR_OK) continue;
    printf("seed %" PRIu64 " finds the defect:\n%s", seed, reports);
    expect(strstr(reports, "last epoch") != NULL, "the story names the difference");
    memcpy(first, reports, sizeof(reports));
    harness = harness_with(FORGETS_THE_LAST_EPOCH);
    expect(kmirror_simulate(seed, &harness) == KMIRROR_FAILED && strcmp(first, reports) == 0,
           "the seed replays");
    return;
  }
  expect(false, "a story finds the defect");
}

static void expect_refused(kmirror_code code, kmirror_code expected, const char* error) {
  expect(code == expected && strstr(kmirror_last_error(), error) != NULL, error);
}

static void test_bad_input_is_named(void) {
  const kmirror_slice check = kmirror_text("LogStore/ANewLogIsEmpty");
  kmirror_harness harness = harness_with(SOUND);
  expect_refused(kmirror_contract_run(kmirror_text("LogStore/Nothing"), &harness),
                 KMIRROR_NOT_FOUND, "LogStore/Nothing");
  expect_refused(kmirror_contract_run(check, NULL), KMIRROR_INVALID, "kmirror_harness is null");
  harness.flags = UINT64_C(1) << 40;
  expect_refused(kmirror_contract_run(check, &harness), KMIRROR_INVALID, "flags");
  harness.crash = NULL;
  expect_refused(kmirror_simulate(1, &harness), KMIRROR_INVALID, "lacks the function crash");
  kmirror_stand_in* stand_in = NULL;
  expect_refused(kmirror_stand_in_create(NULL, NULL, &stand_in), KMIRROR_INVALID, "check is null");
  expect_refused(kmirror_stand_in_on_catalog(NULL, NULL), KMIRROR_INVALID, "stand-in is null");

  harness = harness_with(SOUND);
  harness.set_asleep = NULL;
  const kmirror_slice sleeps = kmirror_text("LogStore/OnlyTheWaitForAllReplicasNamesThoseAsleep");
  expect_refused(kmirror_contract_run(sleeps, &harness), KMIRROR_FAILED, "set_asleep");
}

int main(void) {
  test_a_sound_host_passes_every_check();
  test_each_defect_is_caught();
  test_a_sound_host_lives_through_the_stories();
  test_a_story_finds_a_defect_and_finds_it_again();
  test_bad_input_is_named();
  return failures == 0 ? 0 : 1;
}
