#ifndef KMIRROR_SINGLE_NODE_BROKER_TABLES_TOPIC_RULES_H_
#define KMIRROR_SINGLE_NODE_BROKER_TABLES_TOPIC_RULES_H_

// What a topic's settings mean on this broker.
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/types.h"

namespace kmirror::broker {

inline constexpr ErrorCode kInvalidTimestamp{32};

// What holds for a topic that sets none of these: it keeps every record, and takes any timestamp.
// The rest are Kafka's defaults. A mirror copies what its source inherits only if it is listed.
Properties TopicDefaults();

// INVALID_CONFIG for a value that WriteRules could not follow.
absl::Status CheckSettingValue(const std::string& name, const std::string& value);

// Why a client could not rely on this setting here, if so.
std::optional<std::string> WhyNotHonoured(const std::string& name, const std::string& value);

// The settings that bear on a client's write. A mirror's appends are not subject to them.
class WriteRules {
 public:
  explicit WriteRules(const Properties& settings);

  bool log_append_time() const { return log_append_time_; }

  // The error carries the code for the reply. A batch that is corrupt may pass: the store names it.
  absl::Status Check(absl::Cord& batch, int64_t now_ms) const;

 private:
  static constexpr int64_t kNoLimit = std::numeric_limits<int64_t>::max();

  absl::Status CheckTimestamp(int64_t timestamp_ms, int64_t now_ms) const;

  bool log_append_time_ = false;
  int64_t before_ms_ = kNoLimit;
  int64_t after_ms_ = kNoLimit;
  int64_t batch_bytes_ = kNoLimit;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_TABLES_TOPIC_RULES_H_
