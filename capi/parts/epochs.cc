// A log's history of epochs, and the epochs that fence a copy.
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kmirror/capi/parts/internal/handles.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/epoch/fencing.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_epochs {
  kmirror::epoch::EpochHistory value;
  std::vector<kmirror_epoch_start> lent;
};

namespace kmirror::capi {
namespace {

const epoch::EpochHistory& HistoryOf(const kmirror_epochs* epochs) {
  static const epoch::EpochHistory kEmpty;
  return epochs == nullptr ? kEmpty : epochs->value;
}

template <typename Change>
kmirror_code ChangeHistory(kmirror_epochs* epochs, int64_t offset, Change change) {
  return Checked([&](Input& in) {
    const Offset at = KnownOffset(in, offset);
    if (Given(in, epochs, "the history of epochs")) change(epochs->value, at);
    return in.status();
  });
}

}  // namespace
}  // namespace kmirror::capi

using kmirror::Offset;
using kmirror::capi::ChangeHistory;
using kmirror::capi::EpochOrNone;
using kmirror::capi::HistoryOf;
using kmirror::capi::Input;
using kmirror::epoch::EpochHistory;

kmirror_code kmirror_epochs_create(kmirror_epochs** epochs) {
  return kmirror::capi::Create(epochs, [](Input& /*in*/) { return kmirror_epochs(); });
}

void kmirror_epochs_destroy(kmirror_epochs* epochs) { delete epochs; }

kmirror_code kmirror_epochs_observe(kmirror_epochs* epochs, int32_t epoch, int64_t offset) {
  return ChangeHistory(epochs, offset, [&](EpochHistory& history, Offset at) {
    history.Observe(EpochOrNone(epoch), at);
  });
}

kmirror_code kmirror_epochs_trim(kmirror_epochs* epochs, int64_t start) {
  return ChangeHistory(epochs, start,
                       [](EpochHistory& history, Offset at) { history.TrimHead(at); });
}

kmirror_code kmirror_epochs_cut(kmirror_epochs* epochs, int64_t end) {
  return ChangeHistory(epochs, end, [](EpochHistory& history, Offset at) { history.CutTail(at); });
}

kmirror_code kmirror_epochs_entries(kmirror_epochs* epochs, const kmirror_epoch_start** entries,
                                    size_t* count) {
  return kmirror::capi::Checked([&](Input& in) {
    if (!kmirror::capi::Given(in, epochs, "the history of epochs")) return in.status();
    return Lend(in, kmirror::capi::EachToC(epochs->value.entries()), epochs->lent, entries, count);
  });
}

int32_t kmirror_epochs_last(const kmirror_epochs* epochs) {
  return HistoryOf(epochs).last_epoch().value();
}

int32_t kmirror_epochs_at(const kmirror_epochs* epochs, int64_t offset) {
  return HistoryOf(epochs).EpochAt(Offset(offset)).value();
}

int64_t kmirror_epochs_start_above(const kmirror_epochs* epochs, int32_t epoch, int64_t log_end) {
  return HistoryOf(epochs).StartAbove(EpochOrNone(epoch), Offset(log_end)).value();
}

kmirror_epoch_end kmirror_epochs_end_of(const kmirror_epochs* epochs, int32_t epoch,
                                        int64_t log_end) {
  return kmirror::capi::ToC(HistoryOf(epochs).EndOf(EpochOrNone(epoch), Offset(log_end)));
}

bool kmirror_needs_bump(int32_t destination, int32_t source) {
  return kmirror::epoch::NeedsBump(EpochOrNone(destination), EpochOrNone(source));
}

int32_t kmirror_bump_target(int32_t destination, int32_t source) {
  return kmirror::epoch::BumpTarget(EpochOrNone(destination), EpochOrNone(source)).value();
}

int32_t kmirror_stop_target(int32_t destination, int32_t source) {
  return kmirror::epoch::StopTarget(EpochOrNone(destination), EpochOrNone(source)).value();
}
