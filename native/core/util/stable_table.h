// Calls look up references and routes by number, in tables that are read without a lock.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <memory>

namespace gateway {

// This table only grows, and its items never move. One thread at a time may `append`, and any
// number may `find` beside it.
template <class T>
class StableTable {
 public:
  T* find(uint32_t index) const {
    return index < size_.load(std::memory_order_acquire) ? &at(index) : nullptr;
  }

  // Publishes an item after `fill` has set it up, and returns its index.
  template <class Fill>
  uint32_t append(Fill fill) {
    const uint32_t index = size_.load(std::memory_order_relaxed);
    auto& chunk = chunks_[chunk_of(index)];
    if (!chunk) chunk = std::make_unique<T[]>(size_t{1} << chunk_of(index));
    fill(at(index));
    size_.store(index + 1, std::memory_order_release);
    return index;
  }

 private:
  // Chunk k holds 2^k items.
  static size_t chunk_of(uint64_t index) { return std::bit_width(index + 1) - 1; }
  T& at(uint64_t index) const {
    return chunks_[chunk_of(index)][index + 1 - std::bit_floor(index + 1)];
  }

  std::array<std::unique_ptr<T[]>, 33> chunks_;
  std::atomic<uint32_t> size_{0};
};

}  // namespace gateway
