#include "core/tf/buffers.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

#include "core/tf/handles.h"

namespace gateway {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kLarge = 2 * kHugePage;
constexpr size_t kLargestSpare = size_t{32} << 20;

// A spare buffer has its own size in its first bytes.
std::atomic<size_t*> spare{nullptr};

void* take_spare(size_t bytes) {
  size_t* found = spare.exchange(nullptr);
  if (found != nullptr && *found == bytes) return found;
  std::free(found);
  return nullptr;
}

}  // namespace

void* allocate_buffer(size_t bytes) {
  const bool is_large = bytes >= kLarge;
  void* data = is_large ? take_spare(bytes) : nullptr;
  if (data == nullptr) {
    const size_t alignment = is_large ? kHugePage : kAlignment;
    if (posix_memalign(&data, alignment, std::max(bytes, kAlignment)) != 0) throw std::bad_alloc();
    // Page faults are most of the cost of copying into fresh memory.
    if (is_large) madvise(data, bytes, MADV_HUGEPAGE);
  }
  live.bytes.add(static_cast<int64_t>(bytes));
  return data;
}

void free_buffer(void* data, size_t bytes) {
  live.bytes.add(-static_cast<int64_t>(bytes));
  if (bytes >= kLarge && bytes <= kLargestSpare) {
    *static_cast<size_t*>(data) = bytes;
    data = spare.exchange(static_cast<size_t*>(data));
    if (live.models.total() == 0) free_spare_buffer();
  }
  std::free(data);
}

void free_spare_buffer() { std::free(spare.exchange(nullptr)); }

}  // namespace gateway
