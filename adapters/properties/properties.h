// Reads the .properties files that Kafka's users write.
#ifndef KMIRROR_ADAPTERS_PROPERTIES_PROPERTIES_H_
#define KMIRROR_ADAPTERS_PROPERTIES_PROPERTIES_H_

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/types.h"

namespace kmirror::properties {

inline constexpr size_t kFileBytesMax = size_t{1} << 20;
inline constexpr size_t kWarningsMax = 20;

struct File {
  // In UTF-8. As in Java, the last of a repeated key counts, and a value keeps its trailing spaces.
  Properties values;
  // The line, from 1, on which each of them begins.
  std::map<std::string, int, std::less<>> lines;
  // For the user, worded as errors are: values that may not be what was meant.
  std::vector<std::string> warnings;
};

// The syntax of java.util.Properties, in ISO 8859-1 as Kafka reads it. A UTF-8 byte order mark is
// ignored. It refuses UTF-16, and a mirror's pattern from which Java would drop a backslash. An
// error names the line and the key of each fault, and shows no value.
absl::StatusOr<File> Parse(absl::string_view bytes);

// The same in UTF-8, as Kafka's FileConfigProvider reads it. Its warnings do not apply.
absl::StatusOr<File> ParseUtf8(absl::string_view bytes);

// Parse() for a file or a pipe. An error or a warning begins with the path.
absl::StatusOr<File> Read(const std::string& path);

// Puts the path and the key's line before each fault that begins with a key, as this project's do.
absl::Status Locate(const absl::Status& error, const std::string& path, const File& file);

}  // namespace kmirror::properties

#endif  // KMIRROR_ADAPTERS_PROPERTIES_PROPERTIES_H_
