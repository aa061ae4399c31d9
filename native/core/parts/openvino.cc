#include "core/parts/openvino.h"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "core/tf/float_mode.h"
#include "core/tf/runtime.h"

namespace gateway {
namespace {

std::atomic<bool> exiting{false};
std::atomic<int> visits{0};

void wait_for_visits() {
  exiting = true;
  while (visits > 0 && !forked()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

EngineVisit::EngineVisit() {
  ++visits;
  admitted_ = !exiting;
  if (!admitted_) --visits;
}

EngineVisit::~EngineVisit() {
  if (admitted_) --visits;
}

void EngineVisit::require() const {
  if (!admitted_) throw Error(Code::kCancelled, "The process is ending.");
}

void EngineVisit::precede_exit_handlers() { std::atexit(wait_for_visits); }

OpenVino ov;

void OpenVino::check(int status) const {
  if (status == 0) return;
  const std::unique_ptr<const char, void (*)(const char*)> text(get_last_err_msg(), free);
  throw Error(Code::kUnimplemented, text ? text.get() : "status " + std::to_string(status));
}

void open_openvino(const std::string& library) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (ov.core != nullptr) return;
  const EngineVisit visit;
  visit.require();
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
  ov = api;
  EngineVisit::precede_exit_handlers();
}

}  // namespace gateway
