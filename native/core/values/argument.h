// A caller's input, as the bindings present it: unchecked, and borrowed for the call.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/tf/dtype.h"
#include "core/tf/tensor.h"

namespace gateway {

class Elements {
 public:
  virtual ~Elements() = default;

  // Copies a run of elements, on the caller's thread. A string is written as a std::string_view
  // that stays valid until the next read.
  virtual void read(size_t first, size_t count, void* out) const = 0;

  // Where the numbers lie, if they stay there until the call and its outputs are done with.
  virtual void* address() const { return nullptr; }
};

// The binding vouches that `elements` holds as many as `shape` says.
struct Array {
  DType dtype = DType::kUnknown;
  Shape shape;
  std::unique_ptr<Elements> elements;
};

// Arrays and nested lists are both sent as kRows: values, then the row splits of each level from
// the outermost. A dense array has no level.
enum class Form : int { kAbsent = 0, kRows = 1, kSparse = 2, kInvalid = 3 };

struct Argument {
  Form form = Form::kAbsent;
  std::vector<Array> parts;

  // kInvalid: the binding met something that is no tensor data. `parts` are the rows that lead to
  // it, the innermost having no elements, and `flaw_at` counts along those.
  std::string flaw;
  size_t flaw_at = 0;
};

}  // namespace gateway
