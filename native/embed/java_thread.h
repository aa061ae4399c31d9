// Does the JVM's side of start-up, on a native thread that no application class loader has touched.
#pragma once

#include <jni.h>

#include <functional>
#include <string>

namespace gateway::embed {

// Attaches the calling thread as a daemon, in a thread group of its own. Throws runtime_error.
class JavaThread {
 public:
  explicit JavaThread(JavaVM* vm);
  ~JavaThread() { vm_->DetachCurrentThread(); }
  JavaThread(const JavaThread&) = delete;
  JavaThread& operator=(const JavaThread&) = delete;

  void add_to_system_class_path(const std::string& jar) const;

  // Has the function called after the last shutdown hook, and before the process's exit handlers.
  void call_at_death(void (*function)()) const;

  // Does the work, and discards the shutdown hooks that it registers. JPype's would interrupt the
  // application's threads, and stop Python while other hooks still need it. And JPype aborts the
  // process if its hook is refused, as any is once the exit has begun. An exit that begins
  // meanwhile waits for the work.
  void without_shutdown_hooks(const std::function<void()>& work) const;

  // Returns a global reference to this thread's uncaught exception handler. Python leaves the host
  // there, since it is the one place that both can reach through JDK types alone.
  jobject take_host() const;

 private:
  JavaVM* vm_;
  JNIEnv* env_ = nullptr;
  jobject group_ = nullptr;
};

}  // namespace gateway::embed
