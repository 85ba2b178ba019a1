// The clients of an exactly-once story: transfers between accounts, and a job of two stages.
//
// The job reads kTopic and writes `mid`. Its second stage reads that, writes `out`, and counts in
// `changelog`. Each of its records has the value of the input that it stands for.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_APPLICATIONS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_APPLICATIONS_H_

#include <string>
#include <vector>

#include "kmirror/testkit/internal/cluster/transactional_producer.h"
#include "kmirror/testkit/simulator/internal/stage.h"

namespace kmirror::testkit::simulator {

inline constexpr const char* kAccounts = "accounts";
inline constexpr const char* kMid = "mid";
inline constexpr const char* kOut = "out";
inline constexpr const char* kChangelog = "changelog";
inline constexpr const char* kJobGroup = "job";

class Applications {
 public:
  // Chooses which of them run, and creates their topics.
  Applications(Stage& stage, model::Cluster& first);

  const std::vector<std::string>& topics() const { return topics_; }
  bool uses_only_version_2() const { return version_2_share_ == 1; }

  // They begin from what that cluster has. Those on another one must have been killed.
  void Start(model::Cluster& cluster);
  // Some of those that are not waiting for a broker take a step.
  void Work();
  // Commits what is open.
  void Finish();
  void Kill();

 private:
  enum class Role : uint8_t { kTransfers, kFirstStage, kSecondStage };

  struct Worker {
    Role role = Role::kTransfers;
    std::string id;
    model::TransactionalProducer* producer = nullptr;
    bool open = false;
    // Tasks move between workers, but only one has an input at a time.
    const model::Partition* input = nullptr;
  };

  void AddWorkers(Role role, const char* name);
  void AddTopic(model::Cluster& cluster, const char* name, int32_t partitions, Properties config);
  model::Partition& AnyOf(const char* topic);
  bool Transfer(Worker& worker);
  bool Process(Worker& worker);
  void End(Worker& worker);

  model::Random& random_;
  model::Cluster* cluster_ = nullptr;
  std::vector<std::string> topics_ = {kTopic};
  std::vector<Worker> workers_;
  double version_2_share_ = 0;
  double abort_share_ = 0;
  // `accounts` also gets records outside transactions.
  bool mixed_ = false;
};

// Whether the cluster's coordinators have nothing left to do.
bool CoordinatorsRest(const model::Cluster& cluster);

// The first input that the job has emitted, or would if it ran on to the end, other than once; or a
// count that is wrong. Empty if there is none, or no job.
std::string MiscountedInput(model::Cluster& cluster, bool outputs_may_outlive_inputs);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_EXACTLY_ONCE_APPLICATIONS_H_
