#include "kmirror/adapters/client/internal/kerberos/gss_library.h"

#include <dlfcn.h>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"

namespace kmirror::client::internal {

absl::StatusOr<GssLibrary> GssLibrary::Load(const char* file) {
  const auto failure = [](absl::string_view cause) {
    return absl::FailedPreconditionError(
        absl::StrCat("GSSAPI needs MIT Kerberos's library; install libgssapi-krb5-2 or krb5-libs (",
                     OneLine(cause), ")"));
  };
  void* const handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return failure(dlerror());
  GssLibrary library{};
  const char* missing = nullptr;
  const auto find = [&]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(dlsym(handle, name));
    if (function == nullptr) missing = name;
  };
  find(library.gss_import_name, "gss_import_name");
  find(library.gss_acquire_cred_from, "gss_acquire_cred_from");
  find(library.gss_init_sec_context, "gss_init_sec_context");
  find(library.gss_unwrap, "gss_unwrap");
  find(library.gss_wrap, "gss_wrap");
  find(library.gss_display_status, "gss_display_status");
  find(library.gss_release_buffer, "gss_release_buffer");
  find(library.gss_release_name, "gss_release_name");
  find(library.gss_release_cred, "gss_release_cred");
  find(library.gss_delete_sec_context, "gss_delete_sec_context");
  find(library.krb5_init_context, "krb5_init_context");
  find(library.krb5_cc_resolve, "krb5_cc_resolve");
  find(library.krb5_cc_destroy, "krb5_cc_destroy");
  find(library.krb5_free_context, "krb5_free_context");
  if (missing != nullptr) return failure(absl::StrCat(file, " lacks ", missing));
  return library;
}

}  // namespace kmirror::client::internal
