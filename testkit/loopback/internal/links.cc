#include "kmirror/testkit/loopback/internal/links.h"

#include <algorithm>
#include <utility>

namespace kmirror::testkit::model {
namespace {

constexpr absl::Duration kDelayStep = absl::Milliseconds(10);

std::string ClientIdOf(const std::string& destination) { return "kmirror-on-" + destination; }

// The server closes the connection.
absl::Status LinkIsDown() { return RetriableError("the test has disconnected this mirror"); }

class NamedSources final : public SourceClientFactory {
 public:
  NamedSources(SourceClientFactory& sources, std::string client_id)
      : sources_(sources), client_id_(std::move(client_id)) {}

  absl::StatusOr<std::unique_ptr<SourceClient>> Create(const std::string& mirror,
                                                       const Properties& config) override {
    Properties named = config;
    named["client.id"] = client_id_;
    return sources_.Create(mirror, named);
  }

 private:
  SourceClientFactory& sources_;
  const std::string client_id_;
};

}  // namespace

std::unique_ptr<SourceClientFactory> NameSourceClients(SourceClientFactory& sources,
                                                       const std::string& destination) {
  return std::make_unique<NamedSources>(sources, ClientIdOf(destination));
}

void Links::SetDown(const std::string& destination, bool down) {
  const std::lock_guard lock(mutex_);
  by_client_id_[ClientIdOf(destination)].down = down;
}

void Links::SetDelay(const std::string& destination, absl::Duration delay) {
  const std::lock_guard lock(mutex_);
  by_client_id_[ClientIdOf(destination)].delay = delay;
}

Links::Link Links::Find(const std::string& client_id) {
  const std::lock_guard lock(mutex_);
  const auto found = by_client_id_.find(client_id);
  return found == by_client_id_.end() ? Link() : found->second;
}

void Links::Serve(broker::Node& node, const broker::Peer& peer, const absl::Cord& frame,
                  Callback<absl::Cord> done) {
  const absl::StatusOr<wire::RequestHeader> header = wire::ParseRequestHeader(frame);
  if (!header.ok()) return std::move(done)(header.status());
  if (Find(header->client_id).down) return std::move(done)(LinkIsDown());

  auto respond = [this, &node, client_id = header->client_id,
                  done = std::move(done)](absl::StatusOr<absl::Cord> response) mutable {
    Deliver(*node.executor,
            {client_id, node.executor->Uptime(), std::move(response), std::move(done)});
  };
  broker::ServeFrame(node, peer, frame, std::move(respond));
}

// It goes by the link as it is now: a fetch may have been waiting since before a fault, and a
// delay may end while a response is on its way.
void Links::Deliver(Executor& executor, Parcel parcel) {
  const Link link = Find(parcel.client_id);
  if (link.down) return std::move(parcel.done)(LinkIsDown());
  const absl::Duration left = parcel.sent + link.delay - executor.Uptime();
  if (left <= absl::ZeroDuration()) return std::move(parcel.done)(std::move(parcel.response));
  executor.PostAfter(std::min(left, kDelayStep),
                     [this, &executor, parcel = std::move(parcel)]() mutable {
                       Deliver(executor, std::move(parcel));
                     });
}

}  // namespace kmirror::testkit::model
