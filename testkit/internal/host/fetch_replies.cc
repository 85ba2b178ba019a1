#include "kmirror/testkit/internal/host/fetch_replies.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

void TraceFetch(Connections& net, const Broker& server, const FetchResponse& response) {
  for (const FetchedPartition& answer : response.partitions) {
    std::string batches;
    for (const wire::BatchHeader& header :
         wire::ScanHeaders(answer.batches, wire::CrcCheck::kSkip)) {
      absl::StrAppend(&batches, " ", Summarize(header));
    }
    if (answer.diverging_epoch) {
      net.env.Trace(server, " tells ", net.broker, ' ', answer.partition, " diverges at ",
                    *answer.diverging_epoch);
    } else if (answer.error != ErrorCode::kNone) {
      net.env.Trace(server, " tells ", net.broker, ' ', answer.partition, ' ', answer.error);
    } else {
      net.env.Trace(server, " tells ", net.broker, ' ', answer.partition, " start ",
                    answer.log_start, " hw ", answer.high_watermark, batches);
    }
  }
}

}  // namespace

void Receive(Connections& net, FetchResponse& response) {
  ++net.tap.fetches_served;
  Random& random = net.env.random();
  const bool fragments = net.broker.cluster().options().kind == HostKind::kRaft;
  for (FetchedPartition& answer : response.partitions) {
    if (answer.batches.empty()) continue;
    net.tap.bytes_served += static_cast<int64_t>(answer.batches.size());
    const bool corrupt = random.Chance(net.env.faults().corrupt);
    if (!corrupt && !fragments) continue;
    std::string bytes(answer.batches);
    if (corrupt) {
      // No checksum covers a batch's offset and epoch, so the byte is the last of a batch.
      const auto headers = wire::ScanHeaders(answer.batches, wire::CrcCheck::kSkip);
      size_t end = 0;
      for (size_t i = 0, last = random.Between<size_t>(0, headers.size() - 1); i <= last; ++i) {
        end += headers[i].size;
      }
      bytes[end - 1] ^= 1;
    }
    answer.batches = ToCord(std::move(bytes), fragments ? &random : nullptr);
  }
}

Callback<FetchResponse> Traced(const std::shared_ptr<Connections>& net, Broker& server,
                               const FetchRequest& request, Callback<FetchResponse> reply) {
  for (const PartitionFetch& fetch : request.partitions) {
    net->env.Trace(net->broker, " asks ", server, ' ', fetch.source.partition, " for ",
                   fetch.offset, " after epoch ", fetch.last_fetched_epoch, ", in epoch ",
                   fetch.source.current_epoch, ", on channel ", request.channel.number);
  }
  return [net, &server, reply = std::move(reply)](Result<FetchResponse> response) mutable {
    if (response.ok()) TraceFetch(*net, server, *response);
    std::move(reply)(std::move(response));
  };
}

}  // namespace kmirror::testkit::model
