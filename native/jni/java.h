// These helpers copy arrays across JNI. Text crosses as UTF-8 byte arrays, never as JNI's modified
// UTF-8.
#pragma once

#include <jni.h>

#include <string>
#include <vector>

namespace gateway::jni {

// This is thrown when a Java exception is pending. It unwinds to the native method, which returns
// to let the JVM throw.
struct JavaException {};

template <class T>
T not_null(T made) {
  if (made == nullptr) throw JavaException{};
  return made;
}

// Deletes a local reference at the end of its scope, so that a loop does not pile them up.
template <class T>
class Local {
 public:
  Local(JNIEnv* env, jobject object) : env_(env), object_(static_cast<T>(object)) {}
  ~Local() { env_->DeleteLocalRef(object_); }
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;
  operator T() const { return object_; }

 private:
  JNIEnv* env_;
  T object_;
};

template <class T>
Local<T> element(JNIEnv* env, jobjectArray array, jsize index) {
  return {env, env->GetObjectArrayElement(array, index)};
}

inline std::string read_bytes(JNIEnv* env, jbyteArray array) {
  const jsize size = env->GetArrayLength(array);
  std::string bytes(static_cast<size_t>(size), '\0');
  env->GetByteArrayRegion(array, 0, size, reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

inline std::vector<std::string> read_byte_arrays(JNIEnv* env, jobjectArray array) {
  std::vector<std::string> items;
  for (jsize i = 0; i < env->GetArrayLength(array); ++i) {
    items.push_back(read_bytes(env, element<jbyteArray>(env, array, i)));
  }
  return items;
}

inline jbyteArray write_bytes(JNIEnv* env, const std::string& bytes) {
  const auto size = static_cast<jsize>(bytes.size());
  jbyteArray array = not_null(env->NewByteArray(size));
  env->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

inline jlongArray write_longs(JNIEnv* env, const std::vector<jlong>& values) {
  const auto size = static_cast<jsize>(values.size());
  jlongArray array = not_null(env->NewLongArray(size));
  env->SetLongArrayRegion(array, 0, size, values.data());
  return array;
}

}  // namespace gateway::jni
