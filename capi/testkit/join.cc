// Compiled only into libkmirror_testkit.so. As that loads, its copy of the C API's code takes to
// the tokens and the last error of libkmirror.so, with whose functions the host answers.
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "kmirror/capi/internal/tokens.h"

namespace kmirror::capi {
namespace {

[[gnu::constructor]] void JoinLibkmirror() {
  const Shared& theirs = *kmirror_private_shared();
  if (std::strcmp(theirs.version, TheShared().version) != 0) {
    // As the loader ends a program whose libraries do not fit.
    static_cast<void>(std::fprintf(stderr, "libkmirror_testkit.so %s cannot use libkmirror.so %s\n",
                                   TheShared().version, theirs.version));
    std::_Exit(127);
  }
  TheShared() = theirs;
}

}  // namespace
}  // namespace kmirror::capi
