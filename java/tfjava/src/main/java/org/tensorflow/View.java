package org.tensorflow;

import org.tensorflow.proto.DataType;
import org.tensorflow.types.family.TType;

/**
 * Answers for a typed tensor from the raw tensor under it, so that a view adds only its elements.
 */
interface View extends TType {
  @Override
  default Class<? extends TType> type() {
    return asRawTensor().type.face;
  }

  @Override
  default DataType dataType() {
    return asRawTensor().dataType();
  }

  @Override
  default long numBytes() {
    return asRawTensor().numBytes();
  }

  @Override
  default void close() {
    asRawTensor().close();
  }
}
