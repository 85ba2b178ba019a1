#include "kmirror/testkit/world.h"

#include <cstdlib>
#include <iostream>

#include "kmirror/testkit/internal/universe.h"

namespace kmirror::testkit {

World::World(uint64_t seed) : universe_(std::make_unique<model::Universe>(seed)) {
  if (std::getenv("KMIRROR_TRACE") != nullptr) TraceTo(&std::cerr);
}

World::~World() = default;

Cluster World::AddCluster(const std::string& name, ClusterOptions options) {
  model::Cluster& cluster = universe_->AddCluster(name, options);
  cluster.DeliverAllNews();
  return Cluster(&cluster);
}

void World::Disconnect(const Cluster& a, const Cluster& b) {
  universe_->SetConnected(*a.cluster_, *b.cluster_, false);
}

void World::Connect(const Cluster& a, const Cluster& b) {
  universe_->SetConnected(*a.cluster_, *b.cluster_, true);
}

void World::ShapeLink(const Cluster& a, const Cluster& b, const LinkOptions& options) {
  model::Require(options.connection_rate.value_or(1) > 0 && options.total_rate.value_or(1) > 0,
                 "a link's rates must be positive");
  universe_->link(a.name(), b.name()).shape = options;
  universe_->link(b.name(), a.name()).shape = options;
}

void World::Redirect(const Cluster& from, const Cluster& to) {
  universe_->Redirect(*from.cluster_, *to.cluster_);
}

void World::RunFor(absl::Duration duration) {
  universe_->RunUntil([] { return false; }, absl::ToInt64Microseconds(duration));
}

bool World::RunUntil(absl::FunctionRef<bool()> condition, absl::Duration limit) {
  return universe_->RunUntil(condition, absl::ToInt64Microseconds(limit));
}

absl::Duration World::elapsed() const { return absl::Microseconds(universe_->env().now()); }
const std::vector<Violation>& World::violations() const {
  return universe_->checker().violations();
}
void World::TraceTo(std::ostream* out) { universe_->env().TraceTo(out); }

}  // namespace kmirror::testkit
