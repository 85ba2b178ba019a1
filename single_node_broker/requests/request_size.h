#ifndef KMIRROR_SINGLE_NODE_BROKER_REQUESTS_REQUEST_SIZE_H_
#define KMIRROR_SINGLE_NODE_BROKER_REQUESTS_REQUEST_SIZE_H_

// The codec bounds what a request decodes to. This bounds the work that it can ask for: a handler
// spends memory on each partition that is named, with a copy of its topic's name.
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace kmirror::broker {

inline constexpr size_t kRequestPartitionsMax = 100'000;
inline constexpr size_t kTopicNameBytesMax = 249;

// Counts the partitions in a request of any type.
class RequestSize {
 public:
  template <typename Request>
  static bool IsAllowed(const Request& request) {
    RequestSize size;
    size.Add(request);
    return size.partitions_ <= kRequestPartitionsMax && !size.long_name_;
  }

 private:
  template <typename Part>
  void Add(const std::optional<Part>& part) {
    if (part) Add(*part);
  }

  template <typename Part>
  void Add(const std::vector<Part>& parts) {
    for (const Part& part : parts) Add(part);
  }

  // Kafka's messages do not agree on what to call these fields.
  template <typename Part>
  void Add(const Part& part) {
    if constexpr (requires { part.groups; }) Add(part.groups);
    if constexpr (requires { part.topics; }) Add(part.topics);
    if constexpr (requires { part.partition_indexes; }) AddTopic(part.name, part.partition_indexes);
    if constexpr (requires {
                    part.name;
                    part.partitions;
                  })
      AddTopic(part.name, part.partitions);
    if constexpr (requires {
                    part.topic;
                    part.partitions;
                  })
      AddTopic(part.topic, part.partitions);
  }

  template <typename Partitions>
  void AddTopic(const std::string& name, const Partitions& partitions) {
    partitions_ += partitions.size();
    long_name_ |= name.size() > kTopicNameBytesMax;
  }

  size_t partitions_ = 0;
  bool long_name_ = false;
};

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_REQUESTS_REQUEST_SIZE_H_
