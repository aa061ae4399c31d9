#include "core/backends/packer.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>

#include "core/values/slices.h"

namespace gateway {
namespace {

// Attention's small products and its softmax take this much longer than a layer's multiplications.
constexpr double kAttentionSlowdown = 2.5;

float number_at(const Tensor& mask, int64_t at) {
  return mask.dtype() == DType::kBool ? static_cast<const bool*>(mask.data())[at]
                                      : static_cast<const float*>(mask.data())[at];
}

// Says whether `small` equals the corner of `large` that has its shape.
bool is_corner(const char* small, std::span<const int64_t> own, const char* large,
               std::span<const int64_t> other, int64_t bytes) {
  if (std::ranges::equal(own, other)) {
    return std::memcmp(small, large, static_cast<size_t>(element_count(own) * bytes)) == 0;
  }
  const auto inner = own.subspan(1), wider = other.subspan(1);
  for (int64_t i = 0; i < own[0]; ++i) {
    if (!is_corner(small + i * element_count(inner) * bytes, inner,
                   large + i * element_count(wider) * bytes, wider, bytes)) {
      return false;
    }
  }
  return true;
}

bool is_corner(const Tensor& small, const Tensor& large) {
  return is_corner(static_cast<const char*>(small.data()), small.shape(),
                   static_cast<const char*>(large.data()), large.shape(),
                   static_cast<int64_t>(info(small.dtype()).size));
}

// Views a tensor with `axes` in the place of its first `count` axes.
Tensor reshaped(const Tensor& tensor, int count, Shape axes) {
  const Shape shape = tensor.shape();
  axes.insert(axes.end(), shape.begin() + count, shape.end());
  return tensor.view(axes);
}

}  // namespace

const PackedInput& Packer::first_masks_plan() const {
  return *std::ranges::find_if(plan_.inputs, [](auto& input) { return input.padding.has_value(); });
}

const Tensor& Packer::first_mask(std::span<const Tensor> inputs) const {
  return inputs[static_cast<size_t>(&first_masks_plan() - plan_.inputs.data())];
}

int64_t Packer::length_of(std::span<const Tensor> inputs) const {
  return static_cast<int64_t>(first_mask(inputs).count()) / rows_of(inputs);
}

bool Packer::accepts(std::span<const Tensor> inputs) const {
  const Tensor& mask = first_mask(inputs);
  const auto tokens = static_cast<int64_t>(mask.count());
  const float real = 1 - *first_masks_plan().padding;
  for (int64_t start = 0, length = length_of(inputs); start < tokens; start += length) {
    const auto is_real = [&](int64_t at) { return number_at(mask, at) == real; };
    if (std::ranges::none_of(std::views::iota(start, start + length), is_real)) return false;
  }
  return std::ranges::equal(inputs, plan_.inputs, [&](const Tensor& input, const auto& planned) {
    return planned.first_axis != "tokens" || input.dim(0) == tokens;
  });
}

// Leaves the list of a row empty if its padding may matter.
Kept Packer::real_positions(std::span<const Tensor> inputs) const {
  Kept kept(static_cast<size_t>(rows_of(inputs)));
  std::vector<std::pair<const Tensor*, float>> masks;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& [first_axis, limit, padding] = plan_.inputs[i];
    if (padding) {
      masks.emplace_back(&inputs[i], *padding);
    } else if (inputs[i].dtype() == DType::kFloat32 && !is_within(floats_of(inputs[i]), limit)) {
      return kept;
    }
  }
  const int64_t length = length_of(inputs);
  int64_t start = 0;
  for (auto& row : kept) {
    for (int32_t position = 0; position < length; ++position) {
      const auto all_say = [&](bool is_real) {
        return std::ranges::all_of(masks, [&](const auto& mask) {
          return number_at(*mask.first, start + position) ==
                 (is_real ? 1 - mask.second : mask.second);
        });
      };
      if (all_say(true)) {
        row.push_back(position);
      } else if (!all_say(false) || (position == 0 && plan_.reads_first)) {
        row.clear();
        break;
      }
    }
    start += length;
  }
  return kept;
}

Tensors Packer::with_bins(std::span<const Tensor> inputs) const {
  const int64_t length = length_of(inputs);
  Kept kept = real_positions(inputs);
  for (auto& row : kept) {
    if (!row.empty()) continue;
    row.resize(static_cast<size_t>(length));
    std::iota(row.begin(), row.end(), 0);
  }
  const double pair_cost = kAttentionSlowdown * static_cast<double>(plan_.pair_work) /
                           static_cast<double>(std::max<int64_t>(plan_.token_work, 1));
  const Bins bins(kept, length, pair_cost, plan_.rounds);
  positions_ += std::ssize(kept) * length;
  places_ += bins.count() * bins.width();
  Tensors all;
  for (const Tensor& input : inputs) all.push_back(input.view());
  for (const std::string& name : plan_.indices) all.push_back(bins.input(name));
  return all;
}

// Joining pads with zeros.
bool Packer::may_pad(std::span<const Tensor> inputs) const {
  return std::ranges::none_of(plan_.inputs, [](const auto& each) { return each.padding == 1; }) &&
         std::ranges::none_of(real_positions(inputs), &Kept::value_type::empty);
}

std::optional<Tensors> Packer::joined(std::span<const Tensors* const> calls) const {
  const Tensors& longest =
      **std::ranges::max_element(calls, {}, [&](const Tensors* call) { return length_of(*call); });
  Tensors all;
  for (size_t i = 0; i < longest.size(); ++i) {
    const std::string& first_axis = plan_.inputs[i].first_axis;
    if (first_axis == "shared") {
      const auto agrees = [&](const Tensors* call) { return is_corner((*call)[i], longest[i]); };
      if (!std::ranges::all_of(calls, agrees)) return std::nullopt;
      all.push_back(longest[i].view());
      continue;
    }
    Tensors rows;
    for (const Tensors* call : calls) {
      rows.push_back(first_axis == "rows"
                         ? (*call)[i].view()
                         : reshaped((*call)[i], 1, {rows_of(*call), length_of(*call)}));
    }
    std::vector<Slice> slices;
    for (const Tensor& own : rows) slices.push_back({{Kind::kDense, {&own, 1}}, 0, own.dim(0)});
    Tensor whole = std::move(join(slices)[0]);
    all.push_back(first_axis == "rows" ? std::move(whole)
                                       : reshaped(whole, 2, {whole.dim(0) * whole.dim(1)}).copy());
  }
  return all;
}

}  // namespace gateway
