// Usage: bazel run //tests/release/stored:write -- "$PWD/tests/release/stored/releases"
//
// Adds this release's folder, with what story.h and records_2_0.h describe.
#include <exception>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/state/shard.h"
#include "kmirror/version.h"
#include "kmirror/wire/internal/control_batch.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"
#include "kmirror/wire/internal/protocol/alter_configs.h"
#include "tests/release/stored/story.h"
#include "tests/release/stored/write_2_0.h"

namespace kmirror::stored_story {
namespace {

using demo::Must;
using demo::Site;

// The broker takes no transactions from clients, so these go straight to its store.
void WriteTransactionsAndTrim(Site& a) {
  const Leadership led = a.store().metadata().FindTopic(kMirroring.topic)->leadership(0);
  Offset end(0);
  const auto append = [&](const std::string& bytes) {
    const AppendRequest request = {led, end, absl::Cord(bytes)};
    end = demo::Await<AppendResult>([&](auto done) {
            a.store().logs().Append(request, std::move(done));
          }).end;
  };
  const auto append_data = [&](wire::Batch batch, bool transactional) {
    batch.base_offset = end;
    batch.leader_epoch = led.epoch;
    batch.transactional = transactional;
    append(Must(wire::EncodeBatch(batch)));
  };
  append_data(BatchOf("deleted"), false);
  append_data(BatchOf("aborted", kAbortedProducer), true);
  append(wire::EncodeControlBatch({.offset = end,
                                   .leader_epoch = led.epoch,
                                   .producer_id = kAbortedProducer,
                                   .producer_epoch = 0}));
  for (int32_t i = 0; i <= kLastSequence; ++i) {
    append_data(BatchOf("once", kIdempotentProducer, i), false);
  }
  append_data(BatchOf("open", kOpenProducer), true);
  demo::Await<Offset>([&](auto done) { a.store().logs().Trim({led, Offset(1)}, std::move(done)); });
}

void FillSource(Site& a) {
  for (const TopicPartition& partition : {kMirroring, kPaused, kReturned}) {
    a.client().CreateTopic(partition.topic, 1);
    if (partition != kMirroring) Must(a.client().Produce(partition, BatchOf("on both")));
  }
  WriteTransactionsAndTrim(a);
  a.client().Commit(kGroup, kMirroring, kGroupOffset);
  a.client().Send(wire::CreateAclsRequest{{{kAcl}}});
  a.client().Send(wire::IncrementalAlterConfigsRequest{
      .resources = {{wire::ConfigResourceType::kTopic,
                     kMirroring.topic,
                     {{kSetting, wire::ConfigOperation::kSet, kSettingValue}}}}});
}

void AwaitSyncedMetadata(Site& b) {
  const bool synced = demo::Poll(absl::Minutes(1), [&] {
    for (const char* table : {"topic-configs", "acls"}) {
      if (Must(b.store().OpenKeyedLog(table))->Load().empty()) return false;
    }
    // A group stands at the copy's end for as long as the copy is behind it.
    return b.client().Committed(kGroup, kMirroring) == kGroupOffset;
  });
  if (!synced) throw demo::Failure("the offset, the setting or the ACL has not arrived");
}

void WriteBrokers(const std::filesystem::path& folder) {
  Site a(folder / "a", SmallSegments());
  Site b(folder / "b", SmallSegments());
  FillSource(a);
  b.client().CreateMirror("a-to-b",
                          {{"bootstrap.servers", a.address()}, {kCredential, kCredentialValue}});
  b.client().StartMirror("a-to-b");
  for (const TopicPartition& partition : {kMirroring, kPaused, kReturned}) {
    AwaitCopy(b, "a-to-b", partition, a);
  }
  AwaitSyncedMetadata(b);

  b.client().Admin(wire::PauseMirrorTopicsRequest{"a-to-b", std::vector{kPaused.topic}});
  b.client().Admin(wire::StopMirrorTopicsRequest{"a-to-b", std::vector{kReturned.topic}});
  AwaitState(b, "a-to-b", kPaused, "PAUSED");
  AwaitState(b, "a-to-b", kReturned, "STOPPED");
  Must(a.client().Produce(kPaused, BatchOf("during the pause")));
  Must(a.client().Produce(kReturned, BatchOf(kStranded)));
  Must(b.client().Produce(kReturned, BatchOf("after the failover")));

  a.client().CreateMirror("b-to-a", {{"bootstrap.servers", b.address()}});
  a.client().StartMirror("b-to-a", {kReturned.topic});
  AwaitCopy(a, "b-to-a", kReturned, b);
  b.Stop();
  a.Stop();
}

void WriteRecords(const std::filesystem::path& folder) {
  std::filesystem::create_directory(folder);
  const auto write = [&](const char* name, const std::string& bytes) {
    if (!(std::ofstream(folder / name) << bytes << std::flush)) throw demo::Failure(name);
  };
  write("partition-key", state::Encode(FullKey()));
  write("partition-record", state::Encode(FullRecord()));
  write("catalog-change", state::Encode(FullChange()));
  write("shard", absl::StrCat(state::ShardOf(FullKey(), state::kDefaultShardCount)));
}

}  // namespace
}  // namespace kmirror::stored_story

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw kmirror::demo::Failure("give the path of the releases folder");
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / KMIRROR_VERSION;
    if (!std::filesystem::create_directories(folder)) {
      throw kmirror::demo::Failure(folder.string() + " exists, and must not change");
    }
    kmirror::stored_story::WriteBrokers(folder);
    kmirror::stored_story::WriteRecords(folder / "records");
    kmirror::stored_2_0::Write(folder);
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
