#include "java_thread.h"

#include <jvmti.h>

#include <stdexcept>

namespace gateway::embed {
namespace {

template <class T>
T checked(JNIEnv* env, T result, const char* step) {
  if (!env->ExceptionCheck()) return result;
  env->ExceptionClear();
  throw std::runtime_error(std::string("the JVM refused ") + step);
}

jclass find(JNIEnv* env, const char* name) { return checked(env, env->FindClass(name), name); }

template <class... Arguments>
jobject call(JNIEnv* env, jobject target, const char* name, const char* type,
             Arguments... arguments) {
  jclass declaring = env->GetObjectClass(target);
  jmethodID method = checked(env, env->GetMethodID(declaring, name, type), name);
  env->DeleteLocalRef(declaring);
  return checked(env, env->CallObjectMethod(target, method, arguments...), name);
}

JNIEnv* attach(JavaVM* vm, jobject group) {
  char name[] = "gateway-start";
  JavaVMAttachArgs arguments{JNI_VERSION_10, name, group};
  void* env = nullptr;
  if (vm->AttachCurrentThreadAsDaemon(&env, &arguments) != JNI_OK) {
    throw std::runtime_error("the JVM refused a new thread");
  }
  return static_cast<JNIEnv*>(env);
}

// Returns a global reference that is never deleted: JPype's reference queue thread lives in the
// group.
jobject new_group(JavaVM* vm) {
  JNIEnv* env = attach(vm, nullptr);
  jclass type = find(env, "java/lang/ThreadGroup");
  jmethodID create = env->GetMethodID(type, "<init>", "(Ljava/lang/String;)V");
  jobject group =
      checked(env, env->NewObject(type, create, env->NewStringUTF("gateway")), "a group");
  group = env->NewGlobalRef(group);
  vm->DetachCurrentThread();
  return group;
}

jvmtiEnv* new_tools(JavaVM* vm) {
  void* found = nullptr;
  if (vm->GetEnv(&found, JVMTI_VERSION_1_2) != JNI_OK) {
    throw std::runtime_error("this JVM has no JVMTI");
  }
  return static_cast<jvmtiEnv*>(found);
}

}  // namespace

JavaThread::JavaThread(JavaVM* vm) : vm_(vm), group_(new_group(vm)) { env_ = attach(vm, group_); }

void JavaThread::add_to_system_class_path(const std::string& jar) const {
  jvmtiEnv* tools = new_tools(vm_);
  const jvmtiError result = tools->AddToSystemClassLoaderSearch(jar.c_str());
  tools->DisposeEnvironment();
  // A custom system class loader may refuse, which is no matter if it has the jar already.
  if (result != JVMTI_ERROR_NONE) {
    checked(env_, env_->FindClass("org/jpype/JPypeContext"), ("to load " + jar).c_str());
  }
}

void JavaThread::call_at_death(void (*function)()) const {
  static void (*at_death)() = function;
  jvmtiEventCallbacks callbacks{};
  callbacks.VMDeath = [](jvmtiEnv*, JNIEnv*) { at_death(); };
  jvmtiEnv* tools = new_tools(vm_);
  tools->SetEventCallbacks(&callbacks, sizeof(callbacks));
  tools->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_DEATH, nullptr);
}

void JavaThread::without_shutdown_hooks(const std::function<void()>& work) const {
  jclass registry = find(env_, "java/lang/ApplicationShutdownHooks");
  jfieldID field = checked(
      env_, env_->GetStaticFieldID(registry, "hooks", "Ljava/util/IdentityHashMap;"), "its hooks");
  jclass table = find(env_, "java/util/IdentityHashMap");
  jobject decoy =
      checked(env_, env_->NewObject(table, env_->GetMethodID(table, "<init>", "()V")), "a table");
  // Every use of the table takes this monitor, so no other thread sees the decoy.
  env_->MonitorEnter(registry);
  jobject real = env_->GetStaticObjectField(registry, field);  // null once the exit has begun
  env_->SetStaticObjectField(registry, field, decoy);
  const auto restore = [&] {
    env_->ExceptionClear();
    env_->SetStaticObjectField(registry, field, real);
    env_->MonitorExit(registry);
  };
  try {
    work();
  } catch (...) {
    restore();
    throw;
  }
  restore();
}

jobject JavaThread::take_host() const {
  jclass type = find(env_, "java/lang/Thread");
  jmethodID current = env_->GetStaticMethodID(type, "currentThread", "()Ljava/lang/Thread;");
  jobject thread = checked(env_, env_->CallStaticObjectMethod(type, current), "currentThread");
  return env_->NewGlobalRef(call(env_, thread, "getUncaughtExceptionHandler",
                                 "()Ljava/lang/Thread$UncaughtExceptionHandler;"));
}

}  // namespace gateway::embed
