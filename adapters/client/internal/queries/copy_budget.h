#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_COPY_BUDGET_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_COPY_BUDGET_H_

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/config/config.h"
#include "kmirror/host.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::client::internal {

// A response holds a topic's name once, and we give each of its partitions a copy. The codec's
// limit does not see those, so one of these bounds them for each response.
class CopyBudget {
 public:
  explicit CopyBudget(const Address& broker) : broker_(broker) {}

  // For `count` values of type T, each with `name`.
  template <typename T>
  absl::Status Take(const std::string& name, size_t count) {
    bytes_ += (sizeof(T) + name.size()) * count;
    if (bytes_ <= wire::Limits().max_decoded_bytes) return absl::OkStatus();
    return RetriableError(absl::StrCat(broker_.ToString(), ": a response takes more memory than ",
                                       "the limit of ", wire::Limits().max_decoded_bytes,
                                       " bytes"));
  }

 private:
  const Address& broker_;
  size_t bytes_ = 0;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_COPY_BUDGET_H_
