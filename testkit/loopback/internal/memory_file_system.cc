#include "kmirror/testkit/loopback/internal/memory_file_system.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace kmirror::disk {

struct MemoryFileSystem::Node {
  using Names = std::map<std::string, std::shared_ptr<Node>>;

  void Sync() {
    synced_bytes = bytes;
    synced_names = names;
  }

  void SyncAll() {
    Sync();
    for (const auto& [name, child] : names) child->SyncAll();
  }

  void Collect(const std::string& path, std::map<std::string, std::string>& contents) const {
    if (!is_directory) contents[path] = bytes;
    for (const auto& [name, child] : names)
      child->Collect(std::string(path).append("/" + name), contents);
  }

  int64_t TotalBytes() const {
    auto total = static_cast<int64_t>(bytes.size());
    for (const auto& [name, child] : names) total += child->TotalBytes();
    return total;
  }

  bool is_directory = false;
  uint64_t links = 0;
  std::string bytes;
  std::string synced_bytes;
  Names names;
  Names synced_names;
};

class MemoryFileSystem::Crash {
 public:
  Crash(Loss loss, uint64_t seed) : loss_(loss), random_(seed) {}

  std::shared_ptr<Node> Copy(const std::shared_ptr<Node>& node) {
    if (node == nullptr) return nullptr;
    std::shared_ptr<Node>& copy = copies_[node.get()];
    if (copy != nullptr) return copy;
    copy = std::make_shared<Node>(Node{.is_directory = node->is_directory, .bytes = Bytes(*node)});
    Node::Names names = node->names;
    names.insert(node->synced_names.begin(), node->synced_names.end());
    for (const auto& [name, unused] : names) {
      const Node::Names& version = Keeps() ? node->names : node->synced_names;
      if (!version.contains(name)) continue;
      ++(copy->names[name] = Copy(version.at(name)))->links;
    }
    copy->Sync();
    if (loss_ == Loss::kNothing) {
      copy->synced_bytes = node->synced_bytes;
      copy->synced_names.clear();
      for (const auto& [name, child] : node->synced_names) copy->synced_names[name] = Copy(child);
    }
    return copy;
  }

 private:
  bool Keeps() { return loss_ == Loss::kAnything ? random_() % 4 != 0 : loss_ == Loss::kNothing; }

  std::string Bytes(const Node& node) {
    if (loss_ != Loss::kAnything) return Keeps() ? node.bytes : node.synced_bytes;
    constexpr size_t kBlockBytes = 64;
    const auto [least, most] = std::minmax({node.bytes.size(), node.synced_bytes.size()});
    std::string bytes(Keeps() ? node.bytes.size() : least + random_() % (most - least + 1), '\0');
    for (size_t block = 0; block < bytes.size(); block += kBlockBytes) {
      const std::string& version = Keeps() ? node.bytes : node.synced_bytes;
      if (block < version.size()) {
        version.copy(&bytes[block], std::min(kBlockBytes, bytes.size() - block), block);
      }
    }
    return bytes;
  }

  Loss loss_;
  std::mt19937_64 random_;
  std::map<const Node*, std::shared_ptr<Node>> copies_;
};

MemoryFileSystem::MemoryFileSystem() : root_(std::make_shared<Node>(Node{.is_directory = true})) {}

std::shared_ptr<MemoryFileSystem> MemoryFileSystem::AfterCrash(Loss loss, uint64_t seed) const {
  const std::lock_guard lock(mutex_);
  auto after = std::make_shared<MemoryFileSystem>();
  after->root_ = Crash(loss, seed).Copy(root_);
  return after;
}

std::map<std::string, std::string> MemoryFileSystem::Contents() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> contents;
  root_->Collect("", contents);
  return contents;
}

absl::Status MemoryFileSystem::Before(const std::string& call, const std::string& path) const {
  return hook_ ? hook_(call, path) : absl::OkStatus();
}

auto MemoryFileSystem::Find(const std::string& path) const
    -> absl::StatusOr<std::shared_ptr<Node>> {
  std::shared_ptr<Node> node = root_;
  for (const absl::string_view name : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    const auto found = node->names.find(std::string(name));
    if (found == node->names.end()) return absl::NotFoundError("there is no " + path);
    node = found->second;
  }
  return node;
}

absl::Status MemoryFileSystem::Name(const std::string& path, std::shared_ptr<Node> node) {
  const size_t slash = path.rfind('/');
  const auto directory = Find(path.substr(0, slash));
  if (!directory.ok()) return directory.status();
  const std::string name = path.substr(slash + 1);
  if (const auto old = (*directory)->names.extract(name)) --old.mapped()->links;
  if (node != nullptr) ++((*directory)->names[name] = std::move(node))->links;
  return absl::OkStatus();
}

