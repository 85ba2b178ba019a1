// The two ways across JNI. No exception of either language crosses with them.
#ifndef KMIRROR_PLUGIN_NATIVE_JVM_H_
#define KMIRROR_PLUGIN_NATIVE_JVM_H_

#include <jni.h>

#include <exception>
#include <optional>

#include "kmirror/capi/kmirror.h"
#include "kmirror/plugin/native/message.h"

namespace kmirror::jni {

// Call it first, from JNI_OnLoad(). False if a Java exception is pending.
bool Initialize(JavaVM* vm, JNIEnv* env);

// Whether this is an engine's thread that has called into Java.
bool OnEngineThread();

// Native code to Java.

// Keeps an object alive, and calls its methods from any thread. Each method takes a byte array. If
// it throws or cannot be called, the exception is printed and cleared, and the result is false.
class JavaObject {
 public:
  JavaObject(JNIEnv* env, jobject object);
  ~JavaObject();

  JavaObject(const JavaObject&) = delete;
  JavaObject& operator=(const JavaObject&) = delete;

  // With `shared`, the method also takes a ByteBuffer that points to those bytes.
  bool Call(const char* method, kmirror_slice message,
            std::optional<kmirror_slice> shared = std::nullopt) const;

  // For a method that returns a boolean.
  bool Ask(const char* method, kmirror_slice message) const;

 private:
  jobject object_;
};

// Java to native code.

Reader ReadMessage(JNIEnv* env, jbyteArray message);

// Null if a Java exception is pending.
jbyteArray ToArray(JNIEnv* env, kmirror_slice bytes);

// Makes a HostException pending, unless another exception is.
void Throw(JNIEnv* env, kmirror_code code, const char* message) noexcept;

// Runs the body of a native method, which gives the code of a function of the C API.
template <typename Body>
void Run(JNIEnv* env, Body body) noexcept {
  try {
    if (const kmirror_code code = body(); code != KMIRROR_OK) {
      Throw(env, code, kmirror_last_error());
    }
  } catch (const std::exception& exception) {
    Throw(env, KMIRROR_FAILED, exception.what());
  }
}

// The same for a body that gives the method's result.
template <typename Body>
auto Compute(JNIEnv* env, Body body) noexcept {
  decltype(body()) result = {};
  Run(env, [&] {
    result = body();
    return KMIRROR_OK;
  });
  return result;
}

}  // namespace kmirror::jni

#endif  // KMIRROR_PLUGIN_NATIVE_JVM_H_
