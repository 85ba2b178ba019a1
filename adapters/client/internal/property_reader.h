// Typed access to Properties.
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_PROPERTY_READER_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_PROPERTY_READER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/client/client_options.h"

namespace kmirror::client::internal {

// Keeps the first error, so that a caller can read every setting and check once.
class PropertyReader {
 public:
  explicit PropertyReader(const Properties& properties) : properties_(properties) {}

  const absl::Status& status() const { return status_; }
  void Fail(absl::string_view key, absl::string_view problem);

  bool Has(const std::string& key) const { return properties_.contains(key); }

  // Without the spaces around it, as Kafka reads even a password. Empty if absent.
  std::string Text(const std::string& key) const;
  std::vector<std::string> List(const std::string& key) const;
  // Unset if absent or bad.
  std::optional<int64_t> Number(const std::string& key, int64_t min);

 private:
  const Properties& properties_;
  absl::Status status_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_PROPERTY_READER_H_
