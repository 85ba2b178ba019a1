// A C host's SASL mechanisms, as the client takes them.
#ifndef KMIRROR_CAPI_INTERNAL_HOST_SASL_H_
#define KMIRROR_CAPI_INTERNAL_HOST_SASL_H_

#include "kmirror/adapters/client/client_options.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/kmirror.h"

namespace kmirror::capi {

void AddSaslMechanisms(Input& in, const kmirror_host& host, client::ClientOptions& options);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_HOST_SASL_H_
