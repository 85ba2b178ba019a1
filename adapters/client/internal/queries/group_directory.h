#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_GROUP_DIRECTORY_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_GROUP_DIRECTORY_H_

// Which groups a source has, and which broker coordinates each.
#include <map>
#include <optional>
#include <vector>

#include "kmirror/adapters/client/internal/queries/cluster.h"
#include "kmirror/source_client.h"

namespace kmirror::client::internal {

// A broker lists only the groups that it coordinates, so a listing saves a lookup for each. Nothing
// is remembered past the next listing: a coordinator that is cut off from its cluster never says
// that it has been replaced, and would give its old offsets for ever.
class GroupDirectory {
 public:
  explicit GroupDirectory(Cluster& cluster) : cluster_(cluster) {}

  Task<GroupList> List();

  // One answer for each group.
  Task<std::vector<Result<Address>>> Locate(std::vector<Group> groups);

  // Has the group looked up next time.
  void Doubt(const Group& group) { listed_.erase(group); }

 private:
  // Unset for a group that two brokers have listed.
  using Listing = std::map<Group, std::optional<Address>>;

  Cluster& cluster_;
  Listing listed_;
  Clock::time_point listed_at_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_QUERIES_GROUP_DIRECTORY_H_
