// Reads, checks and reshapes the rows of an array, a nested list or a ragged tensor.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/values/argument.h"

namespace gateway {

// This is thrown to say what is wrong with an input, as the rest of a sentence that begins with its
// name.
struct Complaint {
  std::string text;
};

// Describes how flat values are divided into rows, at any number of levels.
struct Rows {
  std::vector<std::vector<int64_t>> splits;  // from the outermost
  Shape inner;                               // of the flat values

  // Reads and checks the parts of a kRows argument. Throws Complaint.
  static Rows read(const std::vector<Array>& parts);

  size_t rank() const { return splits.size() + inner.size(); }

  // Returns each dimension, with -1 where rows differ in length or there is no row to tell by.
  Shape shape() const;

  // Returns " at [1, 0]" for the flat value `index`, or nothing for a scalar.
  std::string position(size_t index) const;

  // Folds inner levels into dense dimensions, or the reverse, to leave `levels`, which is less than
  // the rank. `wanted` gives the sizes that no row tells. Throws Complaint for jagged rows.
  void regroup(size_t levels, const std::optional<Shape>& wanted);
};

// Returns the integers of a row splits, indices or dense shape array. Throws Complaint.
std::vector<int64_t> read_integers(const Array& array, const std::string& what);

}  // namespace gateway
