#include "core/tf/buffers.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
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

Buffer allocate_large(size_t bytes) {
  void* data = take_spare(bytes);
  if (data != nullptr) return {data, data};
  if (posix_memalign(&data, kHugePage, bytes) != 0) throw std::bad_alloc();
  madvise(data, bytes, MADV_HUGEPAGE);  // page faults are most of the cost of copying into it
  return {data, data};
}

// posix_memalign leaves scraps on each side of a block in the thread's malloc cache, and with many
// threads those keep freed blocks from being used again. So the block is aligned by hand.
Buffer allocate_small(size_t bytes) {
  auto* block = static_cast<unsigned char*>(std::malloc(bytes + kAlignment));
  if (block == nullptr) throw std::bad_alloc();
  const size_t offset = kAlignment - reinterpret_cast<uintptr_t>(block) % kAlignment;
  return {block + offset, block};
}

}  // namespace

Buffer allocate_buffer(size_t bytes) {
  const Buffer buffer = bytes >= kLarge ? allocate_large(bytes) : allocate_small(bytes);
  live.bytes.add(static_cast<int64_t>(bytes));
  return buffer;
}

void free_buffer(void* block, size_t bytes) {
  live.bytes.add(-static_cast<int64_t>(bytes));
  if (bytes >= kLarge && bytes <= kLargestSpare) {
    *static_cast<size_t*>(block) = bytes;
    block = spare.exchange(static_cast<size_t*>(block));
    if (live.models.total() == 0) free_spare_buffer();
  }
  std::free(block);
}

void free_spare_buffer() { std::free(spare.exchange(nullptr)); }

}  // namespace gateway
