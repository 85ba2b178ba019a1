// An operator's program, written against kmirror 1.0.
// Usage: cxx_admin DESTINATION SOURCE TOPIC
// Mirrors the topic, drains it, and waits until clients can write to the copy.
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "kmirror/adapters/client/admin_client.h"
#include "kmirror/adapters/client/operations.h"
#include "kmirror/wire/admin.h"

namespace client = kmirror::client;
namespace wire = kmirror::wire;

// Each value() ends the program with the error, if there is one.
int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const auto admin = client::AdminClient::Create({{"bootstrap.servers", argv[1]}}).value();
  const client::Deadline deadline{.time = absl::Now() + absl::Minutes(2)};
  const std::string mirror = "a-to-b";

  const wire::CreateClusterMirrorRequest create{.mirror_name = mirror,
                                                .config = {{"bootstrap.servers", argv[2]}}};
  admin->Call(create).value();
  const wire::StartMirrorTopicsRequest start{.mirror_name = mirror,
                                             .topics = std::vector<std::string>{argv[3]}};
  const auto started = admin->Call(start).value();
  const auto aligned = client::AwaitAligned(*admin, mirror, started.topics, deadline).value();
  if (!aligned.pending.empty()) return 1;

  const auto drained =
      client::Drain(*admin, {.mirror_name = mirror, .quiet_ms = 100}, deadline).value();
  if (!drained.stopped) return 1;
  const auto opened = client::AwaitWritable(*admin, mirror, drained.topics, deadline).value();
  return opened.pending.empty() ? 0 : 1;
}
