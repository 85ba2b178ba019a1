// Words and numbers, for people.
#ifndef KMIRROR_CLI_OUTPUT_TEXT_H_
#define KMIRROR_CLI_OUTPUT_TEXT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace kmirror::cli {

bool IsUtf8(absl::string_view bytes);

// Text that can neither break a line nor drive a terminal. A control character, or one that turns
// the direction of writing, becomes a space, and a sequence that is not UTF-8 becomes '?'.
std::string Printable(absl::string_view text);

// Printable text with "..." for what is left out. At most `bytes_max`, which is at least 3, and
// never the half of a character.
std::string KeepFront(absl::string_view text, size_t bytes_max);
std::string KeepBack(absl::string_view text, size_t bytes_max);

// Makes each printable, and ends it.
std::string Lines(const std::vector<std::string>& lines);
// Those that are not empty, with an empty line between two.
std::string Paragraphs(std::vector<std::string> paragraphs);

// "a, b, c and 7 more".
std::string FirstFew(const std::vector<std::string>& items);
// "1 topic", or "2 topics".
std::string Counted(int64_t count, absl::string_view noun);
// "orders-0".
std::string PartitionName(absl::string_view topic, int32_t partition);

// "2025-01-31T09:30:00Z".
std::string DateText(absl::Time time);

// These give "-" for a negative value, which means unknown.
std::string NumberText(int64_t value);
// "250ms", "42s", "3m07s", "5h03m" or "2d04h".
std::string TimeText(absl::Duration time);
std::string MillisText(int64_t ms);
// "512 B" or "1.5 MiB".
std::string BytesText(int64_t bytes);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_TEXT_H_
