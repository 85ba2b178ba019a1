// Early returns for code in which every step can fail.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_TRY_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_TRY_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns the error of an absl::Status.
#define TRY(expression)                                                              \
  do {                                                                               \
    if (absl::Status try_status = (expression); !try_status.ok()) return try_status; \
  } while (false)

// Returns the error of an absl::StatusOr, or else moves its value to `target`.
#define TRY_ASSIGN(target, expression) TRY_ASSIGN_AS(TRY_NAME_FOR(__LINE__), target, expression)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TRY_ASSIGN_AS(name, target, expression) \
  auto name = (expression);                     \
  if (!name.ok()) return name.status();         \
  target = *std::move(name)
// NOLINTEND(bugprone-macro-parentheses)

#define TRY_NAME_FOR(line) TRY_PASTE(try_result_, line)
#define TRY_PASTE(a, b) a##b

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_FILES_TRY_H_
