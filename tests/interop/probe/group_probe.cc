// Prints the group offsets that the source client finds in a cluster, one to a line. The example
// broker has no share groups, so a mirror into it could not show them.
#include <future>
#include <iostream>
#include <utility>

#include "kmirror/adapters/asio/loop_thread.h"
#include "kmirror/adapters/client/tcp_source.h"

namespace kmirror {
namespace {

template <typename T, typename Call>
T Await(LoopThread& thread, Call call) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> future = promise.get_future();
  thread.Run([&] {
    call([promise = std::move(promise)](Result<T> result) mutable {
      promise.set_value(std::move(result));
    });
  });
  return future.get().value();
}

void PrintOffsets(const char* address) {
  LoopThread thread;
  const std::unique_ptr<SourceClient> source =
      client::MakeTcpSourceFactory(thread.loop())
          ->Create("probe", {{"bootstrap.servers", address}})
          .value();
  const auto groups =
      Await<GroupList>(thread, [&](auto done) { source->ListGroups(std::move(done)); }).groups;
  const auto offsets = Await<std::vector<Result<std::vector<PartitionGroupOffset>>>>(
      thread, [&](auto done) { source->FetchGroupOffsets(groups, std::move(done)); });
  thread.Stop();
  for (size_t i = 0; i < groups.size(); ++i) {
    const char* kind = groups[i].kind == Group::Kind::kShare ? "share" : "consumer";
    for (const auto& [partition, position] : offsets[i].value()) {
      std::cout << groups[i].id << ' ' << kind << ' ' << partition << ' ' << position.offset
                << '\n';
    }
  }
}

}  // namespace
}  // namespace kmirror

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: kmirror-group-probe HOST:PORT\n";
    return 2;
  }
  kmirror::PrintOffsets(argv[1]);
}
