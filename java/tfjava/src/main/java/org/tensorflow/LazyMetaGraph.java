package org.tensorflow;

import com.google.protobuf.InvalidProtocolBufferException;
import org.jspecify.annotations.Nullable;
import org.tensorflow.exceptions.TensorFlowException;
import org.tensorflow.proto.MetaGraphDef;

/**
 * Keeps a model's meta graph as bytes until it is first needed, so that a program which runs by
 * graph names never pays for parsing it. Any thread may call it.
 */
final class LazyMetaGraph {
  private byte @Nullable [] unparsed;
  private @Nullable MetaGraphDef parsed;

  LazyMetaGraph(byte[] serialized) {
    unparsed = serialized;
  }

  synchronized MetaGraphDef get() {
    if (parsed == null) {
      Protobuf.check();
      try {
        parsed = MetaGraphDef.parseFrom(unparsed);
        unparsed = null;
      } catch (InvalidProtocolBufferException e) {
        throw new TensorFlowException("The model's MetaGraphDef cannot be parsed.", e);
      }
    }
    return parsed;
  }
}
