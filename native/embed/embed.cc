#include "embed.h"

#include <Python.h>
#include <pthread.h>
#include <unistd.h>

#include <future>
#include <mutex>
#include <stdexcept>
#include <type_traits>

#include "interpreter.h"
#include "java_thread.h"
#include "libjvm.h"

namespace gateway::embed {
namespace {

constexpr size_t kStackBytes = size_t{16} << 20;  // deep recursion kills Python 3.12 on 1 MB

// Carries the request to the start-up thread, and the host back from it.
struct Start {
  JavaVM* vm;
  const Request& request;
  std::promise<jobject> host;
};

jobject connect(JavaVM* vm, const Request& request, bool starts_python) {
  const JavaThread thread(vm);
  if (starts_python) {
    thread.add_to_system_class_path(request.jpype_jar);
    start_python(request);
    thread.call_at_death(request.at_death);
  }
  thread.without_shutdown_hooks([&] { connect_bridge(pose_as_libjvm(vm)); });
  return thread.take_host();
}

void* start_thread(void* argument) {
  auto& start = *static_cast<Start*>(argument);
  auto host = std::move(start.host);
  const bool starts_python = Py_IsInitialized() == 0;
  try {
    host.set_value(connect(start.vm, start.request, starts_python));
  } catch (const std::exception&) {
    host.set_exception(std::current_exception());
  }
  // Python is never finalised, and knows its main thread by an id that must not be reused.
  while (starts_python) pause();
  return nullptr;
}

jobject start(JavaVM* vm, const Request& request) {
  Start start{vm, request, {}};
  auto host = start.host.get_future();
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t thread;
  const int failed = pthread_create(&thread, &attributes, start_thread, &start);
  pthread_attr_destroy(&attributes);
  if (failed != 0) throw std::runtime_error("no thread could be started");
  return host.get();
}

}  // namespace
}  // namespace gateway::embed

extern "C" {

JNIEXPORT jobject gateway_embed_connect(JavaVM* vm, const gateway::embed::Request& request,
                                        std::string& error) {
  static std::mutex mutex;
  static jobject host = nullptr;
  const std::lock_guard lock(mutex);
  try {
    if (host == nullptr) host = gateway::embed::start(vm, request);
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  return host;
}
static_assert(std::is_same_v<decltype(gateway_embed_connect), gateway::embed::Connect>);
}
