// A file that has its name only once it is whole and durable.
#ifndef KMIRROR_CLI_ACTIONS_EXPORT_FILE_H_
#define KMIRROR_CLI_ACTIONS_EXPORT_FILE_H_

#include <cstdio>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace kmirror::cli {

// It is written as PATH.partial-XXXXXX, readable by its owner alone, and that is removed unless
// Finish() succeeds. It replaces nothing: an earlier export may be the last copy of its records.
class ExportFile {
 public:
  explicit ExportFile(std::string path);
  ~ExportFile();

  ExportFile(const ExportFile&) = delete;
  ExportFile& operator=(const ExportFile&) = delete;

  // Call each only if those before it have succeeded.
  absl::Status Open();
  absl::Status Write(absl::string_view bytes);
  absl::Status Finish();

 private:
  // With the cause in errno.
  absl::Status Failure() const;

  const std::string path_;
  std::string partial_path_;
  std::FILE* file_ = nullptr;
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_ACTIONS_EXPORT_FILE_H_
