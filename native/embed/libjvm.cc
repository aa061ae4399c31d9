#include "libjvm.h"

#include <dlfcn.h>
#include <unistd.h>

namespace gateway::embed {
namespace {

JavaVM* real_vm = nullptr;
decltype(&JNI_GetCreatedJavaVMs) count_real_vms = nullptr;

// A daemon thread may still be loading a model when the JVM is destroyed. It then seems detached
// and cannot attach, which JPype answers by aborting the process. So the thread stops here until
// the process has ended, as it would in any other JNI call.
jint unless_destroyed(jint attached) {
  jsize count = 1;
  if (attached != JNI_OK && count_real_vms != nullptr) count_real_vms(nullptr, 0, &count);
  while (count == 0) pause();
  return attached;
}

const JNIInvokeInterface_ kFunctions{
    .reserved0 = nullptr,
    .reserved1 = nullptr,
    .reserved2 = nullptr,
    .DestroyJavaVM = [](JavaVM*) -> jint { return JNI_ERR; },  // it is the application's
    .AttachCurrentThread =
        [](JavaVM*, void** env, void* arguments) {
          return unless_destroyed(real_vm->AttachCurrentThread(env, arguments));
        },
    .DetachCurrentThread = [](JavaVM*) { return real_vm->DetachCurrentThread(); },
    .GetEnv = [](JavaVM*, void** env, jint version) { return real_vm->GetEnv(env, version); },
    .AttachCurrentThreadAsDaemon =
        [](JavaVM*, void** env, void* arguments) {
          return unless_destroyed(real_vm->AttachCurrentThreadAsDaemon(env, arguments));
        },
};

// JPype gets this in place of the real JVM, to which it passes each call on.
JavaVM stand_in{&kFunctions};

std::string library_of(const void* address) {
  Dl_info found;
  dladdr(address, &found);
  return found.dli_fname;
}

}  // namespace

std::string pose_as_libjvm(JavaVM* vm) {
  real_vm = vm;
  const std::string real = library_of(reinterpret_cast<void*>(vm->functions->DestroyJavaVM));
  if (void* libjvm = dlopen(real.c_str(), RTLD_LAZY | RTLD_NOLOAD)) {
    count_real_vms =
        reinterpret_cast<decltype(count_real_vms)>(dlsym(libjvm, "JNI_GetCreatedJavaVMs"));
  }
  return library_of(&stand_in);
}

}  // namespace gateway::embed

extern "C" {

JNIEXPORT jint JNI_CreateJavaVM(JavaVM** vm, void** env, void*) {
  *vm = &gateway::embed::stand_in;
  return (*vm)->GetEnv(env, JNI_VERSION_10);
}

JNIEXPORT jint JNI_GetCreatedJavaVMs(JavaVM** vms, jsize capacity, jsize* count) {
  if (capacity > 0) vms[0] = &gateway::embed::stand_in;
  if (count != nullptr) *count = 1;
  return JNI_OK;
}

JNIEXPORT jint JNI_GetDefaultJavaVMInitArgs(void*) { return JNI_OK; }
}
