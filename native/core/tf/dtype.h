// Lists the element types, numbered as in TensorFlow's DataType. gateway/_tf/dtypes.py and
// DataType.java list them for the other two languages.
#pragma once

#include <cstddef>
#include <string>

namespace gateway {

enum class DType : int {
  kUnknown = 0,  // plain data with no element to tell by
  kFloat32 = 1,
  kFloat64 = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kString = 7,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kQint8 = 11,
  kQuint8 = 12,
  kQint32 = 13,
  kBfloat16 = 14,
  kQint16 = 15,
  kQuint16 = 16,
  kUint16 = 17,
  kComplex128 = 18,
  kFloat16 = 19,
  kResource = 20,
  kVariant = 21,
  kUint32 = 22,
  kUint64 = 23,
};

enum class Family { kOpaque, kBool, kInteger, kFloat, kComplex, kText };

// Describes one element type.
struct DTypeInfo {
  const char* name;
  size_t size;  // of one element in a tensor's buffer
  Family family;
  DType storage;  // a quantized type is read and written as the integer that holds it
};

DTypeInfo info(DType dtype);

}  // namespace gateway
