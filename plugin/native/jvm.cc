#include "kmirror/plugin/native/jvm.h"

#include <algorithm>
#include <limits>
#include <new>
#include <stdexcept>
#include <string>

namespace kmirror::jni {
namespace {

JavaVM* the_vm = nullptr;
jclass host_exception = nullptr;
jmethodID make_host_exception = nullptr;

// An engine's thread joins the JVM at its first call, and leaves as it ends.
struct Attachment {
  ~Attachment() {
    if (attached) the_vm->DetachCurrentThread();
  }
  bool attached = false;
};
thread_local Attachment attachment;

// Null if the JVM is shutting down.
JNIEnv* CurrentEnv() {
  void* env = nullptr;
  if (the_vm->GetEnv(&env, JNI_VERSION_10) == JNI_EDETACHED) {
    JavaVMAttachArgs thread = {JNI_VERSION_10, const_cast<char*>("kmirror-engine"), nullptr};
    attachment.attached = the_vm->AttachCurrentThreadAsDaemon(&env, &thread) == JNI_OK;
  }
  return static_cast<JNIEnv*>(env);
}

// Gives `invoke` the method and the message, within a frame of local references: an engine's thread
// never returns to Java, so nothing else would free them.
template <typename Invoke>
bool CallMethod(jobject object, const char* name, const char* signature, kmirror_slice message,
                Invoke invoke) {
  constexpr jint kReferences = 4;
  JNIEnv* env = CurrentEnv();
  if (env == nullptr) return false;
  bool result = false;
  const bool framed = env->PushLocalFrame(kReferences) == JNI_OK;
  if (framed) {
    jmethodID method = env->GetMethodID(env->GetObjectClass(object), name, signature);
    jbyteArray array = method == nullptr ? nullptr : ToArray(env, message);
    result = array != nullptr && invoke(env, method, array);
  }
  if (env->ExceptionCheck()) {
    env->ExceptionDescribe();
    env->ExceptionClear();
    result = false;
  }
  if (framed) env->PopLocalFrame(nullptr);
  return result;
}

}  // namespace

bool Initialize(JavaVM* vm, JNIEnv* env) {
  the_vm = vm;
  jclass found = env->FindClass("org/kmirror/engine/HostException");
  if (found == nullptr) return false;
  host_exception = static_cast<jclass>(env->NewGlobalRef(found));
  make_host_exception =
      env->GetStaticMethodID(found, "fromNative", "([B)Lorg/kmirror/engine/HostException;");
  return host_exception != nullptr && make_host_exception != nullptr;
}

bool OnEngineThread() { return attachment.attached; }

JavaObject::JavaObject(JNIEnv* env, jobject object) : object_(env->NewGlobalRef(object)) {
  if (object_ == nullptr) throw std::bad_alloc();
}

JavaObject::~JavaObject() {
  if (JNIEnv* env = CurrentEnv()) env->DeleteGlobalRef(object_);
}

bool JavaObject::Call(const char* method, kmirror_slice message,
                      std::optional<kmirror_slice> shared) const {
  const auto invoke = [&](JNIEnv* env, jmethodID id, jbyteArray array) {
    if (!shared) {
      env->CallVoidMethod(object_, id, array);
      return true;
    }
    jobject buffer =
        env->NewDirectByteBuffer(const_cast<char*>(shared->data), static_cast<jlong>(shared->size));
    if (buffer != nullptr) env->CallVoidMethod(object_, id, array, buffer);
    return buffer != nullptr;
  };
  return CallMethod(object_, method, shared ? "([BLjava/nio/ByteBuffer;)V" : "([B)V", message,
                    invoke);
}

bool JavaObject::Ask(const char* method, kmirror_slice message) const {
  return CallMethod(object_, method, "([B)Z", message,
                    [&](JNIEnv* env, jmethodID id, jbyteArray array) {
                      return env->CallBooleanMethod(object_, id, array) == JNI_TRUE;
                    });
}

Reader ReadMessage(JNIEnv* env, jbyteArray message) {
  if (message == nullptr) throw std::invalid_argument("a message from Java is null");
  const jsize size = env->GetArrayLength(message);
  std::string bytes(size, '\0');
  env->GetByteArrayRegion(message, 0, size, reinterpret_cast<jbyte*>(bytes.data()));
  return Reader(std::move(bytes));
}

jbyteArray ToArray(JNIEnv* env, kmirror_slice bytes) {
  // The JVM refuses the largest size itself, with an OutOfMemoryError.
  const auto size =
      static_cast<jsize>(std::min<size_t>(bytes.size, std::numeric_limits<jsize>::max()));
  jbyteArray array = env->NewByteArray(size);
  if (array != nullptr && size > 0) {
    env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data));
  }
  return array;
}

void Throw(JNIEnv* env, kmirror_code code, const char* message) noexcept {
  if (env->ExceptionCheck()) return;
  try {
    jbyteArray array = ToArray(env, Writer(code, kmirror_text(message)).bytes());
    if (array == nullptr) return;
    jobject exception = env->CallStaticObjectMethod(host_exception, make_host_exception, array);
    if (!env->ExceptionCheck()) env->Throw(static_cast<jthrowable>(exception));
  } catch (const std::bad_alloc&) {
    if (jclass error = env->FindClass("java/lang/OutOfMemoryError")) env->ThrowNew(error, "native");
  }
}

}  // namespace kmirror::jni
