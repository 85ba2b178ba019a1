#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CHANNEL_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CHANNEL_H_

// A fetcher's own connection, and what is needed to read the responses of its fetch session.
#include <cstdint>
#include <limits>
#include <map>
#include <string>

#include "kmirror/adapters/client/internal/queries/cluster.h"
#include "kmirror/source_client.h"
#include "kmirror/wire/internal/protocol/fetch.h"

namespace kmirror::client::internal {

class Channel {
 public:
  explicit Channel(Cluster& cluster) : cluster_(cluster) {}

  // One at a time.
  Task<FetchResponse> Fetch(FetchRequest request);

 private:
  Task<> Connect(BrokerId broker);
  Task<FetchResponse> Exchange(const FetchRequest& request);
  int16_t ChooseVersion(const FetchRequest& request);
  wire::FetchRequest ToWire(const FetchRequest& request);
  absl::StatusOr<FetchResponse> FromWire(wire::FetchResponse message, const Reply& reply);
  void AdaptToQuota(const FetchResponse& response, int32_t asked_bytes);

  Cluster& cluster_;
  ConnectionSlot slot_;
  // The last fetch worked, so its caller has not been told of any loss of the connection.
  bool trusted_ = false;

  // A session keeps the version that opened it, for it knows topics either by name or by id. -1
  // before the first full fetch.
  int16_t session_version_ = -1;
  std::map<TopicId, std::string> topic_names_;

  Millis last_throttle_{0};
  bool starved_ = false;
  int64_t quota_bytes_ = std::numeric_limits<int32_t>::max();
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_CHANNEL_H_
