// What tests include beyond that.

#include "bazel/precompiled/library.h"
#include "gtest/gtest.h"
