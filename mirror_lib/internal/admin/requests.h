// The answer to each admin request. `call` must outlive the task.
#ifndef KMIRROR_INTERNAL_ADMIN_REQUESTS_H_
#define KMIRROR_INTERNAL_ADMIN_REQUESTS_H_

#include "kmirror/async/task.h"
#include "kmirror/internal/admin/call.h"
#include "kmirror/internal/sync/topic_admission.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::internal {

// mirrors.cc
Task<wire::CreateClusterMirrorResponse> Answer(AdminCall& call,
                                               wire::CreateClusterMirrorRequest request);
Task<wire::AlterClusterMirrorResponse> Answer(AdminCall& call,
                                              wire::AlterClusterMirrorRequest request);

// delete.cc
Task<wire::CheckReplicasResponse> Answer(AdminCall& call, wire::CheckReplicasRequest request);
Task<wire::DeleteClusterMirrorResponse> Answer(AdminCall& call,
                                               wire::DeleteClusterMirrorRequest request);

// dry_run.cc
// For each of one mirror's records: false if the local topic is empty, and an error if it is not
// and nothing shows it to be the source's.
Task<std::vector<Result<bool>>> ProveSameTopics(AdminCall& call,
                                                std::vector<state::TopicRecord> records);
Task<wire::PlanResponse> Answer(AdminCall& call, wire::PlanStartRequest request);
Task<wire::PlanResponse> Answer(AdminCall& call, wire::PlanAlignmentRequest request);

// preflight.cc
Task<wire::PreflightResponse> Answer(AdminCall& call, wire::PreflightRequest request);
Task<wire::ReadFreeSpaceResponse> Answer(AdminCall& call, wire::ReadFreeSpaceRequest request);

// compare.cc
Task<wire::CompareLogsResponse> Answer(AdminCall& call, wire::CompareLogsRequest request);

// tails.cc
Task<wire::ListTailsResponse> Answer(AdminCall& call, wire::ListTailsRequest request);
Task<wire::ReadTailResponse> Answer(AdminCall& call, wire::ReadTailRequest request);
Task<wire::PurgeTailResponse> Answer(AdminCall& call, wire::PurgeTailRequest request);

// topics.cc
// All that a start does before it stores anything.
Task<TopicAdmission::Plan> CheckStart(AdminCall& call, wire::StartMirrorTopicsRequest request);
// `vet` sees the change before it is stored, and may add to it or refuse it.
Task<wire::StartMirrorTopicsResponse> StartTopics(
    AdminCall& call, wire::StartMirrorTopicsRequest request,
    std::function<absl::Status(state::CatalogChange&)> vet);
Task<wire::StartMirrorTopicsResponse> Answer(AdminCall& call,
                                             wire::StartMirrorTopicsRequest request);
Task<wire::StopMirrorTopicsResponse> Answer(AdminCall& call, wire::StopMirrorTopicsRequest request);
Task<wire::PauseMirrorTopicsResponse> Answer(AdminCall& call,
                                             wire::PauseMirrorTopicsRequest request);
Task<wire::ResumeMirrorTopicsResponse> Answer(AdminCall& call,
                                              wire::ResumeMirrorTopicsRequest request);
Task<wire::RecoverMirrorTopicsResponse> Answer(AdminCall& call,
                                               wire::RecoverMirrorTopicsRequest request);

// What a drain and a switchover share with a plain stop.
struct StopPlanner {
  // Whether the request is about a topic of this name, in the mirror or not.
  std::function<bool(const std::string& topic)> selects;
  // The change that stops the selected topics as the catalog is now. It holds those that run.
  std::function<Task<state::CatalogChange>(TopicOutcomes& outcomes)> plan;
};

// Checks the caller's right to the mirror, and the patterns. `call` must outlive the result.
absl::StatusOr<StopPlanner> MakeStopPlanner(AdminCall& call,
                                            const wire::StopMirrorTopicsRequest& request);

// stop_dry_run.cc
Task<wire::PlanStopResponse> Answer(AdminCall& call, wire::PlanStopRequest request);
Task<wire::PlanStopResponse> Answer(AdminCall& call, wire::PlanRollbackRequest request);
Task<wire::ReadRunsResponse> Answer(AdminCall& call, wire::ReadRunsRequest request);

// drain.cc
struct DrainTerms {
  // If there are any, the source is closed for certain, with its logs ending here.
  std::vector<wire::PartitionEnd> ends;
  // Sees the change that stops the topics. It may add to it, or say why it must not be stored.
  std::function<std::vector<wire::DrainObstacle>(state::CatalogChange&)> vet;
  // It stops nothing, and gives only what is wrong with whole topics.
  bool only_checks = false;
};
Task<wire::DrainMirrorTopicsResponse> DrainTopics(AdminCall& call,
                                                  wire::DrainMirrorTopicsRequest request,
                                                  DrainTerms terms);
Task<wire::DrainMirrorTopicsResponse> Answer(AdminCall& call,
                                             wire::DrainMirrorTopicsRequest request);

// drain_check.cc. The second asks for no rights.
Task<wire::CheckDrainedResponse> Answer(AdminCall& call, wire::CheckDrainedRequest request);
Task<wire::CheckDrainedResponse> CheckOwnPartitions(AdminCall& call,
                                                    wire::CheckDrainedRequest request);

// claims.cc: the destination's side of a switchover, and of synchronous mirroring.
Task<wire::ClaimsResponse> Answer(AdminCall& call, wire::SwitchoverRequest request);
Task<wire::ClaimsResponse> Answer(AdminCall& call, wire::SynchronousRequest request);

// guard_topics.cc: the source's side.
Task<wire::GuardTopicsResponse> Answer(AdminCall& call, wire::GuardTopicsRequest request);

// guard_check.cc. The second asks for no rights.
Task<wire::CheckGuardsResponse> Answer(AdminCall& call, wire::CheckGuardsRequest request);
Task<wire::CheckGuardsResponse> CheckOwnGuards(AdminCall& call, wire::CheckGuardsRequest request);
Task<wire::ConfirmResponse> Answer(AdminCall& call, wire::ConfirmRequest request);

// describe.cc
Task<wire::ListClusterMirrorsResponse> Answer(AdminCall& call,
                                              wire::ListClusterMirrorsRequest request);
Task<wire::DescribeClusterMirrorsResponse> Answer(AdminCall& call,
                                                  wire::DescribeClusterMirrorsRequest request);

// live_status.cc
Task<wire::ReadEngineStatusResponse> Answer(AdminCall& call, wire::ReadEngineStatusRequest request);

// lookup.cc
Task<wire::LookUpMirrorsResponse> Answer(AdminCall& call, wire::LookUpMirrorsRequest request);

// handover.cc
Task<wire::LookUpHandoverResponse> Answer(AdminCall& call, wire::LookUpHandoverRequest request);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_REQUESTS_H_
