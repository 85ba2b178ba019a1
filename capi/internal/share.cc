// Compiled only into libkmirror.so, so that libkmirror_testkit.so cannot find a copy of its own.
#include "kmirror/capi/internal/tokens.h"

const kmirror::capi::Shared* kmirror_private_shared() { return &kmirror::capi::TheShared(); }
