import static java.nio.charset.StandardCharsets.UTF_16LE;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import org.tensorflow.RawTensor;
import org.tensorflow.Tensor;
import org.tensorflow.ndarray.FloatNdArray;
import org.tensorflow.ndarray.NdArrays;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.ndarray.StdArrays;
import org.tensorflow.ndarray.buffer.ByteDataBuffer;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.ndarray.index.Indices;
import org.tensorflow.types.TBfloat16;
import org.tensorflow.types.TBool;
import org.tensorflow.types.TFloat16;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TFloat64;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.TString;
import org.tensorflow.types.TUint16;
import org.tensorflow.types.TUint8;
import org.tensorflow.types.family.TFloating;
import org.tensorflow.types.family.TIntegral;
import org.tensorflow.types.family.TNumber;

/** Making and reading tensors, with no model. */
final class TensorCases {
  private static final Shape TWO = Shape.of(2);

  private TensorCases() {}

  static void run() {
    factories();
    arrays();
    strings();
    rawBytes();
    buffers();
    mistakes();
  }

  /** One vector of each type, with its extreme values. */
  static List<Tensor> vectors() {
    return List.of(
        TFloat32.vectorOf(1.5f, Float.NaN, -0f, Float.MIN_VALUE),
        TFloat64.vectorOf(0.1, Double.NEGATIVE_INFINITY),
        TFloat16.vectorOf(0.1f, 65504f),
        TBfloat16.vectorOf(0.1f, -3e38f),
        TInt32.vectorOf(Integer.MIN_VALUE, 7),
        TInt64.vectorOf(Long.MAX_VALUE, -1),
        TUint8.vectorOf((byte) 200, (byte) 1),
        TUint16.vectorOf((short) 60000, (short) 1),
        TBool.vectorOf(true, false, true),
        TString.vectorOf(
            "", "h\u00e9 \ud83d\ude00", "longer than the twenty-four bytes of a cell"));
  }

  static TString noStrings() {
    return TString.tensorOf(NdArrays.ofObjects(String.class, Shape.of(0)));
  }

  private static TFloat32 matrix() {
    return TFloat32.tensorOf(StdArrays.ndCopyOf(new float[][] {{1, 2, 3}, {4, 5, 6}}));
  }

