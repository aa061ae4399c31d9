#include "core/backends/bins.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

namespace gateway {
namespace {

constexpr int64_t kWidthsTried = 12;
constexpr int64_t kStep = 4;  // a backend compiles kernels for each width that it meets

// Describes one way to fill the bins.
struct Filling {
  int64_t count = 0;
  int64_t width = 0;
  std::vector<int64_t> starts;
};

// Puts each row, the longest first, into the fullest bin that has room for it.
Filling best_fit(const Kept& kept, std::span<const size_t> longest_first, int64_t width) {
  Filling filling{0, width, std::vector<int64_t>(kept.size())};
  std::multimap<int64_t, int64_t> bins_by_room;
  for (const size_t row : longest_first) {
    auto found = bins_by_room.lower_bound(std::ssize(kept[row]));
    if (found == bins_by_room.end()) found = bins_by_room.emplace(width, filling.count++);
    auto bin = bins_by_room.extract(found);
    filling.starts[row] = bin.mapped() * width + width - bin.key();
    bin.key() -= std::ssize(kept[row]);
    bins_by_room.insert(std::move(bin));
  }
  return filling;
}

int64_t rounded_up(int64_t width, int64_t step = kStep) { return (width + step - 1) / step * step; }

// Long rows are rare, and the kernels for each of their widths would take megabytes.
int64_t coarse(int64_t width) {
  return rounded_up(width, width <= 32 ? kStep : width <= 64 ? 2 * kStep : 4 * kStep);
}

Filling cheapest(const Kept& kept, double pair_cost, bool rounds) {
  std::vector<size_t> order(kept.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t row) { return kept[row].size(); });
  const int64_t longest = std::ssize(kept[order[0]]);
  int64_t total = 0;
  for (const auto& row : kept) total += std::ssize(row);
  if (pair_cost == 0 || kept.size() == 1) {
    return best_fit(kept, order, rounds ? coarse(total) : total);
  }

  const auto cost = [&](const Filling& each) {
    const auto width = static_cast<double>(each.width);
    return static_cast<double>(each.count) * width * (1 + pair_cost * width);
  };
  const int64_t step = kStep * (1 + longest / (kStep * kWidthsTried));
  std::vector<Filling> tried;
  if (total == longest * std::ssize(kept)) return best_fit(kept, order, longest);
  for (int64_t width = rounded_up(longest); std::ssize(tried) < kWidthsTried; width += step) {
    tried.push_back(best_fit(kept, order, std::min(width, total)));
  }
  return std::move(*std::ranges::min_element(tried, {}, cost));
}

template <class Number>
std::span<Number> numbers_of(const Tensor& tensor) {
  return {static_cast<Number*>(tensor.data()), tensor.count()};
}

}  // namespace

Bins::Bins(const Kept& kept, int64_t length, double pair_cost, bool rounds)
    : kept_(kept), length_(length) {
  Filling filling = cheapest(kept, pair_cost, rounds);
  count_ = filling.count;
  width_ = filling.width;
  starts_ = std::move(filling.starts);
  // The graph numbers the pairs of positions too.
  const int64_t most = std::ssize(kept) * length * (pair_cost > 0 ? length : 1);
  if (std::max(most, count_ * width_) > std::numeric_limits<int32_t>::max()) {
    throw Error(Code::kResourceExhausted, "There are too many tokens to number.");
  }
}

Tensor Bins::tokens(int64_t row_stride) const {
  Tensor made = Tensor::allocate(DType::kInt32, Shape{count_, width_});
  const auto numbers = numbers_of<int32_t>(made);
  std::ranges::fill(numbers, kept_[0][0]);
  for (size_t row = 0; row < kept_.size(); ++row) {
    const auto first = static_cast<int32_t>(static_cast<int64_t>(row) * row_stride);
    std::ranges::transform(kept_[row], numbers.begin() + starts_[row],
                           [&](int32_t position) { return first + position; });
  }
  return made;
}

Tensor Bins::places() const {
  Tensor made = Tensor::allocate(DType::kInt32, Shape{std::ssize(kept_), length_});
  auto* own = static_cast<int32_t*>(made.data());
  for (size_t row = 0; row < kept_.size(); ++row, own += length_) {
    auto place = static_cast<int32_t>(starts_[row]);
    std::fill_n(own, length_, place);
    for (const int32_t position : kept_[row]) own[position] = place++;
  }
  return made;
}

Tensor Bins::apart() const {
  Tensor made = Tensor::allocate(DType::kFloat32, Shape{count_, width_, width_});
  std::ranges::fill(numbers_of<float>(made), -std::numeric_limits<float>::infinity());
  const auto join = [&](int64_t start, int64_t count) {
    for (int64_t place = start; place < start + count; ++place) {
      std::fill_n(static_cast<float*>(made.data()) + place * width_ + start % width_, count, 0.0F);
    }
  };
  for (int64_t place = 0; place < count_ * width_; ++place) join(place, 1);
  for (size_t row = 0; row < kept_.size(); ++row) join(starts_[row], std::ssize(kept_[row]));
  return made;
}

Tensor Bins::input(std::string_view name) const {
  if (name == "tokens" || name == "positions") return tokens(name == "tokens" ? length_ : 0);
  return name == "places" ? places() : apart();
}

}  // namespace gateway
