#include "core/serving/xla_code.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>

#include "core/util/heap.h"
#include "core/util/immortal.h"

namespace gateway {
namespace {

constexpr auto kQuickestCompile = std::chrono::milliseconds(5);
constexpr int kRunTimePerCount = 100;  // so counting the maps takes a hundredth of the time
constexpr auto kQuickestMap = std::chrono::microseconds(100);  // of compiling, for each new map
constexpr auto kPatience = std::chrono::minutes(1);

// This is half of Linux's default limit. It bounds the code's memory where the limit is higher.
constexpr int64_t kMostMaps = 32'768;

// Keeps what belongs to the process.
struct Process {
  std::mutex mutex;  // guards what follows
  std::set<XlaCode*> models;
  int64_t fewest_maps = 0;  // since code was last freed: those that are not XLA's
  Clock::duration until_count{};
};
Immortal<Process> immortal;
Process& process = immortal.value;

int64_t count_maps() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

int64_t map_limit() {
  int64_t limit = 2 * kMostMaps;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  return limit;
}

}  // namespace

XlaCode::XlaCode(const Session& session, Action free_code)
    : session_(session), free_code_(std::move(free_code)) {
  const std::lock_guard lock(process.mutex);
  if (process.models.empty()) process.fewest_maps = count_maps();
  process.models.insert(this);
}

XlaCode::~XlaCode() {
  const std::lock_guard lock(process.mutex);
  process.models.erase(this);
}

bool XlaCode::free_within(Clock::duration patience) {
  const Gate::Pass alone = gate_.enter_alone(patience);
  if (alone && is_due_.exchange(false)) {
    session_.perform(free_code_);
    trim_heap();
  }
  return alone != nullptr;
}

Gate::Pass XlaCode::enter(const RunTerms& terms) {
  if (is_due_) {
    if (!free_within(kPatience)) {
      throw Error(Code::kResourceExhausted,
                  "XLA has compiled so many shapes that their code must be freed, but a call has "
                  "been using it for over a minute. Try again when that call has ended, and pad "
                  "inputs to a few sizes.");
    }
    const std::lock_guard lock(process.mutex);
    process.fewest_maps = std::min(process.fewest_maps, count_maps());
  }
  return gate_.enter(terms.deadline, terms.stop);
}

XlaCode::Use::~Use() {
  pass_.reset();
  if (const auto time = Clock::now() - start_; time >= kQuickestCompile) free_all_if_due(time);
}

void XlaCode::free_all_if_due(Clock::duration run_time) {
  const std::lock_guard lock(process.mutex);
  if ((process.until_count -= run_time) > Clock::duration::zero()) return;
  const auto start = Clock::now();
  const int64_t maps = count_maps(), limit = map_limit();
  process.until_count = std::min<Clock::duration>(kRunTimePerCount * (Clock::now() - start),
                                                  (limit - maps) * kQuickestMap);
  process.fewest_maps = std::min(process.fewest_maps, maps);
  // XLA may have half of the maps that the rest of the process leaves.
  if (maps - process.fewest_maps < std::min((limit - process.fewest_maps) / 2, kMostMaps)) return;
  // A model that is busy frees its code before its next run.
  for (XlaCode* model : process.models) {
    model->is_due_ = true;
    try {
      model->free_within({});
    } catch (const std::exception&) {
      // Its session has been closed, and the code goes with that.
    }
  }
  process.fewest_maps = count_maps();
}

}  // namespace gateway
