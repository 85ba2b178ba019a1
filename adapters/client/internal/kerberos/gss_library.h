// MIT Kerberos's GSS-API library, loaded when it is first needed, so that a program which uses no
// Kerberos runs without it. The types are those of its binary interface (RFC 2744).
#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_GSS_LIBRARY_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_GSS_LIBRARY_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/statusor.h"

namespace kmirror::client::internal {

struct GssBuffer {
  size_t length = 0;
  const void* value = nullptr;
};

struct GssOid {
  uint32_t length = 0;
  const void* elements = nullptr;
};

struct GssOidSet {
  size_t count = 0;
  const GssOid* elements = nullptr;
};

struct GssStore {
  struct Element {
    const char* key = nullptr;
    const char* value = nullptr;
  };
  uint32_t count = 0;
  const Element* elements = nullptr;
};

// Each function is named as in the library. Those of GSS-API give a major status, and a minor one
// through their first parameter.
struct GssLibrary {
  using Code = uint32_t;
  using Handle = void*;

  // The library stays loaded.
  static absl::StatusOr<GssLibrary> Load(const char* file = "libgssapi_krb5.so.2");

  Code (*gss_import_name)(Code*, const GssBuffer* text, const GssOid* type, Handle* name);
  Code (*gss_acquire_cred_from)(Code*, Handle name, uint32_t seconds, const GssOidSet* mechanisms,
                                int usage, const GssStore* store, Handle* credential,
                                GssOidSet** actual_mechanisms, uint32_t* actual_seconds);
  Code (*gss_init_sec_context)(Code*, Handle credential, Handle* context, Handle target,
                               const GssOid* mechanism, uint32_t flags, uint32_t seconds,
                               Handle bindings, const GssBuffer* input, GssOid** actual_mechanism,
                               GssBuffer* output, uint32_t* actual_flags, uint32_t* actual_seconds);
  Code (*gss_unwrap)(Code*, Handle context, const GssBuffer* input, GssBuffer* output,
                     int* encrypted, uint32_t* quality);
  Code (*gss_wrap)(Code*, Handle context, int encrypt, uint32_t quality, const GssBuffer* input,
                   int* encrypted, GssBuffer* output);
  Code (*gss_display_status)(Code*, Code status, int type, const GssOid* mechanism, uint32_t* more,
                             GssBuffer* text);
  Code (*gss_release_buffer)(Code*, GssBuffer* buffer);
  Code (*gss_release_name)(Code*, Handle* name);
  Code (*gss_release_cred)(Code*, Handle* credential);
  Code (*gss_delete_sec_context)(Code*, Handle* context, GssBuffer* output);

  int32_t (*krb5_init_context)(Handle* context);
  int32_t (*krb5_cc_resolve)(Handle context, const char* name, Handle* cache);
  int32_t (*krb5_cc_destroy)(Handle context, Handle cache);
  void (*krb5_free_context)(Handle context);
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_KERBEROS_GSS_LIBRARY_H_
