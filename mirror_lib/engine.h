// The mirroring engine: one for each broker, or for each of its threads.
#ifndef KMIRROR_ENGINE_H_
#define KMIRROR_ENGINE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/engine_options.h"
#include "kmirror/state/catalog.h"
#include "kmirror/status.h"

namespace kmirror {

namespace internal {
class EngineCore;
// From the library's own hosts, which are checked without being called.
struct HostIsChecked {};
}  // namespace internal

// Runs the protocol for the mirror partitions that this broker leads. It owns no thread, lock or
// clock: all its work runs on the host's executor.
//
// The host tells it what happens through the On...() methods, which only post to the executor, so
// they are safe from any thread and from inside a call that the engine made. Use the rest of the
// class, the destructor included, on the executor, or once that has stopped for good.
class Engine {
 public:
  // Refuses, as kInvalidArgument and by name, a host that lacks a member of Host or a method that
  // its Capabilities call for. To find those it calls them, in ways that change nothing: with no
  // requests, with a leadership that nobody holds, or for a tail that does not exist. A method is
  // missing if it answers "unsupported" before it returns.
  static absl::StatusOr<std::unique_ptr<Engine>> Create(Host host, EngineOptions options = {});

  // Calls nothing of the host, and so may be part of its construction. The same check comes before
  // the first catalog change or admin request. If it fails, the engine mirrors nothing, logs the
  // cause (to stderr if there is no observer), and answers every admin request with it. Without an
  // executor it can do none of that, so it ends the process.
  explicit Engine(Host host, EngineOptions options = {});
  Engine(Host host, EngineOptions options, internal::HostIsChecked);
  // Shuts down at once. The next leader goes on from the stored state.
  ~Engine();

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  // First Catalog::Snapshot(), then every change in order. A change that was stored before a
  // leadership began must come before that leadership. A host that could not read a mirror's
  // secrets may give that record again, under the present version, once it can.
  void OnCatalogChange(state::CatalogChange change);

  // This engine now leads a partition, or leads it in a higher epoch. Report every partition,
  // mirrored or not: an ordinary one may join a mirror later.
  void OnLeadership(Leadership leadership);
  void OnLeadershipLost(TopicPartition partition);

  // A partition's high watermark has moved. A host whose appends are committed when they complete
  // need not call this.
  void OnCommitted(TopicPartition partition, Offset committed_end);

  // Whether this engine syncs the mirror's topics, configs, ACLs and quotas. One engine in the
  // cluster should; two at once, for a while, do no harm. The role ends with the mirror.
  void OnSyncRole(std::string mirror, bool syncing);

  // This engine's share of the mirror's rate limit, above 0 and at most 1, the default.
  void OnRateShare(std::string mirror, double share);

  // Takes time in proportion to the number of partitions.
  std::vector<MirrorStatus> Status() const;
  std::vector<GuardStatus> Guards() const;

 private:
  friend class AdminService;

  std::shared_ptr<Executor> executor_;
  std::shared_ptr<internal::EngineCore> core_;
};

}  // namespace kmirror

#endif  // KMIRROR_ENGINE_H_
