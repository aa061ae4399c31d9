// Looks after what belongs to the whole process: the TensorFlow build and its registry of ops. Any
// thread may call these functions.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace gateway {

// Opens libtensorflow_cc. It comes before every other call into the core, and may be repeated with
// the same file. `quiet` hides the INFO lines of TensorFlow's start-up.
void open_runtime(const std::string& library, bool quiet);

// Returns the handle that dlopen gave for it.
void* runtime_library();

std::string tensorflow_version();

// Loads an op library for the life of the process. Returns its serialized OpList.
std::string load_op_library(const std::string& path);

// Returns the serialized OpDef, if the op is registered.
std::optional<std::string> op_definition(const std::string& op);

// Returns the op's kernels, as a serialized KernelList.
std::string op_kernels(const std::string& op);

// Returns the value of a scalar string in a checkpoint.
std::string checkpoint_string(const std::string& prefix, const std::string& key);

// Returns the name of each tensor in a checkpoint, with its dtype's number.
std::map<std::string, int> checkpoint_contents(const std::string& prefix);

// TensorFlow's thread pools start with the first session, and do not survive a fork.
void note_threads_started();
bool forked();
void refuse_if_forked();

// Says how many models, TensorFlow handles and bytes are alive.
struct Stats {
  int64_t models;
  int64_t handles;
  int64_t bytes;
};
Stats stats();

}  // namespace gateway
