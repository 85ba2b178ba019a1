// A host that uses an Abseil and a Protobuf of its own while it mirrors. The mirroring is that of
// tests/release/v1_0/c_host.c, whose main() is renamed.
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>

#include "absl/base/config.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/cord.h"
#include "google/protobuf/struct.pb.h"

extern "C" int mirror(int argc, char** argv);

void UseOwnLibraries() {
  google::protobuf::Value sent;
  sent.set_string_value(std::string(5000, 'x'));
  absl::flat_hash_map<int, absl::Cord> stored;
  for (int key = 0; key < 100; ++key) stored[key] = sent.SerializeAsString();
  google::protobuf::Value received;
  if (!received.ParseFromString(std::string(stored.at(42)))) std::abort();
  try {
    throw std::runtime_error(received.string_value());
  } catch (const std::exception& error) {
    if (error.what() != sent.string_value()) std::abort();
  }
}

int main(int argc, char** argv) {
  std::atomic<int> status = -1;
  std::thread mirroring([&] { status = mirror(argc, argv); });
  do UseOwnLibraries();
  while (status < 0);
  mirroring.join();
  std::cout << "Abseil " << ABSL_LTS_RELEASE_VERSION << ", Protobuf " << GOOGLE_PROTOBUF_VERSION
            << "\n";
  return status;
}
