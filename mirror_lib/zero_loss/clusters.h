// The ways from a tool to a mirror's two clusters, with the operator's rights on each.
#ifndef KMIRROR_ZERO_LOSS_CLUSTERS_H_
#define KMIRROR_ZERO_LOSS_CLUSTERS_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/admin_carrier.h"

namespace kmirror::zero_loss {

struct Link {
  // Gives a request to AdminService::Handle() of any broker, and waits for the response, which may
  // take `wait` longer than usual. Unsupported if the broker has no cluster mirroring.
  std::function<absl::StatusOr<wire::AdminCarrier>(wire::AdminCarrier, absl::Duration wait)> send;
  // For a broker that answers, but gets nothing done.
  std::function<void()> use_another_broker = [] {};
};

// The ACLs of a source that has no write gate. Each call is unsupported without an authorizer.
class SourceAcls {
 public:
  struct Listing {
    std::string cluster_id;
    // The ACLs on topics, as each broker knows them. There is at least one broker.
    std::vector<std::vector<Acl>> by_broker;
  };

  virtual ~SourceAcls() = default;

  virtual absl::StatusOr<Listing> List() = 0;
  // Both may be repeated.
  virtual absl::Status Create(const std::vector<Acl>& acls) = 0;
  virtual absl::Status Delete(const std::vector<Acl>& acls) = 0;
};

struct Source {
  Link link;
  // Null if the tool cannot change ACLs there.
  std::shared_ptr<SourceAcls> acls;
};

// The functions of this package block, so never call one on an engine's executor. They keep nothing
// themselves: after any error, or a crash, the same call goes on from what the clusters have
// stored. Until `timeout` they repeat whatever fails as kUnavailable or kDeadlineExceeded.
struct Clusters {
  Link destination;
  // Is given the mirror's bootstrap.servers.
  std::function<absl::StatusOr<Source>(const std::string& bootstrap_servers)> connect;
  absl::Duration timeout = absl::Minutes(2);
  // Is told each step, and what holds it up.
  std::function<void(const std::string&)> progress = [](const std::string&) {};
  std::function<absl::Time()> now = absl::Now;
  std::function<void(absl::Duration)> sleep = absl::SleepFor;
};

}  // namespace kmirror::zero_loss

#endif  // KMIRROR_ZERO_LOSS_CLUSTERS_H_
