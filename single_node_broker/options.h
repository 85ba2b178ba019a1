#ifndef KMIRROR_SINGLE_NODE_BROKER_OPTIONS_H_
#define KMIRROR_SINGLE_NODE_BROKER_OPTIONS_H_

// The broker's settings. docs/single-node-broker.md lists them.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/client/allow_list.h"
#include "kmirror/adapters/disk/disk_store.h"
#include "kmirror/engine.h"
#include "kmirror/observer.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/internal/text/address.h"

namespace kmirror::disk {
class FileSystem;
}  // namespace kmirror::disk

namespace kmirror::broker {

struct Node;
struct Peer;

// The most partitions that one request of a client may create.
inline constexpr int32_t kNewPartitionsMax = 10'000;

inline constexpr char kLoopback[] = "127.0.0.1";

using internal::Address;

// Reads the HOST:PORT of a listener, with an IPv6 host in brackets. Without a host it means
// loopback.
absl::StatusOr<Address> ParseListener(absl::string_view text);

struct BrokerOptions {
  // Port 0 takes any that is free.
  Address listen = {.host = kLoopback};
  // What clients are told to connect to. By default, the address at which they have reached us.
  std::optional<Address> advertised;
  // Where Prometheus finds /metrics, if anywhere.
  std::optional<Address> metrics;
  BrokerId node_id{1};

  disk::DiskOptions disk;
  EngineOptions engine;

  bool auto_create_topics = true;
  int32_t default_partitions = 1;

  size_t connections_max = 1000;
  wire::Limits limits = {.max_frame_bytes = size_t{32} << 20,
                         .max_array_elements = 100'000,
                         .max_decoded_bytes = size_t{32} << 20};

  // What a mirror's settings may name. Any client may create a mirror.
  client::AllowList allowed;

  // The settings that were applied, as they were given, for DescribeConfigs.
  Properties settings;

  // Gives the engine a layer over its clients of sources. The layer must outlive the broker.
  std::function<SourceClientFactory*(SourceClientFactory& tcp)> wrap_sources;
  // Called in place of ServeFrame(), by a test that drops or delays responses.
  std::function<void(Node&, const Peer&, const absl::Cord& frame, Callback<absl::Cord> done)> serve;
  // What holds `disk.directory`. By default, the operating system's files.
  std::shared_ptr<disk::FileSystem> files;

  // Hears what the engine and the broker do, on the broker's thread. It must outlive the broker.
  Observer* observer = nullptr;
};

// Applies settings under their Kafka names, and answers with the keys that have no effect here. An
// error begins with the key.
absl::StatusOr<std::vector<std::string>> ApplySettings(const Properties& settings,
                                                       BrokerOptions& options);

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_OPTIONS_H_
