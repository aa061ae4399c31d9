#include "host.h"

#include <dlfcn.h>

#include "core/util/error.h"

namespace gateway::jni {
namespace {

void* open_library(const std::string& path, int scope) {
  if (void* library = dlopen(path.c_str(), RTLD_NOW | scope)) return library;
  throw Error(Code::kFailedPrecondition, dlerror());
}

}  // namespace

jobject connect_host(JNIEnv* env, const std::string& embed_library, const std::string& libpython,
                     const embed::Request& request) {
  // A process that Python started may have it linked in statically. Extension modules look for its
  // symbols in the global scope.
  if (dlsym(RTLD_DEFAULT, "Py_IsInitialized") == nullptr) open_library(libpython, RTLD_GLOBAL);
  auto* connect = reinterpret_cast<embed::Connect*>(
      dlsym(open_library(embed_library, RTLD_LOCAL), embed::kConnectSymbol));
  if (connect == nullptr) throw Error(Code::kFailedPrecondition, dlerror());
  JavaVM* vm = nullptr;
  env->GetJavaVM(&vm);
  std::string error;
  if (jobject host = connect(vm, request, error)) return env->NewLocalRef(host);
  throw Error(Code::kFailedPrecondition, error);
}

}  // namespace gateway::jni
