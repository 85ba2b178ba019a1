#ifndef KMIRROR_WIRE_INTERNAL_TEXT_QUOTE_H_
#define KMIRROR_WIRE_INTERNAL_TEXT_QUOTE_H_

#include <cstddef>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"

namespace kmirror::internal {

// Text from outside, in quotes, made fit for a one-line message.
inline std::string Quote(absl::string_view text) {
  constexpr size_t kShownBytesMax = 100;
  return absl::StrCat("'", absl::CHexEscape(text.substr(0, kShownBytesMax)),
                      text.size() > kShownBytesMax ? "...'" : "'");
}

}  // namespace kmirror::internal

#endif  // KMIRROR_WIRE_INTERNAL_TEXT_QUOTE_H_
