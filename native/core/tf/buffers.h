// Provides the memory of the tensors that the core makes, and counts it.
#pragma once

#include <cstddef>

namespace gateway {

constexpr size_t kAlignment = 64;  // TF_NewTensor copies a buffer that has less

void* allocate_buffer(size_t bytes);
void free_buffer(void* data, size_t bytes);

// While a model is loaded, the last large buffer to be freed is kept for the next call. malloc
// would keep one for each calling thread, and each thread's first call would wait for fresh pages.
void free_spare_buffer();

}  // namespace gateway
