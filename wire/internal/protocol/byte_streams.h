// The byte streams under the codec.
#ifndef KMIRROR_WIRE_INTERNAL_PROTOCOL_BYTE_STREAMS_H_
#define KMIRROR_WIRE_INTERNAL_PROTOCOL_BYTE_STREAMS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire::internal {

// Reads through a Cord, across its fragments. After the first failure every read gives zeros.
class Input {
 public:
  // `bytes` must outlive the Input.
  Input(const absl::Cord& bytes, const Limits& limits);

  bool ok() const { return error_.empty(); }
  const std::string& error() const { return error_; }
  const Limits& limits() const { return limits_; }
  size_t position() const { return size_ - remaining_; }
  size_t remaining() const { return remaining_; }

  void Read(void* out, size_t size) {
    if (size > chunk_.size()) return ReadAcrossChunks(static_cast<char*>(out), size);
    std::memcpy(out, chunk_.data(), size);
    chunk_.remove_prefix(size);
    remaining_ -= size;
  }
  uint32_t ReadVarint();
  absl::Cord Share(size_t size);
  void Skip(size_t size);
  void SkipTaggedFields();

  // Each returns whether reading may go on, and fails the input if not.
  bool Require(size_t size);
  bool Charge(size_t decoded_bytes);

  void Fail(absl::string_view cause);

 private:
  void ReadAcrossChunks(char* out, size_t size);
  absl::string_view TakeAtMost(size_t size);

  const absl::Cord& bytes_;
  const Limits limits_;
  const size_t size_;
  absl::Cord::ChunkIterator next_chunk_;
  absl::string_view chunk_ = "";
  size_t remaining_;
  size_t decoded_bytes_ = 0;
  std::string error_;
};

// Collects small fields in one buffer, and large Cords by reference.
class Output {
 public:
  const std::string& error() const { return error_; }
  void Fail(std::string cause);

  // A place in the output. InsertSize() moves the places after its own.
  size_t position() const { return buffer_.size(); }

  void Write(const void* data, size_t size) {
    buffer_.append(static_cast<const char*>(data), size);
  }
  void WriteVarint(uint32_t value);
  void Share(const absl::Cord& bytes);

  // Inserts a varint at `position`: `value`, or the number of bytes written since then.
  void InsertVarint(size_t position, uint32_t value);
  void InsertSize(size_t position);

  absl::Cord Finish() &&;

 private:
  struct Shared {
    size_t position;
    absl::Cord bytes;
  };

  std::string buffer_;
  std::vector<Shared> shared_;
  std::string error_;
};

}  // namespace kmirror::wire::internal

#endif  // KMIRROR_WIRE_INTERNAL_PROTOCOL_BYTE_STREAMS_H_
