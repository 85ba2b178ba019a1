#include "kmirror/internal/context/memory_budget.h"

#include <algorithm>
#include <bit>

namespace kmirror::internal {
namespace {

// About what an append's request and callbacks take. A stalled host would otherwise gather several
// times the budget in appends of one small batch each.
constexpr size_t kHolderBytes = 512;

}  // namespace

MemoryBudget::Room::Room(MemoryBudget& budget, Use use, size_t bytes)
    : budget_(budget), use_(use), scope_(budget.executor_) {
  Resize(bytes);
}

MemoryBudget::Room::~Room() {
  std::erase_if(budget_.claims_, [this](const auto& claim) { return claim.room == this; });
  Resize(0);
  budget_.Distribute();
}

FetchRequest::MakeRoom MemoryBudget::Room::Maker() {
  auto claim = scope_.WhileAlive(
      [this](size_t bytes, std::function<void()> granted) { Claim(bytes, std::move(granted)); });
  return [executor = budget_.executor_, claim](size_t bytes, std::function<void()> granted) {
    executor->Post([claim = claim, bytes, granted = std::move(granted)]() mutable {
      claim(bytes, std::move(granted));
    });
  };
}

void MemoryBudget::Room::Claim(size_t bytes, std::function<void()> granted) {
  if (bytes <= bytes_) {
    Resize(bytes);
    granted();
  } else {
    // Responses that waited with their reservations could keep each other out for ever.
    Resize(0);
    budget_.claims_.push_back({this, bytes, std::move(granted)});
  }
  budget_.Distribute();
}

void MemoryBudget::Room::Resize(size_t bytes) {
  const size_t before = std::exchange(bytes_, bytes);
  budget_.used_ += bytes - before;
  if (use_ == Use::kProbe) budget_.used_by_probes_ += bytes - before;
}

// Half of what is left, so that those who ask again and again end up with equal parts. It is
// rounded down, since a client can reuse buffers only if they are of few sizes.
size_t MemoryBudget::Offer(size_t wanted) const {
  const size_t least = std::min({wanted, kFetchBytesMin, total_});
  if (!claims_.empty() || available() < least) return 0;
  return std::max<size_t>(std::clamp(std::bit_floor(available() / 2), least, wanted), 1);
}

std::shared_ptr<MemoryBudget::Pin> MemoryBudget::Take(size_t bytes) {
  used_ += bytes;
  return std::make_shared<Pin>(Pin{bytes});
}

void MemoryBudget::AddHolder(Pin& pin) {
  ++pin.holders;
  pin.bytes += kHolderBytes;
  used_ += kHolderBytes;
}

void MemoryBudget::Release(Pin& pin) {
  if (--pin.holders > 0) return;
  used_ -= pin.bytes;
  Distribute();
}

bool MemoryBudget::MayGrant(const Claim& claim, bool is_first) const {
  const bool fits = claim.bytes <= available();
  if (claim.room->use_ == Room::Use::kProbe) return fits || used_by_probes_ == 0;
  // In order, or small responses would starve a large one.
  return is_first && (fits || (claim.bytes > total_ && used_ <= total_));
}

// Responses that have begun to arrive come before new fetches.
void MemoryBudget::Distribute() {
  for (auto claim = claims_.begin(); claim != claims_.end();) {
    if (!MayGrant(*claim, claim == claims_.begin())) {
      ++claim;
      continue;
    }
    claim->room->Resize(claim->bytes);
    scope_.Post(std::move(claim->granted));
    claim = claims_.erase(claim);
  }
  if (!claims_.empty()) return;
  for (Callback<void>& waiter : std::exchange(waiters_, {})) std::move(waiter)(absl::OkStatus());
}

}  // namespace kmirror::internal