absl::Status MemoryFileSystem::Read(const std::string& path, uint64_t position,
                                    absl::Span<char> bytes) {
  const std::lock_guard lock(mutex_);
  const auto file = Find(path);
  if (!file.ok()) return file.status();
  if (position + bytes.size() > (*file)->bytes.size()) return absl::OutOfRangeError(path);
  (*file)->bytes.copy(bytes.data(), bytes.size(), position);
  return absl::OkStatus();
}

absl::StatusOr<FileInfo> MemoryFileSystem::Stat(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto file = Find(path);
  if (!file.ok()) return file.status();
  return FileInfo{(*file)->bytes.size(), (*file)->links};
}

absl::StatusOr<std::vector<std::string>> MemoryFileSystem::List(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const auto directory = Find(path);
  if (!directory.ok()) return directory.status();
  std::vector<std::string> names;
  for (const auto& [name, node] : (*directory)->names) names.push_back(name);
  std::ranges::reverse(names);
  return names;
}

absl::StatusOr<int64_t> MemoryFileSystem::FreeBytes(const std::string& /*path*/) {
  const int64_t memory = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const std::lock_guard lock(mutex_);
  return std::max<int64_t>(memory / 2 - root_->TotalBytes(), 0);
}

absl::Status MemoryFileSystem::Create(const std::string& path) {
  if (absl::Status status = Before("Create", path); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  return Name(path, std::make_shared<Node>());
}

absl::Status MemoryFileSystem::Write(const std::string& path, uint64_t position,
                                     const absl::Cord& bytes) {
  absl::Status status = Before("Write", path);
  if (absl::StrContains(status.message(), "Read-only")) return status;
  const std::lock_guard lock(mutex_);
  const auto file = Find(path);
  if (!file.ok()) return file.status();
  const std::string stored(bytes.Subcord(0, status.ok() ? bytes.size() : bytes.size() / 2));
  std::string& contents = (*file)->bytes;
  contents.resize(std::max<size_t>(contents.size(), position));
  contents.replace(position, stored.size(), stored);
  return status;
}

absl::Status MemoryFileSystem::Truncate(const std::string& path, uint64_t size) {
  if (absl::Status status = Before("Truncate", path); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  const auto file = Find(path);
  if (file.ok()) (*file)->bytes.resize(size);
  return file.status();
}

absl::Status MemoryFileSystem::MakeDirectory(const std::string& path) {
  if (absl::Status status = Before("MakeDirectory", path); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  if (Find(path).ok()) return absl::OkStatus();
  return Name(path, std::make_shared<Node>(Node{.is_directory = true}));
}

absl::Status MemoryFileSystem::Remove(const std::string& path) {
  if (absl::Status status = Before("Remove", path); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  const auto node = Find(path);
  if (!node.ok()) return absl::OkStatus();
  if (!(*node)->names.empty()) return absl::UnavailableError(path + " is not empty");
  return Name(path, nullptr);
}

absl::Status MemoryFileSystem::Rename(const std::string& from, const std::string& to) {
  if (absl::Status status = Before("Rename", from); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  const auto file = Find(from);
  const absl::Status status = file.ok() ? Name(to, *file) : file.status();
  return status.ok() ? Name(from, nullptr) : status;
}

absl::Status MemoryFileSystem::Link(const std::string& from, const std::string& to) {
  if (absl::Status status = Before("Link", from); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  const auto file = Find(from);
  return file.ok() ? Name(to, *file) : file.status();
}

absl::Status MemoryFileSystem::Sync(const std::string& path) {
  if (absl::Status status = Before("Sync", path); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  const auto node = Find(path);
  if (node.ok()) (*node)->Sync();
  return node.status();
}

absl::Status MemoryFileSystem::SyncVolumeOnce(const std::string& path) {
  if (absl::Status status = Before("SyncVolume", path); !status.ok()) return status;
  const std::lock_guard lock(mutex_);
  root_->SyncAll();
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<FileSystem::Lock>> MemoryFileSystem::TakeLock(
    const std::string& path) {
  struct Held : Lock {
    std::shared_ptr<int> token = std::make_shared<int>();
  };
  const std::lock_guard lock(mutex_);
  if (!locks_[path].expired()) return absl::FailedPreconditionError(path + " is in use");
  auto held = std::make_unique<Held>();
  locks_[path] = held->token;
  return held;
}

}  // namespace kmirror::disk
