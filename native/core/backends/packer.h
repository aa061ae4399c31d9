// Feeds a partition that skips padding. gateway/_backends/skipping/packing.py writes its graph.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "core/backends/backend.h"
#include "core/backends/bins.h"

namespace gateway {

using Tensors = std::vector<Tensor>;

// Reads the masks of a call, whose inputs must fit the plan. Any number of threads may use it.
//
// Python has shown that padding cannot reach an output if each position is real or is padding, and
// one is real. Of any other row, such as one with a fraction in its mask, nothing is skipped.
class Packer {
 public:
  explicit Packer(Packing plan) : plan_(std::move(plan)) {}

  // Says whether each input of tokens has as many as the masks, and each row has a real position.
  // Otherwise the mask's offset swamps all of a row's scores, and its answer depends on rounding.
  // The other methods require this.
  bool accepts(std::span<const Tensor> inputs) const;

  // Returns views of the inputs, and after them the inputs that describe the bins.
  Tensors with_bins(std::span<const Tensor> inputs) const;

  // Says whether more padding would leave the call's outputs as they are.
  bool may_pad(std::span<const Tensor> inputs) const;

  // Pads calls for which `may_pad` holds to one length, and joins their rows. Returns nothing if
  // they differ in an input that all rows share.
  std::optional<Tensors> joined(std::span<const Tensors* const> calls) const;

  int64_t rows_of(std::span<const Tensor> inputs) const { return first_mask(inputs).dim(0); }

  // Counts the positions that calls have had, and the places in their bins.
  int64_t positions() const { return positions_; }
  int64_t places() const { return places_; }

 private:
  const PackedInput& first_masks_plan() const;
  const Tensor& first_mask(std::span<const Tensor> inputs) const;
  int64_t length_of(std::span<const Tensor> inputs) const;
  Kept real_positions(std::span<const Tensor> inputs) const;

  const Packing plan_;
  mutable std::atomic<int64_t> positions_{0};
  mutable std::atomic<int64_t> places_{0};
};

}  // namespace gateway
