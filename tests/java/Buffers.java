import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.util.Map;
import savedmodel.gateway.DataType;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SessionFunction;
import savedmodel.gateway.Tensor;

/**
 * ECHO [overrun]: sends direct buffers of each small size and offset through a model, into buffers
 * and arrays that fit exactly or are too small. It prints how many came back and were refused.
 */
public final class Buffers {
  private Buffers() {}

  private static ByteBuffer exactly(int offset, int bytes) {
    return ByteBuffer.allocateDirect(offset + bytes).position(offset);
  }

  /** Misstates a tensor's size, as no caller can, so that the binding reads past its buffer. */
  private static void overrun(SessionFunction echo) throws ReflectiveOperationException {
    Tensor tensor = Tensor.of(DataType.INT8, exactly(1, 8));
    Field shape = Tensor.class.getDeclaredField("shape");
    shape.setAccessible(true);
    shape.set(tensor, new long[] {16});
    echo.call(Map.of("x", tensor));
  }

  public static void main(String[] arguments) throws ReflectiveOperationException {
    try (SavedModelBundle model = SavedModelBundle.load(arguments[0])) {
      SessionFunction echo = model.function("int8");
      if (arguments.length > 1) {
        overrun(echo);
      }
      int same = 0;
      int refused = 0;
      for (int size = 1; size <= 70; size++) {
        ByteBuffer buffer = size % 2 == 0 ? Tensor.allocateDirect(size) : exactly(size % 5, size);
        Tensor x = Tensor.of(DataType.INT8, buffer.put(buffer.limit() - 1, (byte) size));
        for (Object place :
            new Object[] {
              exactly(1, size), new byte[size], exactly(1, size - 1), new byte[size - 1]
            }) {
          try {
            same += echo.call(Map.of("x", x), Map.of("y", place)).get("y").contentEquals(x) ? 1 : 0;
          } catch (GatewayException tooSmall) {
            refused++;
          }
        }
      }
      System.out.println(same + " " + refused);
    }
  }
}
