// Answers a machine's questions, and helps to find the answers.
#include <compare>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <variant>

#include "absl/time/time.h"
#include "kmirror/capi/parts/internal/handles.h"
#include "kmirror/capi/parts/internal/machine.h"
#include "kmirror/epoch/silence_watch.h"
#include "kmirror/mirror_lookup.h"
#include "kmirror/wire/admin_carrier.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_silence {
  kmirror::epoch::SilenceWatch value;
};

namespace kmirror::capi {
namespace {

// Gives the machine what `read` makes of the arguments, unless there is a mistake in them.
template <typename Read>
kmirror_code Answer(kmirror_machine* machine, Read read) {
  return Checked([&](Input& in) {
    absl::StatusOr<epoch::Answer> answer = read(in);
    if (!Given(in, machine, "the machine") || !answer.ok()) return answer.status();
    absl::Status taken =
        std::visit([&](auto& any) { return any.Take(*std::move(answer)); }, machine->value);
    machine->step = StepOf(machine->value);
    return taken;
  });
}

absl::StatusOr<MirrorLookup> DecodeLookup(absl::string_view response) {
  const absl::StatusOr<wire::AdminCarrier> carrier = wire::DecodeCarrier(response);
  if (!carrier.ok()) return carrier.status();
  const auto lookups = UnpackLookups(*carrier, 1);
  if (!lookups.ok()) return lookups.status();
  return lookups->front();
}

}  // namespace

absl::StatusOr<MirrorLookup> LookupFromC(Input& in, kmirror_slice response) {
  const absl::string_view bytes = in.View(response);
  if (bytes.empty()) return MirrorLookup();
  absl::StatusOr<MirrorLookup> lookup = DecodeLookup(bytes);
  if (IsUnsupported(lookup.status())) return MirrorLookup();
  return lookup;
}

}  // namespace kmirror::capi

using kmirror::Offset;
using kmirror::capi::Answer;
using kmirror::capi::Checked;
using kmirror::capi::FromC;
using kmirror::capi::Given;
using kmirror::capi::Input;
namespace epoch = kmirror::epoch;

kmirror_code kmirror_answer_fetch(kmirror_machine* machine, const kmirror_fetched* fetched) {
  return Answer(machine, [&](Input& in) {
    const kmirror_fetched given =
        in.Sized(fetched, "kmirror_fetched", offsetof(kmirror_fetched, high_watermark) + 8);
    return epoch::Answer(epoch::SourceBatches{
        .batches = kmirror::capi::EachFromC(in, given.batches, given.batch_count),
        .high_watermark = Offset(given.high_watermark),
        .out_of_range = given.out_of_range,
        .is_gap = given.is_gap});
  });
}

kmirror_code kmirror_answer_batches(kmirror_machine* machine, const kmirror_batch* batches,
                                    size_t count) {
  return Answer(machine, [&](Input& in) {
    return epoch::Answer(kmirror::capi::EachFromC(in, batches, count));
  });
}

kmirror_code kmirror_answer_epoch_end(kmirror_machine* machine, kmirror_epoch_end end) {
  return Answer(machine, [&](Input& /*in*/) { return epoch::Answer(FromC(end)); });
}

kmirror_code kmirror_answer_offset(kmirror_machine* machine, int64_t offset) {
  return Answer(machine,
                [&](Input& in) { return epoch::Answer(kmirror::capi::KnownOffset(in, offset)); });
}

kmirror_code kmirror_answer_order(kmirror_machine* machine, int32_t order) {
  return Answer(machine, [&](Input& /*in*/) { return epoch::Answer(order <=> 0); });
}

kmirror_code kmirror_answer_whether(kmirror_machine* machine, bool yes) {
  return Answer(machine, [&](Input& /*in*/) { return epoch::Answer(yes); });
}

kmirror_code kmirror_answer_transactions(kmirror_machine* machine,
                                         const kmirror_open_transaction* open, size_t count) {
  return Answer(
      machine, [&](Input& in) { return epoch::Answer(kmirror::capi::EachFromC(in, open, count)); });
}

kmirror_code kmirror_answer_lookup(kmirror_machine* machine, kmirror_slice response) {
  return Answer(machine, [&](Input& in) -> absl::StatusOr<epoch::Answer> {
    absl::StatusOr<kmirror::MirrorLookup> lookup = kmirror::capi::LookupFromC(in, response);
    if (!lookup.ok()) return lookup.status();
    return epoch::Answer(*std::move(lookup));
  });
}

kmirror_code kmirror_lookup_encode(kmirror_slice cluster_id, kmirror_partition partition,
                                   char* buffer, size_t capacity, size_t* length) {
  return Checked([&](Input& in) {
    const kmirror::MirrorLookupRequest request{in.Text(cluster_id), {FromC(in, partition)}};
    in.Require(!request.cluster_id.empty(), "the cluster's id is empty");
    auto carrier = PackLookup(request);
    if (!carrier.ok()) return carrier.status();
    return kmirror::capi::CopyOut(in, EncodeCarrier(*std::move(carrier)), buffer, capacity, length);
  });
}

kmirror_code kmirror_silence_create(kmirror_silence** silence) {
  return kmirror::capi::Create(silence, [](Input& /*in*/) { return kmirror_silence(); });
}

void kmirror_silence_destroy(kmirror_silence* silence) { delete silence; }

kmirror_code kmirror_silence_note(kmirror_silence* silence, kmirror_offset_range range,
                                  int64_t asked_ms) {
  return Checked([&](Input& in) {
    if (Given(in, silence, "the silence")) {
      silence->value.NoteSilence(FromC(range), absl::Milliseconds(asked_ms));
    }
    return in.status();
  });
}

kmirror_code kmirror_silence_note_batch(kmirror_silence* silence, int64_t last_offset) {
  return Checked([&](Input& in) {
    if (Given(in, silence, "the silence")) silence->value.NoteBatch(Offset(last_offset));
    return in.status();
  });
}

bool kmirror_silence_is_gap(const kmirror_silence* silence, kmirror_offset_range range,
                            int64_t now_ms) {
  return silence != nullptr && silence->value.IsGap(FromC(range), absl::Milliseconds(now_ms));
}
