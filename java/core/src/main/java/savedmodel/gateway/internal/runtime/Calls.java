package savedmodel.gateway.internal.runtime;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Restores x86-64 code, which {@code gateway/_pack/runtime/calls.py} rewrote to compress better.
 */
final class Calls {
  static final int BLOCK = 256 << 10;
  private static final byte CALL = (byte) 0xE8;

  private Calls() {}

  /** Takes a whole block, and its number in the file. */
  static void restore(byte[] block, long number) {
    ByteBuffer code = ByteBuffer.wrap(block).order(ByteOrder.LITTLE_ENDIAN);
    int position = (int) (number * BLOCK);
    int at = next(block, 0);
    while (at < BLOCK - 4) {
      code.putInt(at + 1, code.getInt(at + 1) - position - at);
      at = next(block, at + 5);
    }
  }

  private static int next(byte[] block, int from) {
    int at = from;
    while (at < block.length && block[at] != CALL) {
      at++;
    }
    return at;
  }
}
