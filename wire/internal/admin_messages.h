// Every admin request's number, and how it and its response are put into the carrier.
//
// A message grows by tagged fields. A field that an older broker must not ignore needs a new
// version, which that broker refuses. A broker answers in the version of the request.
#ifndef KMIRROR_WIRE_INTERNAL_ADMIN_MESSAGES_H_
#define KMIRROR_WIRE_INTERNAL_ADMIN_MESSAGES_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/internal/admin_layouts.h"
#include "kmirror/wire/internal/audit_requests.h"
#include "kmirror/wire/internal/claim_requests.h"
#include "kmirror/wire/internal/engine_requests.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::wire {

template <typename Request>
inline constexpr Api kAdminApi = Request::kHasNoNumberInTheTable;

#define KMIRROR_ADMIN_API_UP_TO(version, number, Name) \
  template <>                                          \
  inline constexpr Api kAdminApi<Name##Request> = {    \
      .key = (number), .name = #Name, .max_version = (version), .first_flexible = 0}
#define KMIRROR_ADMIN_API(number, Name) KMIRROR_ADMIN_API_UP_TO(0, number, Name)

// They are not API keys, since the KIP's are not final. Ours are numbered from 1000.
KMIRROR_ADMIN_API(98, CreateClusterMirror);
KMIRROR_ADMIN_API_UP_TO(1, 99, StartMirrorTopics);
KMIRROR_ADMIN_API(100, StopMirrorTopics);
KMIRROR_ADMIN_API(101, PauseMirrorTopics);
KMIRROR_ADMIN_API(102, ResumeMirrorTopics);
KMIRROR_ADMIN_API(103, RecoverMirrorTopics);
KMIRROR_ADMIN_API(104, DeleteClusterMirror);
KMIRROR_ADMIN_API(105, ListClusterMirrors);
KMIRROR_ADMIN_API(106, DescribeClusterMirrors);
KMIRROR_ADMIN_API(1000, AlterClusterMirror);
KMIRROR_ADMIN_API(1001, LookUpMirrors);
KMIRROR_ADMIN_API(1002, ReadEngineStatus);
KMIRROR_ADMIN_API(1003, DrainMirrorTopics);
KMIRROR_ADMIN_API(1004, CheckDrained);
KMIRROR_ADMIN_API(1005, CheckReplicas);
KMIRROR_ADMIN_API(1006, LookUpHandover);
KMIRROR_ADMIN_API(1007, ReadRuns);
KMIRROR_ADMIN_API(1008, PlanStop);
KMIRROR_ADMIN_API(1009, PlanRollback);
KMIRROR_ADMIN_API_UP_TO(1, 1010, PlanStart);
KMIRROR_ADMIN_API(1011, PlanAlignment);
KMIRROR_ADMIN_API(1012, CompareLogs);
KMIRROR_ADMIN_API(1013, ListTails);
KMIRROR_ADMIN_API(1014, ReadTail);
KMIRROR_ADMIN_API(1015, PurgeTail);
KMIRROR_ADMIN_API(1016, Switchover);
KMIRROR_ADMIN_API(1017, Synchronous);
KMIRROR_ADMIN_API(1018, GuardTopics);
KMIRROR_ADMIN_API(1019, CheckGuards);
KMIRROR_ADMIN_API(1020, Confirm);
KMIRROR_ADMIN_API_UP_TO(1, 1021, Preflight);
KMIRROR_ADMIN_API(1022, ReadFreeSpace);

#undef KMIRROR_ADMIN_API
#undef KMIRROR_ADMIN_API_UP_TO

// The lowest version that can say it, so that the oldest broker that would obey it does.
template <typename Request>
int16_t VersionFor(const Request& /*request*/) {
  return 0;
}
inline int16_t VersionFor(const StartMirrorTopicsRequest& request) {
  return request.from_ms ? 1 : 0;
}
inline int16_t VersionFor(const PlanStartRequest& request) { return VersionFor(request.start); }
inline int16_t VersionFor(const PreflightRequest& request) { return VersionFor(request.start); }

