#ifndef KMIRROR_MIRROR_LIB_METRICS_H_
#define KMIRROR_MIRROR_LIB_METRICS_H_

// An engine's metrics, under the same names on every host. docs/metrics.md lists them.
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/observer.h"
#include "kmirror/status.h"

namespace kmirror {

// One value of one series.
struct Metric {
  enum class Kind : uint8_t { kCounter, kGauge };

  // As Prometheus spells them. The values of the labels are not escaped.
  std::string name;
  std::map<std::string, std::string> labels;
  // The whole ObjectName of its bean, labels included.
  std::string jmx_name;
  std::string help;
  Kind kind = Kind::kGauge;
  double value = 0;
};

// An observer that keeps the counters, and passes everything on. Use it on the engine's executor.
class Metrics final : public Observer {
 public:
  // `next` is optional, and must outlive this.
  explicit Metrics(Observer* next = nullptr) : next_(next) {}

  // Takes Engine::Status() and Guards(). Series of the same name are adjacent, and one whose value
  // is unknown is left out. The counters of a mirror that is gone are forgotten.
  std::vector<Metric> Collect(const std::vector<MirrorStatus>& mirrors, absl::Time now,
                              const std::vector<GuardStatus>& guards = {});

  void Log(Severity severity, absl::string_view message) override;
  void OnTransition(const std::string& mirror, const TopicPartition& partition,
                    state::PartitionState from, state::PartitionState to) override;
  void Count(const std::string& mirror, Event event, int64_t amount) override;

 private:
  using Counts = std::array<int64_t, kEventCount>;

  Observer* next_;
  std::map<std::string, Counts> counts_;
  Counts totals_ = {};
};

// Prometheus's text format, version 0.0.4.
std::string ToPrometheusText(const std::vector<Metric>& metrics);

}  // namespace kmirror

#endif  // KMIRROR_MIRROR_LIB_METRICS_H_
