// The functions of a host, each of which calls the method of the same name in HostCalls.java.
#ifndef KMIRROR_PLUGIN_NATIVE_HOST_CALLS_H_
#define KMIRROR_PLUGIN_NATIVE_HOST_CALLS_H_

#include "kmirror/capi/kmirror.h"
#include "kmirror/plugin/native/jvm.h"

namespace kmirror::jni {

// `calls` must outlive the engine.
kmirror_log_store LogStoreOf(JavaObject& calls);
kmirror_metadata_log MetadataLogOf(JavaObject& calls);
kmirror_sync_target SyncTargetOf(JavaObject& calls);

// Has only the size, the context and the functions.
kmirror_host HostOf(JavaObject& calls, bool has_cluster);

}  // namespace kmirror::jni

#endif  // KMIRROR_PLUGIN_NATIVE_HOST_CALLS_H_
