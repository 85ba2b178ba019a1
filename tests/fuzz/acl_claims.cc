// An input is lines: the principals to which a source denies Write on one topic. A switchover reads
// from those which destination has closed it.
#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/zero_loss/internal/acl_fence.h"

namespace kmirror::fuzz {
namespace {

constexpr char kTopic[] = "orders";

// Notes the changes, and goes on listing what it had at first.
struct ListedAcls final : zero_loss::SourceAcls {
  absl::StatusOr<Listing> List() override { return Listing{"source", {listed}}; }
  absl::Status Create(const std::vector<Acl>& acls) override {
    created = acls;
    return absl::OkStatus();
  }
  absl::Status Delete(const std::vector<Acl>& acls) override {
    deleted = acls;
    return absl::OkStatus();
  }

  std::vector<Acl> listed;
  std::vector<Acl> created;
  std::vector<Acl> deleted;
};

bool IsOurs(const Acl& acl) {
  return acl.principal == "User:kmirror-switchover-b" ||
         acl.principal == "User:kmirror-switchover-b.found-closed";
}

bool IsAnothers(const Acl& acl) {
  return absl::StartsWith(acl.principal, wire::kSwitchoverPrincipal) && !IsOurs(acl);
}

bool Check(absl::string_view input) {
  ListedAcls source;
  for (const absl::string_view principal : absl::StrSplit(input, '\n')) {
    source.listed.push_back({Acl::Resource::kTopic, kTopic, Acl::Pattern::kLiteral,
                             std::string(principal), "*", Acl::Operation::kWrite,
                             Acl::Permission::kDeny});
  }
  const bool taken = std::ranges::any_of(source.listed, IsAnothers);
  const zero_loss::internal::AclFence fence(source,
                                            {.cluster_id = "b", .source_cluster_id = "source"});
  std::vector<wire::ClaimedTopic> topics = {{kTopic, {.fence = Switchover::Fence::kOwnAcl}}};
  REQUIRE(std::ssize(fence.Claimed(topics).value()) <=
          std::ranges::count_if(source.listed, IsOurs));
  REQUIRE(fence.Claimed(topics).value().empty() == std::ranges::none_of(source.listed, IsOurs));

  // What another destination has closed is neither reopened nor claimed.
  REQUIRE(fence.Lift(topics).ok());
  REQUIRE(std::ranges::all_of(source.deleted, IsOurs) == taken);
  REQUIRE(fence.Plan(topics).ok() == !taken);
  REQUIRE(absl::IsFailedPrecondition(fence.Raise(topics)) == taken);
  REQUIRE(!taken || source.created.empty());
  return !taken;
}

std::vector<std::string> Seeds() {
  return {"User:*", "User:*\nUser:kmirror-switchover-b",
          "User:*\nUser:kmirror-switchover-b.found-closed"};
}

}  // namespace

Fuzzer AclClaims() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
