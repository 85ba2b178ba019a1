// The binary interface of kmirror 2.0 on a 64-bit machine, beyond that of tests/capi/abi_1_0.c.
// While the files that include this compile and link, a program that was compiled then finds each
// number, member and function where it expects it.
#ifndef KMIRROR_TESTS_RELEASE_V2_0_ABI_H_
#define KMIRROR_TESTS_RELEASE_V2_0_ABI_H_

#include <stddef.h>

#define SAME(a, b) _Static_assert((a) == (b), #a " has changed")
#define TYPE(name, type) SAME(__builtin_types_compatible_p(name, type), 1)
#define FIXED(name, bytes) SAME(sizeof(name), bytes)
#define GROWING(name, bytes) _Static_assert(sizeof(name) >= (bytes), #name " has shrunk")
#define MEMBER(name, member, offset, type) \
  SAME(offsetof(name, member), offset);    \
  TYPE(__typeof__(((name*)0)->member), type)

// It compiles only while the function has that type, and the linker must find it.
typedef void (*function)(void);
#define FUNCTION(name, type) (function) _Generic(&(name), __typeof__(type)*: (name))

#endif  // KMIRROR_TESTS_RELEASE_V2_0_ABI_H_
