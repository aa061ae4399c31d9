// Lays rows of different lengths side by side in bins of one width, so that little is padding.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/tf/tensor.h"

namespace gateway {

// Lists, for each row, the positions that must be computed. No row is without one.
using Kept = std::vector<std::vector<int32_t>>;

// Holds one call's tokens in bins. A token is a position of a row. A place that is left over holds
// a copy of some token, which no other place sees.
class Bins {
 public:
  // `pair_cost` is the time for each pair of places in a bin, as a share of that for each place.
  // With `rounds`, even a single bin has one of a few widths.
  Bins(const Kept& kept, int64_t length, double pair_cost, bool rounds = false);

  int64_t count() const { return count_; }
  int64_t width() const { return width_; }

  // Makes one of these inputs of a packed partition:
  //   "tokens"     int32 [bins, width]           row * length + position, of the token in a place
  //   "positions"  int32 [bins, width]           its position alone
  //   "places"     int32 [rows, length]          bin * width + place, of a token or else of its
  //                                              row's first
  //   "apart"      float32 [bins, width, width]  0 if two places hold the same row, and else -inf
  Tensor input(std::string_view name) const;

 private:
  Tensor tokens(int64_t row_stride) const;
  Tensor places() const;
  Tensor apart() const;

  const Kept& kept_;
  const int64_t length_;
  int64_t count_ = 0;
  int64_t width_ = 0;
  std::vector<int64_t> starts_;  // each row's first place, as bin * width + place
};

}  // namespace gateway
