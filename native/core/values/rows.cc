#include "core/values/rows.h"

#include <algorithm>
#include <span>

#include "core/values/convert.h"

namespace gateway {
namespace {

using Splits = std::vector<int64_t>;

// Returns the first row whose length differs from that of row 0.
std::optional<size_t> first_uneven(const Splits& splits) {
  for (size_t row = 1; row + 1 < splits.size(); ++row) {
    if (splits[row + 1] - splits[row] != splits[1]) return row;
  }
  return std::nullopt;
}

// Returns the indices that lead through `levels` to the item `index` of the level below them.
Shape path_to(std::span<const Splits> levels, int64_t index) {
  Shape path;
  for (auto splits = levels.rbegin(); splits != levels.rend(); ++splits) {
    const auto row = std::ranges::upper_bound(*splits, index) - 1;
    path.insert(path.begin(), index - *row);
    index = row - splits->begin();
  }
  path.insert(path.begin(), index);
  return path;
}

void check_splits(const Splits& splits, int64_t items, size_t level) {
  const auto refuse = [&](const std::string& why) {
    throw Complaint{"has invalid row splits at level " + std::to_string(level) + ": " + why + "."};
  };
  if (splits.empty() || splits[0] != 0) refuse("they must start with 0");
  if (const auto drop = std::ranges::is_sorted_until(splits); drop != splits.end()) {
    refuse("they must not decrease, but " + std::to_string(*drop) + " follows " +
           std::to_string(drop[-1]));
  }
  if (splits.back() != items) {
    refuse("they must end with the number of items, " + std::to_string(items) + ", but end with " +
           std::to_string(splits.back()));
  }
}

}  // namespace

std::vector<int64_t> read_integers(const Array& array, const std::string& what) {
  const auto count = static_cast<size_t>(element_count(array.shape));
  std::vector<int64_t> values(count);
  if (count == 0) return values;
  if (array.dtype == DType::kInt64) {
    array.elements->read(0, count, values.data());
    return values;
  }
  try {
    if (info(array.dtype).family != Family::kInteger) throw Misfit{};
    const Tensor tensor = to_tensor(array, DType::kInt64, array.shape);
    std::copy_n(static_cast<const int64_t*>(tensor.data()), count, values.begin());
    return values;
  } catch (const Misfit&) {
    throw Complaint{"has invalid " + what + ": they must be integers that fit int64."};
  }
}

Rows Rows::read(const std::vector<Array>& parts) {
  Rows rows{{}, parts[0].shape};
  if (parts.size() == 1) return rows;
  if (rows.inner.empty()) throw Complaint{"has row splits over a scalar. Give a list of values."};
  rows.splits.resize(parts.size() - 1);
  int64_t items = rows.inner[0];
  for (size_t level = rows.splits.size(); level-- > 0;) {
    const Array& array = parts[level + 1];
    if (array.shape.size() != 1) throw Complaint{"has invalid row splits: they must be a vector."};
    rows.splits[level] = read_integers(array, "row splits");
    check_splits(rows.splits[level], items, level);
    items = array.shape[0] - 1;
  }
  return rows;
}

Shape Rows::shape() const {
  if (splits.empty()) return inner;
  Shape dims{std::ssize(splits[0]) - 1};
  for (const Splits& level : splits) {
    dims.push_back(level.size() == 1 || first_uneven(level) ? -1 : level[1]);
  }
  dims.insert(dims.end(), inner.begin() + 1, inner.end());
  return dims;
}

std::string Rows::position(size_t index) const {
  if (inner.empty()) return "";
  Shape final_partition(inner.size() - 1);
  auto item = static_cast<int64_t>(index);
  for (size_t axis = final_partition.size(); axis > 0; --axis) {
    final_partition[axis - 1] = item % inner[axis];
    item /= inner[axis];
  }
  Shape path = path_to(splits, item);
  path.insert(path.end(), final_partition.begin(), final_partition.end());
  return " at " + shape_text(path);
}

void Rows::regroup(size_t levels, const std::optional<Shape>& wanted) {
  while (splits.size() > levels) {
    const Splits& last = splits.back();
    if (const auto row = first_uneven(last)) {
      const auto outer = std::span(splits).first(splits.size() - 1);
      throw Complaint{"is jagged: row " + shape_text(path_to(outer, 0)) + " has length " +
                      std::to_string(last[1]) + ", but row " +
                      shape_text(path_to(outer, static_cast<int64_t>(*row))) + " has length " +
                      std::to_string(last[*row + 1] - last[*row]) +
                      ". Pad the rows to one length."};
    }
    const int64_t unseen = wanted ? std::max<int64_t>((*wanted)[splits.size()], 0) : 0;
    inner[0] = last.size() > 1 ? last[1] : unseen;
    inner.insert(inner.begin(), std::ssize(last) - 1);
    splits.pop_back();
  }
  while (splits.size() < levels) {
    Splits& level = splits.emplace_back(static_cast<size_t>(inner[0]) + 1);
    for (size_t row = 0; row < level.size(); ++row)
      level[row] = static_cast<int64_t>(row) * inner[1];
    inner.erase(inner.begin());
    inner[0] = level.back();
  }
}

}  // namespace gateway
