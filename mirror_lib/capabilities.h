// What a host can do. The defaults describe Apache Kafka, but for those that are false.
// An engine refuses a host that lacks a method which these call for: see Engine::Create().
#ifndef KMIRROR_CAPABILITIES_H_
#define KMIRROR_CAPABILITIES_H_

#include <cstddef>
#include <string>
#include <vector>

namespace kmirror {

struct Capabilities {
  // It keeps each batch's epoch, and can raise its own. Without this the engine asks for no bumps,
  // syncs group offsets with epoch -1, and keeps the source's epochs in the partition's record.
  bool keeps_epochs = true;
  // It creates a topic with a given id. Without this, the source's id is kept in the catalog.
  bool adopts_topic_ids = true;
  // It applies MIRROR_PID_RESET. Without this the engine calls LogStore::ResetProducers().
  bool pid_reset = true;

  // Without these, a partition fails, naming the offset, where the engine would have cut.
  bool cuts_tails = true;
  bool preserves_tails = true;

  // Without these, a partition fails before the first such batch, naming it.
  bool transactional_batches = true;  // And control batches of any kind.
  bool legacy_batches = true;         // Formats v0 and v1.
  bool epochless_batches = true;      // Format v2 with epoch -1.
  bool offset_gaps = true;

  // An append is larger than this only if it is a single batch.
  size_t append_bytes_max = size_t{16} << 20;

  // Its retention and compaction follow Catalog::CleanupOf(), LogStore::AllowCompaction() and
  // HoldCleanup(). A host that has neither sets this, and answers those two calls at once. Without
  // it, the engine can only report what the host's retention deletes, and copies a compacted
  // partition again whenever it cuts a client's records from it.
  bool holds_cleanup = false;

  // It stores the offsets of consumer groups, and so needs SyncTarget::ClampGroupOffsets().
  bool has_groups = true;

  // Its leaders follow Catalog::GuardOf(), with LogStore::AwaitGuard() and SetAckLimit(). Without
  // it, this cluster cannot be the source of synchronous mirroring, and only an ACL can close it
  // for a switchover.
  bool guards_writes = false;
  // So do its coordinators, for __transaction_state and __consumer_offsets: none acts on a record
  // beyond the ack limit, be it one that it wrote or one that it loads. Synchronous transactions
  // need this of their source. A host without transactions leaves it false.
  bool guards_coordinators = false;

  // A mirror topic may use tiered storage: its leaders upload only as LogStore::AllowUploads()
  // permits. It needs `holds_cleanup`. Without it, a tiered source's copy is kept whole on local
  // disks, and a partition that is tiered all the same fails.
  bool tiers_logs = false;
};

// One sentence for each promise that is weaker on such a host, for a mirror's status. None for
// `epochless_batches`: Kafka gives every batch an epoch, and a partition that meets one without
// says so itself.
std::vector<std::string> WeakerPromises(const Capabilities& host);

}  // namespace kmirror

#endif  // KMIRROR_CAPABILITIES_H_
