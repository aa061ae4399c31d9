// An argument is a caller's input as a binding presents it: unchecked, and borrowed for the call.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/tf/dtype.h"
#include "core/tf/tensor.h"

namespace gateway {

// Gives access to an array that lies in the caller's language. Each binding implements it.
class Elements {
 public:
  virtual ~Elements() = default;

  // Copies a run of elements, on the caller's thread. A string is written as a std::string_view
  // that stays valid until the next read.
  virtual void read(size_t first, size_t count, void* out) const = 0;

  // Returns where the numbers lie, if they stay there until the call and its outputs are done with.
  virtual void* address() const { return nullptr; }
};

// This is one flat array of an argument. The binding vouches that `elements` holds as many as
// `shape` says.
struct Array {
  DType dtype = DType::kUnknown;
  Shape shape;
  std::unique_ptr<Elements> elements;
};

// Arrays and nested lists are both sent as kRows: values, then the row splits of each level from
// the outermost. A dense array has no level.
enum class Form : int { kAbsent = 0, kRows = 1, kSparse = 2, kInvalid = 3 };

// Holds the value given for one input. kSparse has indices, values and the dense shape.
struct Argument {
  Form form = Form::kAbsent;
  std::vector<Array> parts;

  // With kInvalid, the binding met something that is no tensor data. `parts` are the rows that lead
  // to it, the innermost having no elements, and `flaw_at` counts along those.
  std::string flaw;
  size_t flaw_at = 0;
};

// Returns copies that refer to no memory of the caller's, and adds their size to `bytes`.
std::vector<Argument> copy_of(std::span<const Argument> arguments, size_t& bytes);

}  // namespace gateway
