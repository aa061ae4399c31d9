// Declares the part of OpenVINO's C API that the core uses, and owns its handles. Like TensorFlow's
// it is bound by dlsym, so the core runs where it is not installed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "core/tf/handles.h"

struct ov_compiled_model;
struct ov_core;
struct ov_infer_request;
struct ov_model;
struct ov_tensor;

struct ov_shape {
  int64_t rank;
  int64_t* dims;
};

// A function that returns an int returns zero for success.
// clang-format off
#define GATEWAY_OPENVINO_API(X)                                                                   \
  X(char*, get_last_err_msg, ())                                                                  \
  X(void, free, (const char*))                                                                    \
  X(void, util_set_log_callback, (void (*)(const char*)))                                         \
  X(int, core_create, (ov_core**))                                                                \
  X(int, core_read_model, (const ov_core*, const char*, const char*, ov_model**))                 \
  X(void, model_free, (ov_model*))                                                                \
  X(int, core_compile_model_props,                                                                \
    (const ov_core*, const ov_model*, const char*, size_t, const ov_property*,                    \
     ov_compiled_model**))                                                                        \
  X(void, compiled_model_free, (ov_compiled_model*))                                              \
  X(int, compiled_model_create_infer_request, (const ov_compiled_model*, ov_infer_request**))     \
  X(int, infer_request_set_tensor, (ov_infer_request*, const char*, const ov_tensor*))            \
  X(int, infer_request_get_tensor, (const ov_infer_request*, const char*, ov_tensor**))           \
  X(int, infer_request_infer, (ov_infer_request*))                                                \
  X(int, infer_request_start_async, (ov_infer_request*))                                          \
  X(int, infer_request_wait, (ov_infer_request*))                                                 \
  X(void, infer_request_free, (ov_infer_request*))                                                \
  X(int, tensor_create_from_host_ptr, (int, ov_shape, void*, ov_tensor**))                        \
  X(int, tensor_get_element_type, (const ov_tensor*, int*))                                       \
  X(int, tensor_get_shape, (const ov_tensor*, ov_shape*))                                         \
  X(int, tensor_data, (const ov_tensor*, void**))                                                 \
  X(void, tensor_free, (ov_tensor*))                                                              \
  X(int, shape_free, (ov_shape*))
// clang-format on

struct ov_property {
  const char* key;
  const void* value;  // text, for all that we set
};

namespace gateway {

// Has a pointer to each of those functions, under its name without "ov_".
struct OpenVino {
#define GATEWAY_DECLARE(result, name, parameters) result(*name) parameters;
  GATEWAY_OPENVINO_API(GATEWAY_DECLARE)
#undef GATEWAY_DECLARE
  ov_core* core;          // it belongs to the process, and is never freed
  const char* temporary;  // the folder for the graphs of partitions

  // Throws OpenVINO's message, if a function has returned a failure.
  void check(int status) const;
};

// open_openvino fills this once, and it is only read from then on.
extern OpenVino ov;

// Opens libopenvino_c, after TensorFlow. Any thread may call it, and again.
void open_openvino(const std::string& library, const std::string& temporary);

// Frees a handle of any type, and takes it off the count.
struct ReleaseOv {
  static void free(ov_compiled_model* handle) { ov.compiled_model_free(handle); }
  static void free(ov_infer_request* handle) { ov.infer_request_free(handle); }
  static void free(ov_model* handle) { ov.model_free(handle); }
  static void free(ov_tensor* handle) { ov.tensor_free(handle); }

  template <class T>
  void operator()(T* handle) const {
    if (const Errand errand; errand) free(handle);
    live.handles.add(-1);
  }
};

template <class T>
using ScopedOv = std::unique_ptr<T, ReleaseOv>;

// Calls a function whose last parameter receives a new handle, and takes that over.
template <class T, class Function, class... Arguments>
ScopedOv<T> make_ov(Function function, Arguments... arguments) {
  T* handle = nullptr;
  ov.check(function(arguments..., &handle));
  live.handles.add(1);
  return ScopedOv<T>(handle);
}

}  // namespace gateway
