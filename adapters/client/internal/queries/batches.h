#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_BATCHES_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_BATCHES_H_

// Splitting a long list over several requests.
#include <cstddef>
#include <string>
#include <vector>

namespace kmirror::client::internal {

inline std::vector<std::vector<std::string>> InBatches(const std::vector<std::string>& names,
                                                       size_t batch_size) {
  std::vector<std::vector<std::string>> batches;
  for (const std::string& name : names) {
    if (batches.empty() || batches.back().size() == batch_size) batches.emplace_back();
    batches.back().push_back(name);
  }
  return batches;
}

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_BATCHES_H_
