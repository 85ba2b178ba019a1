#ifndef KMIRROR_INTERNAL_ADMIN_SANDBOX_H_
#define KMIRROR_INTERNAL_ADMIN_SANDBOX_H_

// Lets an admin request run the engine's own code on a partition, beside the running mirror.
#include <memory>
#include <string>
#include <vector>

#include "kmirror/internal/context/mirror_context.h"

namespace kmirror::internal {

// A mirror's context that shares only the host with the real one. Its catalog may hold topics that
// are not started yet, and does not change under a request. Its client has its own connections, and
// no observer hears of it. It is for looking: nothing here keeps its user from writing.
class Sandbox {
 public:
  Sandbox(Context& engine, const std::string& mirror);

  MirrorContext& mirror() { return mirror_; }
  void AddTopics(std::vector<state::TopicRecord> topics);

 private:
  Context context_;
  HostCalls host_calls_;
  MemoryBudget memory_;
  MirrorContext mirror_;
};

// Keeps a sandbox for a while after use, so that a run of requests connects to the source once.
class Sandboxes {
 public:
  explicit Sandboxes(Context& engine) : engine_(engine), scope_(engine.host().executor) {}

  // One that nobody else holds, with these topics in its catalog. Letting go of it never destroys
  // it, so that is safe inside one of its own completions.
  absl::StatusOr<std::shared_ptr<Sandbox>> Take(const std::string& mirror,
                                                std::vector<state::TopicRecord> topics);

 private:
  struct Entry {
    std::shared_ptr<Sandbox> sandbox;
    bool taken_lately = false;

    bool idle() const { return sandbox.use_count() == 1; }
  };

  void ScheduleSweep();

  Context& engine_;
  Scope scope_;
  std::vector<Entry> entries_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_SANDBOX_H_
