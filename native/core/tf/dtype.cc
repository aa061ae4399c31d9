#include "core/tf/dtype.h"

#include "core/tf/api.h"

namespace gateway {

DTypeInfo info(DType dtype) {
  using enum DType;
  using F = Family;
  // clang-format off
  switch (dtype) {
    case kFloat16:    return {"float16",    2,  F::kFloat,   dtype};
    case kBfloat16:   return {"bfloat16",   2,  F::kFloat,   dtype};
    case kFloat32:    return {"float32",    4,  F::kFloat,   dtype};
    case kFloat64:    return {"float64",    8,  F::kFloat,   dtype};
    case kInt8:       return {"int8",       1,  F::kInteger, dtype};
    case kInt16:      return {"int16",      2,  F::kInteger, dtype};
    case kInt32:      return {"int32",      4,  F::kInteger, dtype};
    case kInt64:      return {"int64",      8,  F::kInteger, dtype};
    case kUint8:      return {"uint8",      1,  F::kInteger, dtype};
    case kUint16:     return {"uint16",     2,  F::kInteger, dtype};
    case kUint32:     return {"uint32",     4,  F::kInteger, dtype};
    case kUint64:     return {"uint64",     8,  F::kInteger, dtype};
    case kQint8:      return {"qint8",      1,  F::kInteger, kInt8};
    case kQint16:     return {"qint16",     2,  F::kInteger, kInt16};
    case kQint32:     return {"qint32",     4,  F::kInteger, kInt32};
    case kQuint8:     return {"quint8",     1,  F::kInteger, kUint8};
    case kQuint16:    return {"quint16",    2,  F::kInteger, kUint16};
    case kComplex64:  return {"complex64",  8,  F::kComplex, dtype};
    case kComplex128: return {"complex128", 16, F::kComplex, dtype};
    case kBool:       return {"bool",       1,  F::kBool,    dtype};
    case kString:     return {"string", sizeof(TF_TString), F::kText, dtype};
    case kResource:   return {"resource",   0,  F::kOpaque,  dtype};
    case kVariant:    return {"variant",    0,  F::kOpaque,  dtype};
    default:          return {"sub-byte or 8-bit float", 0, F::kOpaque, dtype};
  }
  // clang-format on
}

}  // namespace gateway
