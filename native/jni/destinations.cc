#include "destinations.h"

#include <algorithm>
#include <cstdint>

#include "java.h"

namespace gateway::jni {
namespace {

// Stands for a run of bytes in memory, which is empty by default.
struct Extent {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  bool overlaps(const Extent& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
};

// Returns the bytes that the tensor's elements would take at that address.
Extent extent_at(const void* address, const Tensor& tensor) {
  const auto begin = reinterpret_cast<uintptr_t>(address);
  return {begin, begin + tensor.count() * info(tensor.dtype()).size};
}

}  // namespace

std::vector<bool> separate(JNIEnv* env, std::vector<Output>& outputs, jobjectArray into) {
  std::vector<bool> usable(outputs.size());
  std::vector<std::pair<size_t, Extent>> written;  // by the output that goes there
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto place = element<jobject>(env, into, static_cast<jsize>(i));
    usable[i] = place != nullptr;
    const jlong capacity = usable[i] ? env->GetDirectBufferCapacity(place) : -1;
    if (capacity < 0)
      continue;  // an array is never read in place, and Java refuses one given twice
    const Extent extent = extent_at(env->GetDirectBufferAddress(place), outputs[i].parts[0]);
    usable[i] =
        extent.end - extent.begin <= static_cast<size_t>(capacity) &&
        std::ranges::none_of(written, [&](auto& each) { return extent.overlaps(each.second); });
    if (usable[i]) written.emplace_back(i, extent);
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (Tensor& tensor : outputs[i].parts) {
      const Extent source = extent_at(tensor.data(), tensor);
      // Outputs are written in order, so only an earlier one can spoil this one.
      const auto spoils = [&](auto& each) {
        return each.first < i && source.overlaps(each.second);
      };
      if (std::ranges::any_of(written, spoils)) tensor = tensor.copy();
    }
  }
  return usable;
}

}  // namespace gateway::jni
