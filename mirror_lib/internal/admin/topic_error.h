// For the requests that one topic's error fails as a whole.
#ifndef KMIRROR_INTERNAL_ADMIN_TOPIC_ERROR_H_
#define KMIRROR_INTERNAL_ADMIN_TOPIC_ERROR_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {

inline absl::Status OfTopic(const std::string& topic, const absl::Status& status) {
  if (status.ok()) return status;
  return KafkaError(ErrorCodeOf(status),
                    absl::StrCat("topic ", Quote(topic), ": ", status.message()));
}

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_TOPIC_ERROR_H_
