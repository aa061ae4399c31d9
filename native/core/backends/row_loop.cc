#include "core/backends/row_loop.h"

#include <algorithm>
#include <future>

#include "core/backends/loop_backend.h"
#include "core/backends/running.h"
#include "core/tf/float_mode.h"
#include "core/util/threads.h"

namespace gateway {
namespace {

// A thread is started only for so many multiplications, which take ten times as long as its start.
constexpr size_t kWorkOfAThread = 8 << 20;

}  // namespace

// Takes some of a call's rows through all the steps, a block at a time.
class RowLoop::Share {
 public:
  Share(const RowLoop& loop, const Call& call, size_t most_rows)
      : flow_(loop.flow_), call_(call), step_(loop.step_, most_rows) {
    if (loop.ahead_) ahead_.emplace(*loop.ahead_, kBlock * most_rows);
  }

  void run(size_t first, size_t rows) {
    first_ = first;
    rows_ = rows;
    for (size_t i = flow_.items(); i < flow_.step_inputs.size(); ++i) {
      for (size_t row = 0; row < rows; ++row) {
        step_.load(row, i, call_.inputs[flow_.step_inputs[i]].data(), first + row);
      }
    }
    for (size_t step = 0; step < call_.steps; ++step) {
      if (ahead_ && step % kBlock == 0) run_ahead(step);
      for (size_t row = 0; row < rows; ++row) load(step, row);
      step_.run(rows);
      for (size_t row = 0; row < rows; ++row) keep(step, row);
    }
  }

 private:
  size_t place_of(size_t step, size_t row) const { return step * call_.rows + first_ + row; }

  // Computes the products of the next few steps together, so that even one row fills a block.
  void run_ahead(size_t step) {
    const size_t count = std::min(kBlock, call_.steps - step) * rows_;
    for (size_t i = 0; i < flow_.ahead_inputs.size(); ++i) {
      const void* numbers = call_.inputs[flow_.ahead_inputs[i]].data();
      for (size_t at = 0; at < count; ++at) {
        ahead_->load(at, i, numbers, place_of(step + at / rows_, at % rows_));
      }
    }
    ahead_->run(count);
  }

  void load(size_t step, size_t row) {
    for (size_t i = 0; i < flow_.items(); ++i) {
      if (const size_t place = flow_.step_inputs[i]; place < call_.inputs.size()) {
        step_.load(row, i, call_.inputs[place].data(), place_of(step, row));
      } else {
        const Row product =
            ahead_->output(step % kBlock * rows_ + row, place - call_.inputs.size());
        step_.load(row, i, product.data(), 0);
      }
    }
  }

  void keep(size_t step, size_t row) {
    for (size_t i = 0; i < flow_.outputs.size(); ++i) {
      const auto& output = flow_.outputs[i];
      if (!output.has_all_steps && step + 1 < call_.steps) continue;
      store(step_.output(row, output.of_step), call_.results[i],
            place_of(output.has_all_steps * step, row));
    }
    for (size_t i = 0; i < flow_.updates.size(); ++i) {
      if (const auto update = flow_.updates[i]) {
        step_.load(row, flow_.items() + i, step_.output(row, *update).data(), 0);
      }
    }
  }

  const LoopFlow& flow_;
  const Call& call_;
  RowBackend::Workspace step_;
  std::optional<RowBackend::Workspace> ahead_;
  size_t first_ = 0, rows_ = 0;
};

RowLoop::RowLoop(const LoopPlan& plan)
    : flow_(plan.flow),
      threads_(static_cast<size_t>(plan.threads)),
      ahead_(plan.ahead ? std::make_unique<RowBackend>(*plan.ahead) : nullptr),
      step_(plan.step) {}

std::vector<Tensor> RowLoop::infer(std::span<const Tensor> inputs) const {
  const Running running;
  const size_t steps = count_steps(flow_, inputs);
  const int64_t rows = inputs[flow_.step_inputs.back()].dim(0);
  Call call{inputs, steps, static_cast<size_t>(rows), {}};
  for (const auto& output : flow_.outputs) {
    call.results.push_back(room_for(output, steps, step_.output_shape(output.of_step, rows)));
  }
  const size_t work = steps * call.rows * (step_.work() + (ahead_ ? ahead_->work() : 0));
  const auto free = static_cast<size_t>(static_cast<double>(threads_) / (1 + running.others()));
  const size_t shares = std::max<size_t>(1, std::min({free, call.rows, work / kWorkOfAThread}));
  const auto run_share = [&](size_t number) {
    const TensorFlowFloatMode mode;
    const size_t begin = call.rows * number / shares, end = call.rows * (number + 1) / shares;
    Share share(*this, call, std::min(end - begin, kBlock));
    for (size_t row = begin; row < end; row += kBlock) share.run(row, std::min(end - row, kBlock));
  };
  // The other threads use this frame, so all must have ended before anything is thrown.
  std::vector<std::future<void>> ends(shares);
  for (size_t number = shares; number-- > 0;) {
    const auto own = [&run_share, number] { run_share(number); };
    if (number > 0) ends[number] = start_task("gateway-rows", own);
    if (!ends[number].valid()) ends[number] = std::async(std::launch::deferred, own);
  }
  for (const auto& end : ends) end.wait();
  for (auto& end : ends) end.get();
  return std::move(call.results);
}

}  // namespace gateway
