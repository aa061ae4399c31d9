#include "core/backends/openvino.h"

#include <dlfcn.h>

#include <mutex>

#include "core/tf/float_mode.h"
#include "core/util/immortal.h"

namespace gateway {

OpenVino ov;

void OpenVino::check(int status) const {
  if (status == 0) return;
  const std::unique_ptr<const char, void (*)(const char*)> text(get_last_err_msg(), free);
  throw Error(Code::kUnimplemented, text ? text.get() : "status " + std::to_string(status));
}

void open_openvino(const std::string& library, const std::string& temporary) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (ov.core != nullptr) return;
  const Visit visit;
  const TensorFlowFloatMode mode;  // which gives the caller its own back, whatever OpenVINO sets
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) throw Error(Code::kFailedPrecondition, dlerror());
  const auto find = [&](const char* name) {
    if (void* symbol = dlsym(handle, name)) return symbol;
    throw Error(Code::kFailedPrecondition, library + " has no " + name);
  };
  OpenVino api;
#define GATEWAY_BIND(result, name, parameters) \
  api.name = reinterpret_cast<decltype(api.name)>(find("ov_" #name));
  GATEWAY_OPENVINO_API(GATEWAY_BIND)
#undef GATEWAY_BIND
  api.util_set_log_callback([](const char*) {});  // or it would write to the standard output
  api.check(api.core_create(&api.core));
  static Immortal<std::string> folder;
  api.temporary = (folder.value = temporary).c_str();
  ov = api;
  end_work_at_exit();
}

}  // namespace gateway
