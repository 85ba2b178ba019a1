#include "kmirror/testkit/simulator/internal/zero_loss/mortal_tool.h"

#include <memory>
#include <utility>

#include "kmirror/testkit/internal/host/tool_links.h"

namespace kmirror::testkit::simulator {
namespace {

struct Fate {
  // Each counts down with the requests.
  int until_death = 0;
  int until_rival = 0;
  std::function<void()> rival;
};

zero_loss::Link Doomed(zero_loss::Link link, model::Cluster& cluster, std::shared_ptr<Fate> fate) {
  link.send = [send = std::move(link.send), &cluster, fate = std::move(fate)](
                  wire::AdminCarrier request,
                  absl::Duration wait) -> absl::StatusOr<wire::AdminCarrier> {
    model::Environment& env = cluster.env();
    if (--fate->until_death > 0) {
      if (--fate->until_rival == 0) fate->rival();
      return send(std::move(request), wait);
    }
    const model::Broker* broker = cluster.AnyLiveBroker();
    if (fate->until_death == 0 && broker != nullptr && cluster.options().mirroring) {
      const model::Micros delay =
          env.random().Chance(0.5) ? 0 : env.random().Between<model::Micros>(0, kLateRequestMax);
      env.Trace("the tool DIES, and request ", request.request_number, " takes ", delay, " us");
      env.Count(model::Probe::kToolDied);
      SendAndForget(*broker, std::move(request), delay);
    }
    return absl::CancelledError("the tool has died");
  };
  return link;
}

}  // namespace

zero_loss::Clusters MortalTool(Stage& stage, const Edge& edge, std::function<void()> rival) {
  model::Random& random = stage.random();
  constexpr int kLongLife = 60;
  const auto fate = std::make_shared<Fate>();
  fate->until_death = random.Chance(0.6) ? random.Between(2, 12) : kLongLife;
  fate->until_rival = random.Chance(0.25) ? random.Between(2, 9) : 0;
  fate->rival = std::move(rival);
  zero_loss::Clusters clusters = ToolLinksTo(*edge.cluster);
  clusters.timeout = absl::Milliseconds(random.Between(200, 5000));
  clusters.destination = Doomed(std::move(clusters.destination), *edge.cluster, fate);
  clusters.connect = [connect = std::move(clusters.connect), &edge,
                      fate](const std::string& servers) {
    absl::StatusOr<zero_loss::Source> source = connect(servers);
    if (source.ok()) source->link = Doomed(std::move(source->link), *edge.source, fate);
    return source;
  };
  return clusters;
}

}  // namespace kmirror::testkit::simulator
