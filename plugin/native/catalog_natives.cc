// The native methods of Catalog.java.
#include <span>
#include <vector>

#include "kmirror/plugin/native/jvm.h"
#include "kmirror/plugin/native/natives.h"

namespace kmirror::jni {
namespace {

kmirror_catalog* Catalog(jlong handle) { return FromHandle<kmirror_catalog>(handle); }

jlong Load(JNIEnv* env, jclass /*native*/, jbyteArray message) {
  kmirror_catalog* catalog = nullptr;
  Run(env, [&] {
    Reader in = ReadMessage(env, message);
    const auto values = in.Get<std::vector<kmirror_slice>>();
    return kmirror_catalog_load(values.data(), values.size(), &catalog);
  });
  return ToHandle(catalog);
}

void DestroyCatalog(JNIEnv* /*env*/, jclass /*native*/, jlong handle) {
  kmirror_catalog_destroy(Catalog(handle));
}

jlong Version(JNIEnv* /*env*/, jclass /*native*/, jlong handle) {
  return kmirror_catalog_version(Catalog(handle));
}

// `list` gives the number of names, and fills in as many as it has room for.
template <typename List>
jbyteArray Names(JNIEnv* env, List list) {
  std::vector<kmirror_slice> names(list(nullptr, 0));
  list(names.data(), names.size());
  return ToArray(env, Writer(std::span(names)).bytes());
}

jbyteArray Mirrors(JNIEnv* env, jclass /*native*/, jlong handle) {
  return Compute(env, [&] {
    return Names(env, [&](kmirror_slice* names, size_t capacity) {
      return kmirror_catalog_mirrors(Catalog(handle), names, capacity);
    });
  });
}

jbyteArray Topics(JNIEnv* env, jclass /*native*/, jlong handle, jbyteArray message) {
  return Compute(env, [&] {
    Reader in = ReadMessage(env, message);
    const auto mirror = in.Get<kmirror_slice>();
    return Names(env, [&](kmirror_slice* names, size_t capacity) {
      return kmirror_catalog_topics(Catalog(handle), mirror, names, capacity);
    });
  });
}

// What the catalog says of one topic.
template <auto kAsk>
jint OfTopic(JNIEnv* env, jclass /*native*/, jlong handle, jbyteArray message) {
  return Compute(env, [&] {
    Reader in = ReadMessage(env, message);
    const auto topic = in.Get<kmirror_slice>();
    return static_cast<jint>(kAsk(Catalog(handle), topic, in.Get<kmirror_topic_id>()));
  });
}

jboolean IsObsolete(JNIEnv* env, jclass /*native*/, jlong handle, jbyteArray message) {
  return Compute(env, [&] {
    Reader in = ReadMessage(env, message);
    const auto key = in.Get<kmirror_record_key>();
    return kmirror_catalog_is_obsolete(Catalog(handle), &key, in.Get<kmirror_slice>());
  });
}

}  // namespace

std::vector<JNINativeMethod> CatalogMethods() {
  return {Method("catalogLoad", "([B)J", Load),
          Method("catalogDestroy", "(J)V", DestroyCatalog),
          Method("catalogVersion", "(J)J", Version),
          Method("catalogMirrors", "(J)[B", Mirrors),
          Method("catalogTopics", "(J[B)[B", Topics),
          Method("catalogGate", "(J[B)I", OfTopic<kmirror_catalog_gate>),
          Method("catalogGuard", "(J[B)I", OfTopic<kmirror_catalog_guard>),
          Method("catalogCleanup", "(J[B)I", OfTopic<kmirror_catalog_cleanup>),
          Method("catalogIsObsolete", "(J[B)Z", IsObsolete)};
}

}  // namespace kmirror::jni
