#include "core/tf/runtime.h"

#include <dlfcn.h>
#include <pthread.h>

#include <mutex>

#include "core/tf/handles.h"
#include "core/tf/quiet.h"
#include "core/tf/tensor.h"

namespace gateway {

TfApi tf;
Counters live;

namespace {

std::atomic<bool> in_forked_child{false};
void* opened = nullptr;

TfApi bind_api(void* library, const std::string& path) {
  const auto find = [&](const char* name) {
    if (void* symbol = dlsym(library, name)) return symbol;
    throw Error(Code::kFailedPrecondition,
                path + " has no " + name + ". Install a supported release of tensorflow.");
  };
  TfApi api;
#define GATEWAY_BIND(result, name, parameters) \
  api.name = reinterpret_cast<decltype(api.name)>(find("TF_" #name));
  GATEWAY_TF_API(GATEWAY_BIND)
#undef GATEWAY_BIND
  return api;
}

}  // namespace

void open_runtime(const std::string& library, bool quiet) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (opened != nullptr) {
    if (dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD) == opened) return;
    throw Error(Code::kFailedPrecondition, "Another TensorFlow already runs in this process, so " +
                                               library +
                                               " cannot be opened. Use one process for each.");
  }
  const Visit visit;
  std::optional<Quiet> hush;
  if (quiet) hush.emplace("I0000 ");
  // RTLD_GLOBAL would let TensorFlow's BoringSSL capture the calls of a later `import hashlib`.
  void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) {
    throw Error(Code::kFailedPrecondition, std::string("TensorFlow cannot be opened: ") +
                                               dlerror() + ". Reinstall it with pip.");
  }
  tf = bind_api(handle, library);
  opened = handle;
  end_work_at_exit();
}

void* runtime_library() { return opened; }

std::string tensorflow_version() { return tf.Version(); }

std::string load_op_library(const std::string& path) {
  refuse_if_forked();
  const Visit visit;
  Status status;
  // The handle is never deleted: TensorFlow caches the op list that it points to.
  TF_Library* library = tf.LoadLibrary(path.c_str(), status.get());
  status.check();
  return to_string(tf.GetOpList(library));
}

std::optional<std::string> op_definition(const std::string& op) {
  const auto graph = own(tf.NewGraph());
  const auto buffer = own(tf.NewBuffer());
  Status status;
  tf.GraphGetOpDef(graph.get(), op.c_str(), buffer.get(), status.get());
  if (!status.ok()) return std::nullopt;
  return to_string(*buffer);
}

std::string op_kernels(const std::string& op) {
  Status status;
  const auto buffer = own(tf.GetRegisteredKernelsForOp(op.c_str(), status.get()));
  status.check();
  return to_string(*buffer);
}

std::string checkpoint_string(const std::string& prefix, const std::string& key) {
  const Visit visit;
  Status status;
  const auto reader = own(tf.NewCheckpointReader(prefix.c_str(), status.get()));
  status.check();
  const Tensor tensor(own(tf.CheckpointReaderGetTensor(reader.get(), key.c_str(), status.get())));
  status.check();
  if (tensor.dtype() != DType::kString || tensor.count() != 1) {
    throw Error(Code::kInvalidArgument, quote(key) + " in " + prefix + " is not one string.");
  }
  return std::string(Strings(tensor)[0]);
}

std::map<std::string, int> checkpoint_contents(const std::string& prefix) {
  const Visit visit;
  Status status;
  const auto reader = own(tf.NewCheckpointReader(prefix.c_str(), status.get()));
  status.check();
  std::map<std::string, int> contents;
  for (int i = 0; i < tf.CheckpointReaderSize(reader.get()); ++i) {
    const char* name = tf.CheckpointReaderGetVariable(reader.get(), i);
    contents[name] = tf.CheckpointReaderGetVariableDataType(reader.get(), name);
  }
  return contents;
}

void note_threads_started() {
  static std::once_flag once;
  std::call_once(once, [] { pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; }); });
}

bool forked() { return in_forked_child.load(std::memory_order_relaxed); }

void refuse_if_forked() {
  if (!forked()) return;
  throw Error(Code::kFailedPrecondition,
              "This process was forked after a model was loaded, and TensorFlow's threads do not "
              "survive a fork. Load models after the fork, or start workers with the \"spawn\" "
              "method of multiprocessing.");
}

Stats stats() { return {live.models.total(), live.handles.total(), live.bytes.total()}; }

}  // namespace gateway
