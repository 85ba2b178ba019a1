// The wire layouts of the public admin structs, which know nothing of the codec themselves.
// Layouts are the KIP's. What this project adds is in tagged fields.
#ifndef KMIRROR_WIRE_INTERNAL_ADMIN_LAYOUTS_H_
#define KMIRROR_WIRE_INTERNAL_ADMIN_LAYOUTS_H_

#include "kmirror/wire/acl.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/internal/protocol/codec.h"
#include "kmirror/wire/quota.h"

namespace kmirror::wire {

void Fields(Codec& c, AdminCarrier& m);
void Fields(Codec& c, AdminError& m);
void Fields(Codec& c, OffsetRange& m);
void Fields(Codec& c, MirrorSetting& m);
void Fields(Codec& c, MirrorTopicResult& m);
void Fields(Codec& c, DrainObstacle& m);
void Fields(Codec& c, DescribedStop::Transaction& m);
void Fields(Codec& c, DescribedStop::Group& m);
void Fields(Codec& c, DescribedStop& m);
void Fields(Codec& c, DescribedPartition& m);
void Fields(Codec& c, DescribedRollback::Partition& m);
void Fields(Codec& c, DescribedRollback& m);
void Fields(Codec& c, DescribedTopic& m);
void Fields(Codec& c, DescribedSyncStep& m);
void Fields(Codec& c, DescribedMirror& m);
void Fields(Codec& c, DescribedGuard& m);
void Fields(Codec& c, Switchover& m);
void Fields(Codec& c, Synchronous& m);
void Fields(Codec& c, PlannedPartition& m);
void Fields(Codec& c, PlannedTopic& m);
void Fields(Codec& c, Finding& m);
// As in Kafka's CreateAcls. The single-node broker stores its ACLs so too.
void Fields(Codec& c, Acl& m);
void Fields(Codec& c, Quota& m);
void Fields(Codec& c, TailName& m);
void Fields(Codec& c, DescribedTail& m);
void Fields(Codec& c, PlanStopResponse& m);
void Fields(Codec& c, PlanStopRequest& m);
void Fields(Codec& c, DrainMirrorTopicsResponse& m);
void Fields(Codec& c, DrainMirrorTopicsRequest& m);
void Fields(Codec& c, ListClusterMirrorsResponse::Mirror& m);
void Fields(Codec& c, ListClusterMirrorsResponse& m);
void Fields(Codec& c, ListClusterMirrorsRequest& m);
void Fields(Codec& c, DescribeClusterMirrorsResponse& m);
void Fields(Codec& c, DescribeClusterMirrorsRequest::Topic& m);
void Fields(Codec& c, DescribeClusterMirrorsRequest& m);
void Fields(Codec& c, MirrorResponse& m);
void Fields(Codec& c, MirrorTopicsResponse& m);
void Fields(Codec& c, CreateClusterMirrorRequest& m);
void Fields(Codec& c, AlterClusterMirrorRequest& m);
void Fields(Codec& c, DeleteClusterMirrorRequest& m);
void Fields(Codec& c, StartMirrorTopicsRequest& m);
void Fields(Codec& c, StopMirrorTopicsRequest& m);
void Fields(Codec& c, PauseMirrorTopicsRequest& m);
void Fields(Codec& c, ResumeMirrorTopicsRequest& m);
void Fields(Codec& c, RecoverMirrorTopicsRequest& m);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_ADMIN_LAYOUTS_H_
