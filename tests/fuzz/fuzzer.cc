#include "kmirror/tests/fuzz/fuzzer.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::fuzz {

void Violated(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
  std::abort();
}

uint8_t TakeByte(absl::string_view& input) {
  if (input.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input.front());
  input.remove_prefix(1);
  return byte;
}

absl::Cord Fragmented(absl::string_view bytes, size_t size) {
  absl::Cord cord;
  // Append() would merge small fragments. Prepend() does not.
  while (!bytes.empty()) {
    const size_t taken = size == 0 ? bytes.size() : std::min(size, bytes.size());
    std::vector<char> copy(bytes.end() - taken, bytes.end());
    const absl::string_view view(copy.data(), taken);
    cord.Prepend(absl::MakeCordFromExternal(view, [copy = std::move(copy)] {}));
    bytes.remove_suffix(taken);
  }
  return cord;
}

std::string WithRepairedCrcs(absl::string_view batches) {
  namespace layout = wire::layout;
  std::string repaired(batches);
  while (batches.size() >= layout::kV0BytesMin) {
    const size_t size =
        layout::kFramingBytes + wire::LoadBigEndian<uint32_t>(batches.data() + layout::kLengthAt);
    if (size < layout::kV0BytesMin || size > batches.size()) break;
    const absl::string_view batch = batches.substr(0, size);
    char* const copy = repaired.data() + (repaired.size() - batches.size());
    if (batch[layout::kMagicAt] < 2) {
      wire::StoreBigEndian<uint32_t>(copy + layout::kLegacyCrcAt,
                                     wire::LegacyCrc32(batch.substr(layout::kMagicAt)));
    } else {
      wire::StoreBigEndian<uint32_t>(copy + layout::kCrcAt,
                                     wire::Crc32c(batch.substr(layout::kAttributesAt)));
    }
    batches.remove_prefix(size);
  }
  return repaired;
}

bool IsPrintable(const absl::Status& error) {
  return !error.message().empty() && std::ranges::none_of(error.message(), absl::ascii_iscntrl);
}

}  // namespace kmirror::fuzz
