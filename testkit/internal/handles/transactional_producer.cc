// world.h's TransactionalProducer.

#include "kmirror/testkit/internal/cluster/transactional_producer.h"

#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {

model::Partition& TransactionalProducer::Find(const Partition& partition) const {
  model::Partition* found = cluster_->FindPartition(partition.id_);
  model::Require(partition.cluster_ == cluster_ && found != nullptr,
                 "the producer's cluster has no such partition");
  return *found;
}

void TransactionalProducer::Send(const Partition& partition, Write write) const {
  producer_->Send(Find(partition), std::move(write));
}

void TransactionalProducer::SendOffset(const Partition& input, const std::string& group,
                                       Offset offset, std::string metadata) const {
  producer_->SendOffset(Find(input), group, offset, std::move(metadata));
}

void TransactionalProducer::AddPartition(const Partition& partition) const {
  producer_->List({&Find(partition)});
}

void TransactionalProducer::Commit() const { producer_->End(/*commit=*/true); }
void TransactionalProducer::Abort() const { producer_->End(/*commit=*/false); }
void TransactionalProducer::Restart() const { producer_->Restart(/*new_id=*/false); }

void TransactionalProducer::DelayMarkers(const Partition& partition, absl::Duration delay) const {
  producer_->Then([producer = producer_, id = Find(partition).id(), delay] {
    producer->marker_delays[id] = absl::ToInt64Microseconds(delay);
  });
}

bool TransactionalProducer::idle() const { return producer_->idle(); }
ProducerId TransactionalProducer::producer_id() const { return producer_->producer_id(); }

}  // namespace kmirror::testkit
