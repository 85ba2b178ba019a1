// The native methods of Engine.java.
#include <memory>
#include <span>
#include <vector>

#include "kmirror/plugin/native/host_calls.h"
#include "kmirror/plugin/native/jvm.h"
#include "kmirror/plugin/native/natives.h"

namespace kmirror::jni {
namespace {

// What an Engine's handle points to.
struct Bound {
  Bound(JNIEnv* env, jobject host_calls) : calls(env, host_calls) {}

  JavaObject calls;
  kmirror_engine* engine = nullptr;
};

kmirror_engine* Engine(jlong handle) { return FromHandle<Bound>(handle)->engine; }

kmirror_code StartEngine(Reader& in, Bound& bound) {
  const kmirror_log_store log_store = LogStoreOf(bound.calls);
  const kmirror_metadata_log metadata_log = MetadataLogOf(bound.calls);
  const kmirror_sync_target sync_target = SyncTargetOf(bound.calls);

  kmirror_host host = HostOf(bound.calls, /*has_cluster=*/in.Get<bool>());
  host.log_store = &log_store;
  host.metadata_log = &metadata_log;
  if (in.Get<bool>()) host.sync_target = &sync_target;
  host.cluster_id = in.Get<kmirror_slice>();
  host.broker_id = in.Get<int32_t>();
  host.lacks = KMIRROR_LACKS_EPOCHLESS_BATCHES;
  if (host.sync_target == nullptr) host.lacks |= KMIRROR_LACKS_GROUPS;
  host.abilities = KMIRROR_HOLDS_CLEANUP | KMIRROR_GUARDS_WRITES | KMIRROR_GUARDS_COORDINATORS;
  if (in.Get<bool>()) host.abilities |= KMIRROR_TIERS_LOGS;
  const auto settings = in.Get<std::vector<kmirror_setting>>();
  host.settings = settings.data();
  host.setting_count = settings.size();
  return kmirror_engine_create(&host, &bound.engine);
}

jlong Create(JNIEnv* env, jclass /*native*/, jobject calls, jbyteArray message) {
  jlong handle = 0;
  Run(env, [&] {
    Reader in = ReadMessage(env, message);
    auto bound = std::make_unique<Bound>(env, calls);
    const kmirror_code code = StartEngine(in, *bound);
    if (code == KMIRROR_OK) handle = ToHandle(bound.release());
    return code;
  });
  return handle;
}

void Destroy(JNIEnv* env, jclass /*native*/, jlong handle) {
  Run(env, [&] {
    const kmirror_code code = kmirror_engine_destroy(Engine(handle));
    if (code == KMIRROR_OK) delete FromHandle<Bound>(handle);
    return code;
  });
}

jstring Release(JNIEnv* env, jclass /*native*/) { return env->NewStringUTF(kmirror_version()); }

jboolean IsEngineThread(JNIEnv* /*env*/, jclass /*native*/) { return OnEngineThread(); }

void OnCatalog(JNIEnv* env, jclass /*native*/, jlong handle, jlong catalog) {
  Run(env, [&] {
    return kmirror_engine_on_catalog(Engine(handle), FromHandle<kmirror_catalog>(catalog));
  });
}

template <kmirror_code (*kTell)(kmirror_engine*, Reader&)>
void Tell(JNIEnv* env, jclass /*native*/, jlong handle, jbyteArray message) {
  Run(env, [&] {
    Reader in = ReadMessage(env, message);
    return kTell(Engine(handle), in);
  });
}

kmirror_code OnLeadership(kmirror_engine* engine, Reader& in) {
  const auto leadership = in.Get<kmirror_leadership>();
  return kmirror_engine_on_leadership(engine, &leadership);
}

kmirror_code OnLeadershipLost(kmirror_engine* engine, Reader& in) {
  return kmirror_engine_on_leadership_lost(engine, in.Get<kmirror_partition>());
}

kmirror_code OnCommitted(kmirror_engine* engine, Reader& in) {
  const auto partition = in.Get<kmirror_partition>();
  return kmirror_engine_on_committed(engine, partition, in.Get<int64_t>());
}

kmirror_code OnSyncRole(kmirror_engine* engine, Reader& in) {
  const auto mirror = in.Get<kmirror_slice>();
  return kmirror_engine_on_sync_role(engine, mirror, in.Get<bool>());
}

kmirror_code OnRateShare(kmirror_engine* engine, Reader& in) {
  const auto mirror = in.Get<kmirror_slice>();
  return kmirror_engine_on_rate_share(engine, mirror, in.Get<double>());
}

// The context of a request is a Caller, which the answer frees.

bool Allows(void* caller, int8_t operation, int8_t resource_type, kmirror_slice name) {
  return static_cast<JavaObject*>(caller)->Ask("allows",
                                               Writer(operation, resource_type, name).bytes());
}

void Answer(void* context, kmirror_code code, kmirror_slice bytes) {
  const std::unique_ptr<JavaObject> caller(static_cast<JavaObject*>(context));
  if (code != KMIRROR_OK || !caller->Call("answer", bytes)) caller->Call("abandon", {});
}

void AnswerMetrics(void* caller, kmirror_code code, const kmirror_metric* metrics, size_t count) {
  Answer(caller, code, Writer(std::span(metrics, count)).bytes());
}

template <typename Send>
kmirror_code Request(JNIEnv* env, jobject caller, Send send) {
  auto* context = new JavaObject(env, caller);
  const kmirror_code code = send(context);
  if (code != KMIRROR_OK) delete context;
  return code;
}

void HandleAdmin(JNIEnv* env, jclass /*native*/, jlong handle, jbyteArray request, jobject caller) {
  Run(env, [&] {
    Reader in = ReadMessage(env, request);
    return Request(env, caller, [&](void* context) {
      const kmirror_admin_caller sender = {sizeof(sender), context, Allows, Answer};
      return kmirror_engine_handle_admin(Engine(handle), in.Rest(), &sender);
    });
  });
}

void CollectMetrics(JNIEnv* env, jclass /*native*/, jlong handle, jobject caller) {
  Run(env, [&] {
    return Request(env, caller, [&](void* context) {
      return kmirror_engine_collect_metrics(Engine(handle), AnswerMetrics, context);
    });
  });
}

}  // namespace

std::vector<JNINativeMethod> EngineMethods() {
  return {Method("version", "()Ljava/lang/String;", Release),
          Method("engineCreate", "(Lorg/kmirror/engine/HostCalls;[B)J", Create),
          Method("engineDestroy", "(J)V", Destroy),
          Method("onEngineThread", "()Z", IsEngineThread),
          Method("onCatalog", "(JJ)V", OnCatalog),
          Method("onLeadership", "(J[B)V", Tell<OnLeadership>),
          Method("onLeadershipLost", "(J[B)V", Tell<OnLeadershipLost>),
          Method("onCommitted", "(J[B)V", Tell<OnCommitted>),
          Method("onSyncRole", "(J[B)V", Tell<OnSyncRole>),
          Method("onRateShare", "(J[B)V", Tell<OnRateShare>),
          Method("handleAdmin", "(J[BLorg/kmirror/engine/Caller;)V", HandleAdmin),
          Method("collectMetrics", "(JLorg/kmirror/engine/Caller;)V", CollectMetrics)};
}

}  // namespace kmirror::jni
