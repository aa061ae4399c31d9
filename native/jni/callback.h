// Lets Python's threads call Java. JPype cannot do that safely: it aborts the process if a thread
// fails to attach, as happens on a full heap. The JNI binding makes a JavaCallback, and the Python
// binding uses it, since the JNI binding is unloaded with its class loader.
#pragma once

#include <jni.h>

#include <deque>

#include "core/util/immortal.h"
#include "java.h"

namespace gateway::jni {

// Names the method Native.callBack of one class loader. It is never freed.
struct JavaCallback {
  JavaVM* vm;
  jweak native;
  jmethodID method;
};

inline const JavaCallback* java_callback(JNIEnv* env, jclass native) {
  static Immortal<std::deque<JavaCallback>> made;  // EmbeddedHost.java asks once
  JavaVM* vm = nullptr;
  env->GetJavaVM(&vm);
  jmethodID method = not_null(env->GetStaticMethodID(native, "callBack", "(J[B)[B"));
  return &made.value.emplace_back(
      JavaCallback{vm, not_null(env->NewWeakGlobalRef(native)), method});
}

}  // namespace gateway::jni
