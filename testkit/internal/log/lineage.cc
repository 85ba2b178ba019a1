#include "kmirror/testkit/internal/log/lineage.h"

#include <algorithm>

namespace kmirror::testkit::model {

bool Origin::CommittedIn(const Partition* partition) const {
  return std::ranges::any_of(commits,
                             [&](const auto& commit) { return commit.first == partition; });
}

bool LeadsTo(const Origin* ancestor, const Origin* batch) {
  if (ancestor == nullptr) return true;
  while (batch != nullptr && batch->base > ancestor->base) batch = batch->parent;
  return batch == ancestor;
}

std::ostream& operator<<(std::ostream& out, const Batch& batch) {
  return out << Summarize(batch.header) << '#' << std::hex << (batch.header.crc & 0xfff)
             << std::dec;
}

Origin* Lineage::Find(const wire::BatchHeader& header) const {
  const auto found = by_content_.find({header.base_offset, header.crc});
  return found == by_content_.end() ? nullptr : found->second;
}

Origin* Lineage::Add(const wire::BatchHeader& header, const Origin* parent, const Partition* writer,
                     Micros now) {
  origins_.push_back({header.base_offset, header.next_offset(), parent, writer, now});
  AddRewrite(header, &origins_.back());
  return &origins_.back();
}

void Lineage::AddRewrite(const wire::BatchHeader& header, Origin* origin) {
  by_content_[{header.base_offset, header.crc}] = origin;
}

void Lineage::MarkSeen(const std::string& group, const Origin* batch) {
  absl::flat_hash_set<const Origin*>& seen = seen_[group];
  while (batch != nullptr && seen.insert(batch).second) batch = batch->parent;
}

bool Lineage::Seen(const std::string& group, const Origin* batch) const {
  const auto found = seen_.find(group);
  return found != seen_.end() && found->second.contains(batch);
}

}  // namespace kmirror::testkit::model