  private static void factories() {
    Parity.gives("vectorOf", TensorCases::vectors);
    Parity.gives(
        "scalarOf",
        () ->
            List.of(
                TFloat32.scalarOf(1.5f),
                TFloat64.scalarOf(2.5),
                TFloat16.scalarOf(0.3f),
                TBfloat16.scalarOf(0.3f),
                TInt32.scalarOf(3),
                TInt64.scalarOf(4),
                TUint8.scalarOf((byte) 5),
                TUint16.scalarOf((short) 6),
                TBool.scalarOf(true),
                TString.scalarOf("s")));
    Parity.gives(
        "tensorOf an array",
        () ->
            List.of(
                matrix(),
                TFloat64.tensorOf(NdArrays.vectorOf(1.0)),
                TFloat16.tensorOf(NdArrays.vectorOf(2f)),
                TBfloat16.tensorOf(NdArrays.vectorOf(3f)),
                TInt32.tensorOf(NdArrays.vectorOf(4)),
                TInt64.tensorOf(NdArrays.vectorOf(5L)),
                TUint8.tensorOf(NdArrays.vectorOf((byte) 6)),
                TUint16.tensorOf(NdArrays.vectorOf((short) 7)),
                TBool.tensorOf(NdArrays.vectorOf(false, true)),
                TString.tensorOf(NdArrays.vectorOfObjects("a"))));
    Parity.gives(
        "tensorOf a buffer",
        () ->
            List.of(
                TFloat32.tensorOf(TWO, DataBuffers.of(1f, 2f)),
                TFloat64.tensorOf(TWO, DataBuffers.of(1.0, 2.0)),
                TFloat16.tensorOf(TWO, DataBuffers.of(1f, 2f)),
                TBfloat16.tensorOf(TWO, DataBuffers.of(1f, 2f)),
                TInt32.tensorOf(TWO, DataBuffers.of(1, 2)),
                TInt64.tensorOf(TWO, DataBuffers.of(1L, 2L)),
                TUint8.tensorOf(TWO, DataBuffers.of(new byte[] {1, 2})),
                TUint16.tensorOf(TWO, DataBuffers.of(new short[] {1, 2})),
                TBool.tensorOf(TWO, DataBuffers.of(true, false)),
                TString.tensorOf(TWO, DataBuffers.ofObjects("a", "b"))));
    Parity.gives(
        "tensorOf an initializer",
        () ->
            List.of(
                TFloat32.tensorOf(Shape.scalar(), t -> t.setFloat(1)),
                TFloat64.tensorOf(Shape.scalar(), t -> t.setDouble(2)),
                TFloat16.tensorOf(Shape.scalar(), t -> t.setFloat(3)),
                TBfloat16.tensorOf(Shape.scalar(), t -> t.setFloat(4)),
                TInt32.tensorOf(Shape.scalar(), t -> t.setInt(5)),
                TInt64.tensorOf(Shape.scalar(), t -> t.setLong(6)),
                TUint8.tensorOf(Shape.scalar(), t -> t.setByte((byte) 7)),
                TUint16.tensorOf(Shape.scalar(), t -> t.setShort((short) 8)),
                TBool.tensorOf(Shape.scalar(), t -> t.setBoolean(true))));
    Parity.gives("tensorOf a shape", () -> TInt64.tensorOf(TWO).setLong(1, 0).setLong(2, 1));
    Parity.gives("Tensor.of", () -> Tensor.of(TInt32.class, TWO, t -> t.setInt(1, 0).setInt(2, 1)));
    Parity.gives(
        "Tensor.of a size",
        () -> Tensor.of(TInt32.class, TWO, 8, t -> t.setInt(1, 0).setInt(2, 1)));
    Parity.gives(
        "empty", () -> List.of(TFloat32.vectorOf(), TInt32.tensorOf(Shape.of(0, 3)), noStrings()));
    Parity.gives("an empty middle", () -> TInt32.tensorOf(StdArrays.ndCopyOf(new int[2][0][4])));
    Parity.gives(
        "boxed values",
        () ->
            List.of(
                TInt64.tensorOf(TWO, t -> t.copyFrom(DataBuffers.ofObjects(5L, 6L))),
                TBool.tensorOf(NdArrays.vectorOfObjects(true, false))));
    Parity.gives("a size to spare", () -> Tensor.of(TInt32.class, TWO, 20).setInt(4, 1).getInt(1));
    Parity.fails("differs: bytes to spare", () -> Tensor.of(TInt32.class, TWO, 20).numBytes());
    Parity.fails("an empty vector of strings", () -> TString.vectorOf());
    Parity.gives("a longer buffer", () -> TInt32.tensorOf(TWO, DataBuffers.of(1, 2, 3)));
    Parity.gives(
        "families",
        () ->
            vectors().stream()
                .map(
                    t ->
                        List.of(
                            t instanceof TNumber,
                            t instanceof TFloating,
                            t instanceof TIntegral,
                            t.isSparse(),
                            t.rank(),
                            t.size()))
                .toList());
    Parity.gives(
        "factories copy",
        () -> {
          float[] numbers = {1, 2};
          byte[] text = {'a'};
          List<Tensor> made =
              List.of(
                  TFloat32.vectorOf(numbers),
                  TFloat32.tensorOf(TWO, DataBuffers.of(numbers, false, false)),
                  TString.tensorOfBytes(NdArrays.scalarOfObject(text)));
          numbers[0] = 9;
          text[0] = 'z';
          return made;
        });
  }

