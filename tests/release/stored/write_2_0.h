#ifndef KMIRROR_TESTS_RELEASE_STORED_WRITE_2_0_H_
#define KMIRROR_TESTS_RELEASE_STORED_WRITE_2_0_H_

#include <filesystem>

namespace kmirror::stored_2_0 {

// Adds what records_2_0.h describes to a release's folder, which has its records/ already.
void Write(const std::filesystem::path& folder);

}  // namespace kmirror::stored_2_0

#endif  // KMIRROR_TESTS_RELEASE_STORED_WRITE_2_0_H_
