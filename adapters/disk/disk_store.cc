#include "kmirror/adapters/disk/disk_store.h"

#include <limits>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/internal/files/fields.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/log/disk_logs.h"
#include "kmirror/adapters/disk/internal/metadata/disk_metadata.h"
#include "kmirror/adapters/disk/internal/metadata/queued_keyed_log.h"
#include "kmirror/adapters/disk/internal/metadata/topic_registry.h"
#include "kmirror/adapters/disk/internal/open_store.h"
#include "kmirror/adapters/disk/internal/worker.h"

namespace kmirror::disk {
namespace {

// None of these names ends in a number, as a partition's directory does.
constexpr absl::string_view kLockFile = ".lock";
constexpr absl::string_view kCleanCloseFile = ".kmirror_cleanshutdown";
constexpr absl::string_view kIdentityFile = "kmirror.metadata";
constexpr absl::string_view kKeyedLogsDirectory = "keyed";
constexpr absl::string_view kKafkaIdentityFile = "meta.properties";

constexpr TextFormat kIdentityFormat = {.version = 1};
constexpr TextFormat kCleanCloseFormat = {.version = 1};
constexpr int kLogThreadsMax = 64;

absl::Status CheckOptions(const DiskOptions& options) {
  if (options.directory.empty()) return absl::InvalidArgumentError("no data directory is given");
  if (!options.cluster_id.empty() && !IsLegalName(options.cluster_id)) {
    return absl::InvalidArgumentError("a cluster id has 1 to 249 characters of [A-Za-z0-9._-]");
  }
  if (options.segment_bytes == 0 || options.segment_bytes > std::numeric_limits<int32_t>::max()) {
    return absl::InvalidArgumentError("a segment's size must be above 0 and below 2 GiB");
  }
  if (options.log_threads < 1 || options.log_threads > kLogThreadsMax) {
    return absl::InvalidArgumentError("there must be from 1 to 64 log threads");
  }
  if (options.open_files_max == 0) {
    return absl::InvalidArgumentError("at least one file must be allowed to stay open");
  }
  return absl::OkStatus();
}

class Store final : public DiskStore {
 public:
  Store(DiskOptions options, std::shared_ptr<FileSystem> files)
      : environment_(std::move(options), std::move(files)), logs_(DiskLogs::Create(environment_)) {}
  ~Store() override { Close().IgnoreError(); }

  // Everything is read, and found to be sound, before anything is changed.
  absl::Status Open() {
    TRY(LockDirectory());
    const absl::Status identified = ReadIdentity();
    const bool is_new = absl::IsNotFound(identified);
    TRY(is_new ? Format() : identified);
    TRY_ASSIGN(metadata_, DiskMetadata::Open(environment_, worker_, *logs_));
    TRY_ASSIGN(const LastClose last_close, is_new ? LastClose{} : TakeCleanMark());
    TRY(worker_->Await([&] { return metadata_->TakeOffice(last_close); }));
    logs_->Drain();
    open_ = true;
    return absl::OkStatus();
  }

  const std::string& cluster_id() const override { return cluster_id_; }
  PartitionLogs& logs() override { return *logs_; }
  NodeMetadata& metadata() override { return *metadata_; }

  absl::StatusOr<KeyedLog*> OpenKeyedLog(const std::string& name) override {
    if (!IsLegalName(name)) return absl::InvalidArgumentError("a keyed log has an illegal name");
    KeyedLog* log = nullptr;
    TRY(worker_->Await([&]() -> absl::Status {
      if (!keyed_logs_.contains(name)) {
        const std::string directory = JoinPath(PathOf(kKeyedLogsDirectory), name);
        TRY(KeyedFile::Create(environment_, directory));
        TRY_ASSIGN(KeyedFile file, KeyedFile::Open(environment_, directory));
        keyed_logs_.try_emplace(name, std::move(file), *worker_);
      }
      log = &keyed_logs_.at(name);
      return absl::OkStatus();
    }));
    return log;
  }

  void DescribeFreeSpace(Callback<int64_t> done) override {
    worker_->Call<int64_t>(std::move(done),
                           [this] { return files().FreeBytes(environment_.root()); });
  }

  void Start(Listener* listener) override {
    const auto announce = [&] {
      environment_.SetListener(listener);
      metadata_->Announce();
      return absl::OkStatus();
    };
    worker_->Await(announce).IgnoreError();
  }