  private static void arrays() {
    Parity.gives("getFloat", () -> matrix().getFloat(1, 2));
    Parity.gives("StdArrays out", () -> StdArrays.array2dCopyOf(matrix()));
    Parity.gives(
        "StdArrays in",
        () -> TInt64.tensorOf(Shape.of(1, 2), t -> StdArrays.copyTo(new long[][] {{1, 2}}, t)));
    Parity.gives(
        "slices",
        () ->
            List.of(
                matrix().get(1),
                matrix().slice(Indices.all(), Indices.at(1)),
                matrix().slice(Indices.flip(), Indices.even()),
                matrix().withShape(Shape.of(3, 2))));
    Parity.gives(
        "tensorOf a slice", () -> TFloat32.tensorOf(matrix().slice(Indices.all(), Indices.odd())));
    Parity.gives(
        "a slice writes through",
        () -> {
          TFloat32 whole = matrix();
          whole.get(0).setFloat(9, 1);
          return whole;
        });
    Parity.gives(
        "setting a row from a slice",
        () -> matrix().set(NdArrays.vectorOf(9f, 8f, 7f).slice(Indices.flip()), 1));
    Parity.gives(
        "elements",
        () -> {
          List<Float> firsts = new ArrayList<>();
          matrix().elements(0).forEach(row -> firsts.add(row.getFloat(0)));
          return firsts;
        });
    Parity.gives(
        "copyTo",
        () -> {
          float[] flat = new float[6];
          matrix().copyTo(DataBuffers.of(flat, false, false));
          return flat;
        });
    Parity.gives(
        "equality",
        () -> {
          FloatNdArray plain = StdArrays.ndCopyOf(new float[][] {{1, 2, 3}, {4, 5, 6}});
          return List.of(
              matrix().equals(plain),
              matrix().equals(plain.get(0)),
              matrix().hashCode() == plain.hashCode(),
              TString.vectorOf("a").equals(TString.vectorOf("a")));
        });
  }

  private static void strings() {
    byte[] binary = {0, -1, -128};
    Parity.gives(
        "tensorOfBytes",
        () -> TString.tensorOfBytes(NdArrays.vectorOfObjects(binary, new byte[0])).asBytes());
    Parity.gives(
        "tensorOfBytes a buffer",
        () ->
            TString.tensorOfBytes(
                    Shape.of(1, 1), DataBuffers.of(new byte[][] {binary}, true, false))
                .asBytes());
    Parity.gives(
        "binary as text", () -> TString.tensorOfBytes(NdArrays.scalarOfObject(binary)).getObject());
    Parity.gives(
        "charsets",
        () -> {
          TString wide = TString.tensorOf(UTF_16LE, NdArrays.vectorOfObjects("\u00e9"));
          return List.of(
              wide.asBytes(),
              wide,
              wide.using(UTF_16LE),
              TString.tensorOf(UTF_16LE, Shape.scalar(), DataBuffers.ofObjects("x")).asBytes());
        });
    Parity.gives(
        "string matrix",
        () -> {
          TString words =
              TString.tensorOf(StdArrays.ndCopyOf(new String[][] {{"a", "b"}, {"c", "d"}}));
          return List.of(
              words.get(1),
              StdArrays.array2dCopyOf(words, String.class),
              TString.tensorOf(words.slice(Indices.all(), Indices.at(0))));
        });
    Parity.fails("differs: writing a string", () -> TString.vectorOf("a").setObject("b", 0));
    Parity.fails("a null string", () -> TString.vectorOf("a", null));
  }

  private static byte[] bytes(ByteDataBuffer buffer) {
    byte[] bytes = new byte[(int) buffer.size()];
    buffer.read(bytes);
    return bytes;
  }

