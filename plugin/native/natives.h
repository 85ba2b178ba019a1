// The methods of Native.java, in three groups.
#ifndef KMIRROR_PLUGIN_NATIVE_NATIVES_H_
#define KMIRROR_PLUGIN_NATIVE_NATIVES_H_

#include <jni.h>

#include <bit>
#include <vector>

namespace kmirror::jni {

std::vector<JNINativeMethod> CatalogMethods();
std::vector<JNINativeMethod> CompletionMethods();
std::vector<JNINativeMethod> EngineMethods();

template <typename Function>
JNINativeMethod Method(const char* name, const char* signature, Function* function) {
  return {const_cast<char*>(name), const_cast<char*>(signature), reinterpret_cast<void*>(function)};
}

template <typename T>
T* FromHandle(jlong handle) {
  return std::bit_cast<T*>(handle);
}

inline jlong ToHandle(void* object) { return std::bit_cast<jlong>(object); }

}  // namespace kmirror::jni

#endif  // KMIRROR_PLUGIN_NATIVE_NATIVES_H_
