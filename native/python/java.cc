#include "java.h"

#include <nanobind/stl/optional.h>

#include "core/util/error.h"
#include "gil.h"
#include "jni/callback.h"
#include "plan.h"

namespace nb = nanobind;

namespace gateway::python {
namespace {

Error unreachable() {
  return {Code::kResourceExhausted, "Java could not be reached. Its heap may be full."};
}

// Attaches this thread for one call only, since an attached thread delays the JVM's exit.
class Attached {
 public:
  explicit Attached(JavaVM* vm) : vm_(vm) {
    void* found = nullptr;
    char name[] = "gateway-watch";
    JavaVMAttachArgs arguments{JNI_VERSION_10, name, nullptr};
    was_attached_ = vm->GetEnv(&found, JNI_VERSION_10) == JNI_OK;
    if (!was_attached_ && vm->AttachCurrentThreadAsDaemon(&found, &arguments) != JNI_OK) {
      throw unreachable();
    }
    env = static_cast<JNIEnv*>(found);
  }
  ~Attached() {
    env->ExceptionClear();
    if (!was_attached_) vm_->DetachCurrentThread();
  }
  Attached(const Attached&) = delete;
  Attached& operator=(const Attached&) = delete;

  JNIEnv* env;

 private:
  JavaVM* vm_;
  bool was_attached_;
};

std::optional<std::string> ask(const jni::JavaCallback& to, jlong id, const std::string& message) {
  const Attached thread(to.vm);
  JNIEnv* env = thread.env;
  try {
    const jni::Local<jclass> native(env, env->NewLocalRef(to.native));
    if (native == nullptr) return std::nullopt;
    const jni::Local<jbyteArray> request(env, jni::write_bytes(env, message));
    const jni::Local<jbyteArray> reply(
        env, env->CallStaticObjectMethod(native, to.method, id, static_cast<jbyteArray>(request)));
    if (env->ExceptionCheck()) throw unreachable();
    return reply == nullptr ? std::nullopt : std::optional(jni::read_bytes(env, reply));
  } catch (const jni::JavaException&) {
    throw unreachable();
  }
}

std::optional<nb::bytes> call_java(uintptr_t address, jlong id, nb::handle message) {
  const auto reply = unlocked([&, text = read_text(message)] {
    return ask(*reinterpret_cast<const jni::JavaCallback*>(address), id, text);
  });
  return reply ? std::optional(nb::bytes(reply->data(), reply->size())) : std::nullopt;
}

}  // namespace

void bind_java(nb::module_& module) { module.def("call_java", call_java); }

}  // namespace gateway::python
