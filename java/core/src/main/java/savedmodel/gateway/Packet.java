package savedmodel.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.ModelRef;
import savedmodel.gateway.internal.jni.Threads;
import savedmodel.gateway.internal.values.Flaw;
import savedmodel.gateway.internal.values.Texts;

/**
 * Lays out the arguments of one call, or its results, to cross JNI as a header of longs and the
 * arrays. It belongs to the calling thread.
 *
 * <p>For each value the header has its form (for a result, its kind), its number of parts and, for
 * each part, the dtype, the rank and the dimensions. A part is one array, two for strings, or a
 * direct buffer, which a negated dtype marks. {@code native/jni/values.cc} is the other end, and
 * {@code native/core/values/argument.h} describes the forms.
 */
final class Packet {
  static final int ROWS = 1;
  static final int SPARSE = 2;
  static final int INVALID = 3;

  private long[] header;
  private Object[] data;
  private int words;
  private int arrays;

  /** If this is false, a buffer is given as a view of its type, which stands for an array. */
  private boolean sharesMemory;

  Packet(int arguments, boolean sharesMemory) {
    this(new long[6 * arguments], new Object[arguments]);
    this.sharesMemory = sharesMemory;
  }

  private Packet(long[] header, Object[] data) {
    this.header = header;
    this.data = data;
  }

  void begin(int form, int parts) {
    word(form);
    word(parts);
  }

  /** Adds a part. With no elements, for {@link DataType#OTHER}, it is only a shape. */
  void part(DataType type, long[] shape, @Nullable Object elements) {
    word(sharesMemory && elements instanceof ByteBuffer ? -type.number : type.number);
    word(shape.length);
    for (long size : shape) {
      word(size);
    }
    if (elements instanceof Texts texts) {
      array(texts.bytes);
      array(texts.offsets);
    } else if (!sharesMemory && elements instanceof ByteBuffer buffer) {
      array(DirectBuffers.typed(type, buffer));
    } else if (elements != null) {
      array(elements);
    }
  }

  /** Ends an {@link #INVALID} argument. */
  void flaw(Flaw flaw) {
    word(flaw.index);
    array(flaw.what.getBytes(UTF_8));
  }

  private void word(long value) {
    if (words == header.length) {
      header = Arrays.copyOf(header, 2 * words + 8);
    }
    header[words++] = value;
  }

  private void array(Object array) {
    if (arrays == data.length) {
      data = Arrays.copyOf(data, 2 * arrays + 2);
    }
    data[arrays++] = array;
  }

  /** Packs values and reads one back, so that the first call has no classes left to load. */
  static void rehearse() {
    Threads.isVirtual();
    StatusCode.values(); // a class that is initialised on a full heap stays broken
    Packet packet = new Packet(3, true);
    for (Object value : List.of(List.of(List.of("")), new float[1][1], Tensor.of(new long[1]))) {
      Flattener.write(packet, value, DataType.FLOAT32);
    }
    Tensor[] ragged = {new Packet(packet.header, packet.data).readValue()};
    new Result(List.of(""), ragged, null).get(0).toList();
  }

  /** Crosses into the core, and returns what {@link ModelRef#call} does. */
  Object send(
      ModelRef ref,
      int selector,
      @Nullable Layout known,
      Object @Nullable [] into,
      long timeoutMillis,
      byte @Nullable [] options,
      int manner,
      Object @Nullable [] trace) {
    long version = known == null ? 0 : known.version;
    return ref.call(
        selector, version, header, words, data, into, timeoutMillis, options, manner, trace);
  }

  /** Reads that many results. */
  static Tensor[] read(Object[] reply, int count) {
    Packet results = new Packet((long[]) reply[0], reply);
    results.arrays = 1;
    Tensor[] tensors = new Tensor[count];
    for (int i = 0; i < tensors.length; i++) {
      tensors[i] = results.readValue();
    }
    return tensors;
  }

  private Tensor readValue() {
    TensorSpec.Kind kind = TensorSpec.Kind.of(header[words++]);
    int parts = (int) header[words++];
    Tensor first = readPart();
    return switch (kind) {
      case DENSE -> first;
      case SPARSE -> new SparseTensor(first, readPart(), readPart().toLongArray());
      case RAGGED -> {
        Tensor[] splits = new Tensor[parts - 1];
        Arrays.setAll(splits, level -> readPart());
        yield new RaggedTensor(first, List.of(splits));
      }
    };
  }

  private Tensor readPart() {
    DataType type = DataType.of(header[words++]);
    int rank = (int) header[words++];
    long[] shape = Arrays.copyOfRange(header, words, words + rank);
    words += rank;
    Object elements = data[arrays++];
    if (type == DataType.STRING) {
      elements = new Texts((byte[]) elements, (int[]) data[arrays++]);
    }
    return new Tensor(type, shape, elements);
  }
}
