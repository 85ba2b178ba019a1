#include "kmirror/wire/internal/protocol/byte_streams.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace kmirror::wire::internal {
namespace {

// Below this, a fragment of its own costs more than a copy.
constexpr size_t kMinSharedBytes = 512;

std::string Varint(uint32_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  bytes.push_back(static_cast<char>(value));
  return bytes;
}

}  // namespace

Input::Input(const absl::Cord& bytes, const Limits& limits)
    : bytes_(bytes),
      limits_(limits),
      size_(bytes.size()),
      next_chunk_(bytes.chunk_begin()),
      remaining_(size_) {}

uint32_t Input::ReadVarint() {
  uint32_t value = 0;
  for (int shift = 0;; shift += 7) {
    uint8_t byte = 0;
    Read(&byte, 1);
    if (shift == 28 && byte > 0x0f) {
      Fail("a varint has more than 32 bits");
      return 0;
    }
    value |= static_cast<uint32_t>(byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
}

absl::Cord Input::Share(size_t size) {
  if (size == 0 || !Require(size)) return {};
  absl::Cord shared = bytes_.Subcord(position(), size);
  Skip(size);
  return shared;
}

void Input::Skip(size_t size) {
  if (!Require(size)) return;
  while (size > 0) size -= TakeAtMost(size).size();
}

void Input::SkipTaggedFields() {
  for (uint32_t count = ReadVarint(); count > 0 && ok(); --count) {
    ReadVarint();
    Skip(ReadVarint());
  }
}

bool Input::Require(size_t size) {
  if (ok() && size > remaining_) {
    Fail(absl::StrCat("it needs ", size, " more bytes and has ", remaining_));
  }
  return ok();
}

bool Input::Charge(size_t decoded_bytes) {
  decoded_bytes_ += decoded_bytes;
  if (ok() && decoded_bytes_ > limits_.max_decoded_bytes) {
    Fail(absl::StrCat("it takes more memory than the limit of ", limits_.max_decoded_bytes,
                      " bytes"));
  }
  return ok();
}

void Input::Fail(absl::string_view cause) {
  if (ok()) error_ = absl::StrCat("at byte ", position(), ", ", cause);
  chunk_ = "";
  remaining_ = 0;
}

void Input::ReadAcrossChunks(char* out, size_t size) {
  if (!Require(size)) {
    std::memset(out, 0, size);
    return;
  }
  while (size > 0) {
    const absl::string_view piece = TakeAtMost(size);
    out = std::copy(piece.begin(), piece.end(), out);
    size -= piece.size();
  }
}

absl::string_view Input::TakeAtMost(size_t size) {
  if (chunk_.empty()) {
    chunk_ = *next_chunk_;
    ++next_chunk_;
  }
  const absl::string_view piece = chunk_.substr(0, size);
  chunk_.remove_prefix(piece.size());
  remaining_ -= piece.size();
  return piece;
}

void Output::Fail(std::string cause) {
  if (error_.empty()) error_ = std::move(cause);
}

void Output::WriteVarint(uint32_t value) {
  if (value < 0x80) return buffer_.push_back(static_cast<char>(value));
  buffer_ += Varint(value);
}

void Output::Share(const absl::Cord& bytes) {
  if (bytes.size() >= kMinSharedBytes) return shared_.push_back({position(), bytes});
  for (const absl::string_view chunk : bytes.Chunks()) Write(chunk.data(), chunk.size());
}

// A Cord at `position` itself belongs to what came before: a length precedes every Cord.
void Output::InsertVarint(size_t position, uint32_t value) {
  const std::string varint = Varint(value);
  buffer_.insert(position, varint);
  for (auto it = shared_.rbegin(); it != shared_.rend() && it->position > position; ++it) {
    it->position += varint.size();
  }
}

void Output::InsertSize(size_t position) {
  size_t size = buffer_.size() - position;
  for (auto it = shared_.rbegin(); it != shared_.rend() && it->position > position; ++it) {
    size += it->bytes.size();
  }
  InsertVarint(position, static_cast<uint32_t>(size));
}

absl::Cord Output::Finish() && {
  if (shared_.empty()) return absl::Cord(std::move(buffer_));
  const absl::string_view buffer = buffer_;
  absl::Cord result;
  size_t done = 0;
  for (Shared& shared : shared_) {
    result.Append(buffer.substr(done, shared.position - done));
    result.Append(std::move(shared.bytes));
    done = shared.position;
  }
  result.Append(buffer.substr(done));
  return result;
}

}  // namespace kmirror::wire::internal
