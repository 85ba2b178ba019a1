#include "kmirror/testkit/internal/environment/environment.h"

#include <cstdlib>
#include <iostream>

namespace kmirror::testkit::model {

void Require(bool condition, absl::string_view what) {
  if (condition) return;
  std::cerr << "kmirror test kit: " << what << '\n';
  std::abort();
}

}  // namespace kmirror::testkit::model
