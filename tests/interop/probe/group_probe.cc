// Prints what the source client finds in a cluster, one fact to a line. A mirror into the example
// broker could not show share groups, group configs or what is unstable.
#include <future>
#include <iostream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/client/tcp_source.h"
#include "kmirror/single_node_broker/command_line.h"

namespace kmirror {
namespace {

using Names = std::vector<std::string>;

class Probe {
 public:
  Probe(const std::string& address, Names names)
      : names_(std::move(names)),
        source_(client::MakeTcpSourceFactory(thread_.loop())
                    ->Create("probe", {{"bootstrap.servers", address}})
                    .value()) {}
  ~Probe() { thread_.Stop(); }

  // The names are the mirrored topics.
  void Offsets() {
    Describe();
    Round(std::cout);
  }

  // One round for each line of the input, as a mirror makes them. Each prints its count of lines.
  void Rounds() {
    Describe();
    for (std::string line; std::getline(std::cin, line);) {
      std::ostream nowhere(nullptr);
      std::cout << Round(nowhere) << '\n' << std::flush;
    }
  }

  void Replicas() {
    for (const SourceTopic& topic : Describe().topics) {
      std::cout << topic.name << ' ' << topic.replicas << '\n';
    }
  }

  void Configs() {
    const auto configs = Await<std::vector<Result<Properties>>>(
        [&](auto done) { source_->DescribeGroupConfigs(names_, std::move(done)); });
    if (Unsupported(configs.status())) return;
    for (size_t i = 0; i < names_.size(); ++i) {
      for (const auto& [key, value] : configs.value()[i].value()) {
        std::cout << names_[i] << ' ' << key << '=' << value << '\n';
      }
    }
  }

  // The name is the id of the asking cluster.
  void Revoked() {
    const auto handover =
        Await<Handover>([&](auto done) { source_->LookUpHandover(names_.at(0), std::move(done)); });
    if (Unsupported(handover.status())) return;
    for (const Acl& acl : handover.value().revoked_acls) {
      std::cout << acl.resource_name << ' ' << acl.principal << '\n';
    }
  }

 private:
  template <typename T, typename Call>
  Result<T> Await(Call call) {
    std::promise<Result<T>> promise;
    std::future<Result<T>> future = promise.get_future();
    thread_.Run([&] {
      call([promise = std::move(promise)](Result<T> result) mutable {
        promise.set_value(std::move(result));
      });
    });
    return future.get();
  }

  static bool Unsupported(const absl::Status& status) {
    if (IsUnsupported(status)) std::cout << "unsupported\n";
    return IsUnsupported(status);
  }

  SourceCluster Describe() {
    return Await<SourceCluster>(
               [&](auto done) { source_->DescribeCluster({.topics = names_}, std::move(done)); })
        .value();
  }

  size_t Round(std::ostream& out) {
    const auto groups =
        Await<GroupList>([&](auto done) { source_->ListGroups(std::move(done)); }).value().groups;
    const auto offsets = Await<std::vector<Result<std::vector<PartitionGroupOffset>>>>(
        [&](auto done) { source_->FetchGroupOffsets(groups, std::move(done)); });
    size_t count = 0;
    for (size_t i = 0; i < groups.size(); ++i) {
      const char* kind = groups[i].kind == Group::Kind::kShare ? "share" : "consumer";
      for (const PartitionGroupOffset& offset : offsets.value()[i].value()) {
        ++count;
        out << groups[i].id << ' ' << kind << ' ' << offset.partition << ' '
            << offset.position.offset.value() << (offset.unstable ? " unstable\n" : "\n");
      }
    }
    return count;
  }

  const Names names_;
  LoopThread thread_;
  const std::unique_ptr<SourceClient> source_;
};

}  // namespace
}  // namespace kmirror

int main(int argc, char** argv) {
  using kmirror::Probe;
  const std::map<std::string, void (Probe::*)()> questions = {{"offsets", &Probe::Offsets},
                                                              {"rounds", &Probe::Rounds},
                                                              {"replicas", &Probe::Replicas},
                                                              {"configs", &Probe::Configs},
                                                              {"revoked", &Probe::Revoked}};
  std::string address;
  std::string asked = "offsets";
  std::vector<std::string> names;
  const kmirror::CommandLine command_line = {
      "kmirror-group-probe",
      "Prints what the source client finds in a cluster.",
      {{.name = "ADDRESS", .target = &address, .help = "HOST:PORT", .required = true},
       {.name = "QUESTION",
        .target = &asked,
        .help = "offsets, rounds, replicas, configs or revoked"},
       {.name = "NAME", .target = &names, .help = "What to ask about"}}};
  if (const auto exit = command_line.Parse(argc, argv)) return *exit;
  const auto question = questions.find(asked);
  if (question == questions.end()) {
    std::cerr << "kmirror-group-probe: there is no question " << asked << "; see --help\n";
    return kmirror::kExitUsage;
  }
  Probe probe(address, std::move(names));
  (probe.*question->second)();
}