  private static void rawBytes() {
    Parity.gives(
        "raw bytes",
        () ->
            vectors().stream()
                .filter(t -> !(t instanceof TString))
                .map(t -> bytes(t.asRawTensor().data()))
                .toList());
    Parity.gives(
        "raw description",
        () -> {
          RawTensor raw = matrix().asRawTensor();
          return List.of(
              raw.dataType(),
              raw.shape(),
              raw.numBytes(),
              raw.toString(),
              raw.asRawTensor().rank());
        });
    Parity.gives(
        "raw views",
        () ->
            List.of(
                matrix().asRawTensor().data().asFloats().getFloat(4),
                matrix().asRawTensor().data().offset(8).asFloats().getFloat(1),
                TFloat64.vectorOf(2).asRawTensor().data().asDoubles().getDouble(0),
                TInt32.vectorOf(3).asRawTensor().data().asInts().getInt(0),
                TInt64.vectorOf(4).asRawTensor().data().asLongs().getLong(0),
                TFloat16.vectorOf(1).asRawTensor().data().asShorts().getShort(0),
                TBool.vectorOf(true).asRawTensor().data().asBooleans().getBoolean(0),
                bytes(matrix().asRawTensor().data().slice(3, 6))));
    Parity.gives(
        "raw writes",
        () -> {
          TInt32 numbers = TInt32.vectorOf(0, 0, 0);
          ByteDataBuffer data = numbers.asRawTensor().data();
          data.setByte((byte) 1, 1).offset(3).write(new byte[] {2, 3});
          data.asInts().setInt(7, 2);
          return numbers;
        });
    Parity.gives(
        "Tensor.of bytes",
        () -> Tensor.of(TFloat32.class, Shape.of(3, 2), matrix().asRawTensor().data()));
    Parity.fails(
        "differs: floats viewed as integers",
        () -> matrix().asRawTensor().data().asInts().getInt(0));
    Parity.fails("raw beyond the end", () -> matrix().asRawTensor().data().getByte(24));
    Parity.fails("raw read beyond the end", () -> matrix().asRawTensor().data().read(new byte[25]));
  }

  private static void buffers() {
    for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
      for (ByteBuffer bytes : List.of(ByteBuffer.allocate(24), ByteBuffer.allocateDirect(24))) {
        String kind = (bytes.isDirect() ? "a direct buffer, " : "a heap buffer, ") + order;
        FloatBuffer floats = bytes.order(order).asFloatBuffer();
        Parity.gives(
            "floats through " + kind,
            () -> {
              matrix().asRawTensor().data().asFloats().copyTo(DataBuffers.of(floats), 6);
              return TFloat32.tensorOf(Shape.of(6), DataBuffers.of(floats));
            });
        Parity.gives(
            "bytes through " + kind,
            () -> {
              TInt64.vectorOf(1, -2, 3).asRawTensor().data().copyTo(DataBuffers.of(bytes), 24);
              return Tensor.of(TInt64.class, Shape.of(3), DataBuffers.of(bytes));
            });
      }
    }
    Parity.gives(
        "booleans from bytes",
        () -> Tensor.of(TBool.class, TWO, DataBuffers.of(new byte[] {0, 1})));
    Parity.fails(
        "differs: strings from raw bytes",
        () -> Tensor.of(TString.class, Shape.scalar(), DataBuffers.of(new byte[24])));
  }

  private static void mistakes() {
    TInt32 closed = TInt32.scalarOf(1);
    closed.close();
    Parity.fails("differs: the size of a closed tensor", closed::numBytes);
    Parity.fails("index out of range", () -> matrix().getFloat(2, 0));
    Parity.fails("too few coordinates", () -> matrix().getFloat(0));
    Parity.fails("a shorter buffer", () -> TInt32.tensorOf(TWO, DataBuffers.of(new int[] {1})));
    Parity.fails("too few bytes", () -> Tensor.of(TInt32.class, TWO, DataBuffers.of(new byte[4])));
    Parity.fails("too small a size", () -> Tensor.of(TInt32.class, TWO, 4));
    Parity.fails("an unknown size", () -> TFloat32.tensorOf(Shape.of(-1, 2)));
    Parity.fails("an unknown rank", () -> TFloat32.tensorOf(Shape.unknown()));
    Parity.fails("strings without values", () -> Tensor.of(TString.class, TWO));
    Parity.fails("a family for a type", () -> Tensor.of(TNumber.class, TWO));
    Parity.fails("a null vector", () -> TFloat32.vectorOf((float[]) null));
    Parity.fails("a null vector of strings", () -> TString.vectorOf((String[]) null));
  }
}
