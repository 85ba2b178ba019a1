// The library's only export. A method that Native.java lacks, or declares otherwise, fails the
// load.
#include <jni.h>

#include <new>

#include "kmirror/plugin/native/jvm.h"
#include "kmirror/plugin/native/natives.h"

extern "C" JNIEXPORT jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) try {
  namespace jni = kmirror::jni;
  JNIEnv* env = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  if (!jni::Initialize(vm, env)) return JNI_ERR;
  jclass native = env->FindClass("org/kmirror/engine/Native");
  if (native == nullptr) return JNI_ERR;
  for (const auto& group :
       {jni::CatalogMethods(), jni::CompletionMethods(), jni::EngineMethods()}) {
    if (env->RegisterNatives(native, group.data(), static_cast<jint>(group.size())) != JNI_OK) {
      return JNI_ERR;
    }
  }
  return JNI_VERSION_10;
} catch (const std::bad_alloc&) {
  return JNI_ERR;
}
