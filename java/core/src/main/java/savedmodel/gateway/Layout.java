package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.OptionalLong;

/**
 * Says what a route takes and gives in one version of a model. It is immutable, and comes from
 * {@code describe} in {@code native/jni/native_methods.cc}.
 */
final class Layout {
  /** The types of the outputs begin here, and those of the arguments follow. */
  private static final int TYPES = 3;

  final long version;
  final String key;
  final List<String> outputs;
  final OptionalLong number;

  /** These are the version, its number, whether it writes state, and then the types. */
  private final long[] words;

  Layout(Object[] described) {
    words = (long[]) described[0];
    version = words[0];
    number = words[1] < 0 ? OptionalLong.empty() : OptionalLong.of(words[1]);
    key = new String((byte[]) described[1], UTF_8);
    String[] names = new String[described.length - 2];
    for (int i = 0; i < names.length; i++) {
      names[i] = new String((byte[]) described[2 + i], UTF_8);
    }
    outputs = List.of(names);
  }

  boolean writesState() {
    return words[2] != 0;
  }

  /** Returns {@link DataType#OTHER} for an output that is not dense. */
  DataType outputType(int index) {
    return DataType.of(words[TYPES + index]);
  }

  DataType argumentType(int index) {
    return DataType.of(words[TYPES + outputs.size() + index]);
  }

  /** Makes the result of a call from the core's reply. */
  Result read(Object[] reply) {
    return new Result(outputs, Packet.read(reply, outputs.size()), this);
  }
}
