// Usage: kmirror-floor PORT TOPIC PARTITIONS DIRECTORY
//
// The least that a copy of a topic can cost: one thread and one buffer fetch from a broker on
// loopback, check each batch's CRC and write. It shares no code with the library, so none of the
// library's costs can hide in it. It runs until it is killed, and exits at any surprise.
#include <arpa/inet.h>
#include <fcntl.h>
#include <isa-l/crc.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "kmirror/single_node_broker/command_line.h"

namespace {

using Bytes = std::span<unsigned char>;

// Kafka's own defaults for a follower.
constexpr int32_t kPartitionBytesMax = 1 << 20;
constexpr int32_t kResponseBytesMax = 10 << 20;
constexpr size_t kBufferBytes = 12 << 20;

struct Partition {
  int file = -1;
  int64_t next_offset = 0;
};

void Require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "kmirror-floor: expected %s\n", what);
  std::_Exit(1);
}

Bytes Take(Bytes& bytes, size_t size) {
  Require(size <= bytes.size(), "a whole response");
  const Bytes taken = bytes.first(size);
  bytes = bytes.subspan(size);
  return taken;
}

template <typename Int>
Int Peek(Bytes bytes, size_t position = 0) {
  uint64_t value = 0;
  for (const unsigned char byte : bytes.subspan(position, sizeof(Int))) value = value << 8 | byte;
  return static_cast<Int>(value);
}

template <typename Int>
Int Take(Bytes& bytes) {
  return Peek<Int>(Take(bytes, sizeof(Int)));
}

template <typename Int>
void Put(std::string& out, int64_t value) {
  for (size_t byte = sizeof(Int); byte-- > 0;) out += static_cast<char>(value >> (8 * byte));
}

void Write(int file, const void* data, size_t size) {
  Require(write(file, data, size) == static_cast<ssize_t>(size), "a whole write");
}

Bytes Receive(int connection, Bytes into) {
  const ssize_t received = recv(connection, into.data(), into.size(), MSG_WAITALL);
  Require(received == static_cast<ssize_t>(into.size()), "an open connection");
  return into;
}

int Connect(uint16_t port) {
  const int connection = socket(AF_INET, SOCK_STREAM, 0);
  Require(connection >= 0, "a socket");
  const sockaddr_in address = {
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Require(connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0,
          "a broker at that port");
  return connection;
}

// Fetch v4, with its size.
std::string FetchRequest(const std::string& topic, const std::vector<Partition>& partitions) {
  std::string body;
  Put<int16_t>(body, 1);    // API key
  Put<int16_t>(body, 4);    // version
  Put<int32_t>(body, 0);    // correlation id
  Put<int16_t>(body, -1);   // client id
  Put<int32_t>(body, -1);   // replica id
  Put<int32_t>(body, 500);  // max wait
  Put<int32_t>(body, 1);    // min bytes
  Put<int32_t>(body, kResponseBytesMax);
  Put<int8_t>(body, 0);   // isolation level
  Put<int32_t>(body, 1);  // topics
  Put<int16_t>(body, std::ssize(topic));
  body += topic;
  Put<int32_t>(body, std::ssize(partitions));
  for (int index = 0; const Partition& partition : partitions) {
    Put<int32_t>(body, index++);
    Put<int64_t>(body, partition.next_offset);
    Put<int32_t>(body, kPartitionBytesMax);
  }
  std::string frame;
  Put<int32_t>(frame, std::ssize(body));
  return frame + body;
}

// Writes the whole batches in `records`.
void Append(Partition& partition, Bytes records) {
  constexpr size_t kLengthAt = 8;
  constexpr size_t kCrcAt = 17;
  constexpr size_t kAttributesAt = 21;
  constexpr size_t kLastDeltaAt = 23;
  constexpr size_t kHeaderBytes = 61;
  Bytes rest = records;
  while (rest.size() >= kHeaderBytes) {
    const size_t size = kLengthAt + 4 + Peek<uint32_t>(rest, kLengthAt);
    if (size > rest.size()) break;
    Require(size >= kHeaderBytes, "a v2 batch");
    const Bytes batch = Take(rest, size);
    const Bytes covered = batch.subspan(kAttributesAt);
    const uint32_t crc = ~crc32_iscsi(covered.data(), static_cast<int>(covered.size()), ~0U);
    Require(crc == Peek<uint32_t>(batch, kCrcAt), "a matching CRC");
    partition.next_offset = Peek<int64_t>(batch) + Peek<int32_t>(batch, kLastDeltaAt) + 1;
  }
  Write(partition.file, records.data(), records.size() - rest.size());
}

void AppendResponse(std::vector<Partition>& partitions, Bytes response) {
  Take(response, 8);  // correlation id, throttle time
  Require(Take<int32_t>(response) == 1, "one topic");
  Take(response, Take<uint16_t>(response));  // its name
  for (auto count = Take<int32_t>(response); count > 0; --count) {
    Partition& partition = partitions.at(Take<uint32_t>(response));
    Require(Take<int16_t>(response) == 0, "no error");
    Take(response, 16);  // high watermark, last stable offset
    Require(Take<int32_t>(response) <= 0, "no aborted transactions");
    Append(partition, Take(response, Take<uint32_t>(response)));
  }
}

Partition Create(const std::string& folder) {
  Require(mkdir(folder.c_str(), 0700) == 0, "an empty directory");
  const int file = creat((folder + "/00000000000000000000.log").c_str(), 0600);
  Require(file >= 0, "a writable directory");
  return {.file = file};
}

}  // namespace

int main(int argc, char** argv) {
  uint16_t port = 0;
  std::string topic;
  int32_t count = 0;
  std::string directory;
  const kmirror::CommandLine command_line = {
      "kmirror-floor",
      "Copies a topic at the least possible cost, until it is killed.",
      {{.name = "PORT", .target = &port, .help = "Of a broker on loopback", .required = true},
       {.name = "TOPIC", .target = &topic, .help = "What to copy", .required = true},
       {.name = "PARTITIONS", .target = &count, .help = "How many it has", .required = true},
       {.name = "DIRECTORY", .target = &directory, .help = "Where to write", .required = true}}};
  if (const auto exit = command_line.Parse(argc, argv)) return *exit;
  std::vector<Partition> partitions(count);
  const std::string prefix = directory + "/" + topic + "-";
  for (int index = 0; Partition& partition : partitions) {
    partition = Create(prefix + std::to_string(index++));
  }
  const int connection = Connect(port);
  std::vector<unsigned char> buffer(kBufferBytes);
  while (true) {
    const std::string request = FetchRequest(topic, partitions);
    Write(connection, request.data(), request.size());
    const auto size = Peek<uint32_t>(Receive(connection, Bytes(buffer).first(4)));
    Require(size <= buffer.size(), "a response that fits the buffer");
    AppendResponse(partitions, Receive(connection, Bytes(buffer).first(size)));
  }
}