template <typename... Requests>
struct RequestList {};

using AdminRequests =
    RequestList<CreateClusterMirrorRequest, StartMirrorTopicsRequest, StopMirrorTopicsRequest,
                PauseMirrorTopicsRequest, ResumeMirrorTopicsRequest, RecoverMirrorTopicsRequest,
                DeleteClusterMirrorRequest, ListClusterMirrorsRequest,
                DescribeClusterMirrorsRequest, AlterClusterMirrorRequest, LookUpMirrorsRequest,
                ReadEngineStatusRequest, DrainMirrorTopicsRequest, CheckDrainedRequest,
                CheckReplicasRequest, LookUpHandoverRequest, PlanStartRequest, PlanAlignmentRequest,
                CompareLogsRequest, ListTailsRequest, ReadTailRequest, PurgeTailRequest,
                ReadRunsRequest, PlanStopRequest, PlanRollbackRequest, SwitchoverRequest,
                SynchronousRequest, GuardTopicsRequest, CheckGuardsRequest, ConfirmRequest,
                PreflightRequest, ReadFreeSpaceRequest>;

// How every response begins, in every version. After an error the rest means nothing, so a broker
// can refuse a request that it does not know.
struct ResponseHead {
  int32_t throttle_time_ms = 0;
  AdminError error;

  void Fields(Codec& c) {
    c.Field(throttle_time_ms);
    c.Inline(error);
  }
};

template <typename Request>
struct RequestMessage {
  static constexpr const Api& kApi = kAdminApi<Request>;

  Request request;

  void Fields(Codec& c) { c.Inline(request); }
};

template <typename Request>
struct ResponseMessage {
  static constexpr const Api& kApi = kAdminApi<Request>;

  ResponseHead head;
  typename Request::Response response;

  void Fields(Codec& c) {
    c.Inline(head);
    c.Inline(response);
  }
};

// The response to a request whose number is not known.
AdminCarrier RefuseUnknownRequest(const AdminCarrier& request);

// OK if `reply` answers a request of `api`, and its head holds no error.
absl::Status CheckResponseHead(const Api& api, const std::optional<AdminCarrier>& reply);

template <typename Request>
absl::StatusOr<AdminCarrier> Pack(const Request& request) {
  const int16_t version = VersionFor(request);
  absl::StatusOr<absl::Cord> body = Encode(RequestMessage<Request>{request}, version);
  if (!body.ok()) return body.status();
  return AdminCarrier{kAdminApi<Request>.key, version, *std::move(body)};
}

template <typename Request>
absl::StatusOr<Request> UnpackRequest(const AdminCarrier& carrier) {
  auto message = Decode<RequestMessage<Request>>(carrier.body, carrier.version);
  if (!message.ok()) return message.status();
  return std::move(message->request);
}

// `version` is the request's. A response that cannot be written gives way to that error.
template <typename Request>
AdminCarrier PackResponse(absl::StatusOr<typename Request::Response> response,
                          int16_t version = 0) {
  constexpr const Api& kApi = kAdminApi<Request>;
  if (!kApi.Has(version)) version = 0;
  absl::StatusOr<absl::Cord> body =
      response.ok() ? Encode(ResponseMessage<Request>{.response = *std::move(response)}, version)
                    : response.status();
  if (!body.ok()) {
    // Only a long string fails to encode, and the error's message has been cut.
    body = Encode(ResponseMessage<Request>{.head = {.error = AdminError::From(body.status())}},
                  version);
  }
  return {kApi.key, version, *std::move(body)};
}

template <typename Request>
absl::StatusOr<typename Request::Response> UnpackResponse(
    const std::optional<AdminCarrier>& reply) {
  if (absl::Status head = CheckResponseHead(kAdminApi<Request>, reply); !head.ok()) return head;
  auto message = Decode<ResponseMessage<Request>>(reply->body, reply->version);
  if (!message.ok()) return message.status();
  return std::move(message->response);
}

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_ADMIN_MESSAGES_H_
