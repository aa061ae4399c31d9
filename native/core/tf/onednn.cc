#include "core/tf/onednn.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <string>
#include <utility>

#include "core/tf/exit.h"
#include "core/tf/runtime.h"
#include "core/util/redirect.h"

namespace gateway {
namespace {

// These are members of LRUCache<MklPrimitive>, in tensorflow/core/util/mkl_util.h.
constexpr char kInsert[] =
    "_ZN10tensorflow8LRUCacheINS_12MklPrimitiveEE5SetOpERKNSt7__cxx1112basic_stringIcSt11char_"
    "traitsIcESaIcEEEPS1_";
constexpr char kEvict[] = "_ZN10tensorflow8LRUCacheINS_12MklPrimitiveEE6DeleteEv";
constexpr char kCache[] = "_ZZN10tensorflow19MklPrimitiveFactoryIfE11GetLRUCacheEvE10lru_cache_";

constexpr int64_t kTensorFlowsLimit = 1024;
constexpr int64_t kLeastLimit = 64;

// A cached primitive costs 1 if oneDNN's own cache had its code, which is then shared. So hundreds
// of threads can keep those of a small model at fixed shapes.
constexpr int64_t kCostWithCode = 16;
constexpr size_t kInOwnCache = 128;  // as gateway/_tf/kernel_caches.py sets it
constexpr int64_t kSharedBudget = 128 * kCostWithCode;

void (*insert)(void* cache, const std::string& key, void* primitive);
bool (*evict_oldest)(void* cache);

std::atomic<int64_t> allowed{0};
std::atomic<int64_t> on_callers{0};

int64_t limit() { return std::min(kLeastLimit + allowed, kTensorFlowsLimit); }

// Knows the sizes of one thread's caches, of which TensorFlow has one for each of five dtypes.
struct Caches {
  struct Cache {
    void* address = nullptr;
    int64_t size = 0;

    void shrink_to(int64_t most) {
      while (size > most) size = evict_oldest(address) ? size - 1 : 0;
    }
  };

  ~Caches() { on_callers -= charged; }

  std::array<Cache, 8> all;
  int64_t made = 0;
  int64_t cost = 0;     // of what it has made since it was last emptied
  int64_t charged = 0;  // how much of that the shared budget has been charged
};
thread_local Caches own;

// Guesses from the latest keys of all threads whether oneDNN had the code of this primitive.
int64_t cost_of(const std::string& key) {
  static std::array<std::atomic<size_t>, kInOwnCache> latest;
  static std::atomic<size_t> next{0};
  const size_t hash = std::hash<std::string>()(key);
  if (std::ranges::any_of(latest, [&](const auto& each) { return each == hash; })) return 1;
  latest[next++ % kInOwnCache] = hash;
  return kCostWithCode;
}

void insert_within_limit(void* address, const std::string& key, void* primitive) {
  const auto cache = std::ranges::find_if(own.all, [&](const Caches::Cache& each) {
    return each.address == address || each.address == nullptr;
  });
  if (cache != own.all.end()) {
    cache->address = address;
    // The application's own use of TensorFlow, between our runs, keeps TensorFlow's limit.
    cache->shrink_to((is_anyone_inside() ? limit() : kTensorFlowsLimit) - 1);
    ++cache->size;
    ++own.made;
    own.cost += cost_of(key);
  }
  insert(address, key, primitive);
}

void put_bound_in_place() {
  void* library = runtime_library();
  // One build for Arm has a single cache for the process, which dladdr can place in the library.
  Dl_info place;
  const void* cache = dlsym(library, kCache);
  if (cache == nullptr || dladdr(cache, &place) != 0) return;
  insert = reinterpret_cast<decltype(insert)>(dlsym(library, kInsert));
  evict_oldest = reinterpret_cast<decltype(evict_oldest)>(dlsym(library, kEvict));
  if (insert == nullptr || evict_oldest == nullptr) return;
  redirect_calls(library, reinterpret_cast<void*>(insert),
                 reinterpret_cast<void*>(insert_within_limit));
}

}  // namespace

PrimitiveAllowance::PrimitiveAllowance(int64_t primitives) : primitives_(primitives) {
  if (primitives == 0) return;
  static std::once_flag once;
  std::call_once(once, put_bound_in_place);
  allowed += primitives;
}

PrimitiveAllowance::~PrimitiveAllowance() { allowed -= primitives_; }

int64_t primitives_made() { return own.made; }

bool shared_cache_has_room(int64_t primitives) {
  return primitives == 0 || own.charged > 0 ||
         on_callers + primitives * kCostWithCode <= kSharedBudget;
}

void charge_shared_cache() {
  Caches& caches = own;
  if (caches.cost == caches.charged) return;
  const int64_t growth = caches.cost - std::exchange(caches.charged, caches.cost);
  if ((on_callers += growth) <= kSharedBudget) return;
  on_callers -= caches.charged;
  caches.cost = caches.charged = 0;
  if (const Errand errand; errand) {
    for (Caches::Cache& cache : caches.all) cache.shrink_to(0);
  }
}

}  // namespace gateway
