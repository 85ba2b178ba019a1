// Small text files: lines of "name: value", of which the first is the version.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FIELDS_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FIELDS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/disk/internal/files/file_system.h"

namespace kmirror::disk {

struct TextFormat {
  int version = 0;
  // A last line holds the CRC of the others. Only Kafka's own files go without.
  bool checksummed = true;
};

class Fields {
 public:
  using Field = std::pair<absl::string_view, std::string>;

  static std::string Format(TextFormat format, const std::vector<Field>& fields);
  // kNotFound if there is no file, kUnimplemented if it is newer, and kDataLoss if it is corrupt.
  static absl::StatusOr<Fields> Read(FileSystem& files, const std::string& path, TextFormat format);

  absl::StatusOr<std::string> Text(absl::string_view name) const;
  // Never negative.
  absl::StatusOr<int64_t> Number(absl::string_view name) const;

 private:
  std::string path_;
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_FIELDS_H_
