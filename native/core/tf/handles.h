// Every TensorFlow handle lives in a Scoped, which counts it and deletes it. No other file calls a
// TF_Delete function.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/tf/api.h"
#include "core/tf/exit.h"
#include "core/util/error.h"
#include "core/util/striped.h"

namespace gateway {

// Counts what is alive in the process, for stats().
struct Counters {
  Counter models;
  Counter handles;
  Counter bytes;
};
extern Counters live;

// Deletes a handle of any type, and takes it off the count.
struct Release {
  static void free(TF_Buffer* handle) { tf.DeleteBuffer(handle); }
  static void free(TF_CheckpointReader* handle) { tf.DeleteCheckpointReader(handle); }
  static void free(TF_Graph* handle) { tf.DeleteGraph(handle); }
  static void free(TF_ImportGraphDefOptions* handle) { tf.DeleteImportGraphDefOptions(handle); }
  static void free(TF_Session* handle);
  static void free(TF_SessionOptions* handle) { tf.DeleteSessionOptions(handle); }
  static void free(TF_Status* handle) { tf.DeleteStatus(handle); }
  static void free(TF_Tensor* handle) { tf.DeleteTensor(handle); }

  template <class T>
  void operator()(T* handle) const {
    free(handle);
    live.handles.add(-1);
  }
};

template <class T>
using Scoped = std::unique_ptr<T, Release>;

// Takes over a handle that TensorFlow has just returned, which may be null.
template <class T>
Scoped<T> own(T* handle) {
  if (handle != nullptr) live.handles.add(1);
  return Scoped<T>(handle);
}

// Receives the outcome of one call into TensorFlow.
class Status {
 public:
  TF_Status* get() const { return status_.get(); }
  bool ok() const { return tf.GetCode(get()) == 0; }

  // Throws TensorFlow's code and message, if it reported a failure.
  void check() const {
    if (!ok()) throw Error(static_cast<Code>(tf.GetCode(get())), tf.Message(get()));
  }

 private:
  Scoped<TF_Status> status_ = own(tf.NewStatus());
};

inline void Release::free(TF_Session* handle) {
  if (const Errand errand; errand) tf.DeleteSession(handle, Status().get());
}

// Returns a buffer that borrows the bytes.
inline TF_Buffer as_buffer(std::string_view bytes) { return {bytes.data(), bytes.size(), nullptr}; }

inline std::string to_string(const TF_Buffer& buffer) {
  return buffer.length == 0 ? ""
                            : std::string(static_cast<const char*>(buffer.data), buffer.length);
}

}  // namespace gateway