  absl::Status Close() override {
    const std::lock_guard lock(close_mutex_);
    if (closed_) return *closed_;
    // The metadata's thread gives work to the logs', so it stops first.
    worker_->Stop();
    const absl::StatusOr<std::vector<std::string>> offline = logs_->Close();
    closed_ = open_ && offline.ok() ? MarkClean(*offline) : offline.status();
    lock_.reset();
    return *closed_;
  }

 private:
  FileSystem& files() const { return environment_.files(); }
  std::string PathOf(absl::string_view name) const { return JoinPath(environment_.root(), name); }

  absl::Status LockDirectory() {
    if (absl::IsNotFound(files().Stat(environment_.root()).status())) {
      TRY(MakeDirectoryDurably(files(), environment_.root()));
    }
    if (files().Stat(PathOf(kKafkaIdentityFile)).ok()) {
      return ConflictError(
          absl::StrCat(environment_.root(), " is a log directory of Apache Kafka"));
    }
    TRY_ASSIGN(lock_, files().TakeLock(PathOf(kLockFile)));
    return absl::OkStatus();
  }

  absl::Status ReadIdentity() {
    TRY_ASSIGN(const Fields fields, Fields::Read(files(), PathOf(kIdentityFile), kIdentityFormat));
    TRY_ASSIGN(cluster_id_, fields.Text("cluster_id"));
    const std::string& wanted = environment_.options().cluster_id;
    if (wanted.empty() || wanted == cluster_id_) return absl::OkStatus();
    return ConflictError(absl::StrCat(environment_.root(), " belongs to cluster ", cluster_id_,
                                      ", not to ", wanted));
  }

  absl::Status Format() {
    const std::string& wanted = environment_.options().cluster_id;
    cluster_id_ = wanted.empty() ? RandomId().ToString() : wanted;
    // Whoever made the directory may not have synced it. Its parents need not be ours to open.
    for (std::string path = environment_.root(); path != ParentOf(path); path = ParentOf(path)) {
      files().Sync(ParentOf(path)).IgnoreError();
    }
    TRY(DiskMetadata::Format(environment_));
    return ReplaceFileDurably(
        files(), PathOf(kIdentityFile),
        absl::Cord(Fields::Format(kIdentityFormat, {{"cluster_id", cluster_id_}})));
  }

  absl::StatusOr<LastClose> TakeCleanMark() {
    const absl::StatusOr<Fields> mark =
        Fields::Read(files(), PathOf(kCleanCloseFile), kCleanCloseFormat);
    if (IsUnsupported(mark.status())) return mark.status();
    const absl::StatusOr<std::string> offline = mark.ok() ? mark->Text("offline") : mark.status();
    TRY(files().Remove(PathOf(kCleanCloseFile)));
    if (!offline.ok()) {
      // What a killed process left unsynced is about to be relied on.
      TRY(files().SyncVolume(environment_.root()));
      return LastClose{};
    }
    TRY(files().Sync(environment_.root()));
    return LastClose{.clean = true, .offline = absl::StrSplit(*offline, ' ', absl::SkipEmpty())};
  }

  absl::Status MarkClean(const std::vector<std::string>& offline) {
    return ReplaceFileDurably(
        files(), PathOf(kCleanCloseFile),
        absl::Cord(Fields::Format(kCleanCloseFormat, {{"offline", absl::StrJoin(offline, " ")}})));
  }

  Environment environment_;
  std::unique_ptr<FileSystem::Lock> lock_;
  std::string cluster_id_;
  const std::unique_ptr<DiskLogs> logs_;
  // For the metadata and the keyed logs.
  const std::shared_ptr<Worker> worker_ = std::make_shared<Worker>();
  std::unique_ptr<DiskMetadata> metadata_;
  std::map<std::string, QueuedKeyedLog> keyed_logs_;

  bool open_ = false;
  std::mutex close_mutex_;
  std::optional<absl::Status> closed_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<DiskStore>> DiskStore::Open(DiskOptions options) {
  std::shared_ptr<FileSystem> files = NewPosixFileSystem(options.open_files_max);
  return OpenStore(std::move(options), std::move(files));
}

absl::StatusOr<std::unique_ptr<DiskStore>> OpenStore(DiskOptions options,
                                                     std::shared_ptr<FileSystem> files) {
  TRY(CheckOptions(options));
  while (options.directory.size() > 1 && options.directory.back() == '/') {
    options.directory.pop_back();
  }
  auto store = std::make_unique<Store>(std::move(options), std::move(files));
  TRY(store->Open());
  return store;
}

}  // namespace kmirror::disk
