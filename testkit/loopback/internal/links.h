// The links from a source to the clusters that mirror it. The faults are made at the source, which
// knows each destination's requests by their client id.
#ifndef KMIRROR_TESTKIT_LOOPBACK_INTERNAL_LINKS_H_
#define KMIRROR_TESTKIT_LOOPBACK_INTERNAL_LINKS_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/time/time.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/source_client.h"

namespace kmirror::testkit::model {

// The destination's end: gives all its mirrors its client id, whoever has created them.
std::unique_ptr<SourceClientFactory> NameSourceClients(SourceClientFactory& sources,
                                                       const std::string& destination);

// The source's end. Safe from any thread.
class Links {
 public:
  void SetDown(const std::string& destination, bool down);
  void SetDelay(const std::string& destination, absl::Duration delay);

  // broker::ServeFrame(), through the link that the request came by, if any.
  void Serve(broker::Node& node, const broker::Peer& peer, const absl::Cord& frame,
             Callback<absl::Cord> done);

 private:
  struct Link {
    bool down = false;
    absl::Duration delay;
  };

  // A response on its way.
  struct Parcel {
    std::string client_id;
    absl::Duration sent;
    absl::StatusOr<absl::Cord> response;
    Callback<absl::Cord> done;
  };

  Link Find(const std::string& client_id);
  void Deliver(Executor& executor, Parcel parcel);

  std::mutex mutex_;
  std::map<std::string, Link> by_client_id_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_LOOPBACK_INTERNAL_LINKS_H_
