// Provides the memory of the tensors that the core makes, and counts it.
#pragma once

#include <cstddef>

namespace gateway {

constexpr size_t kAlignment = 64;  // TF_NewTensor copies a buffer that has less

struct Buffer {
  void* data;   // aligned
  void* block;  // the allocation that holds the data, which is what to free
};

Buffer allocate_buffer(size_t bytes);
void free_buffer(void* block, size_t bytes);

// While a model is loaded, the last large buffer to be freed is kept for the next call. malloc
// would keep one for each calling thread, and each thread's first call would wait for fresh pages.
void free_spare_buffer();

}  // namespace gateway
