package savedmodel.gateway.internal.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Arrays;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/** Holds byte strings end to end, so that any number cross JNI as two arrays. It never changes. */
public final class Texts {
  public final byte[] bytes;

  /** These say where each string begins, and then the end. */
  public final int[] offsets;

  public Texts(byte[] bytes, int[] offsets) {
    this.bytes = bytes;
    this.offsets = offsets;
  }

  /** Copies the items, each of which is a CharSequence or a byte[]. */
  public static Texts of(Object[] items) throws Flaw {
    byte[][] encoded = new byte[items.length][];
    int[] offsets = new int[items.length + 1];
    for (int i = 0; i < items.length; i++) {
      if (items[i] == null) {
        throw new Flaw("a null", i);
      }
      encoded[i] = items[i] instanceof byte[] raw ? raw : encode(items[i].toString(), i);
      if (encoded[i].length > Elements.MAX_LENGTH - offsets[i]) {
        throw new Flaw("more than 2 GB of text", i);
      }
      offsets[i + 1] = offsets[i] + encoded[i].length;
    }
    byte[] bytes = new byte[offsets[items.length]];
    for (int i = 0; i < items.length; i++) {
      System.arraycopy(encoded[i], 0, bytes, offsets[i], encoded[i].length);
    }
    return new Texts(bytes, offsets);
  }

  /**
   * Encodes text as UTF-8. It refuses half a surrogate pair, for which {@code getBytes} would
   * quietly write "?".
   */
  public static byte[] encode(String text, int index) throws Flaw {
    int i = 0;
    while (i < text.length()) {
      if (!Character.isSurrogate(text.charAt(i))) {
        i++;
      } else if (Character.isSupplementaryCodePoint(text.codePointAt(i))) {
        i += 2;
      } else {
        throw new Flaw("text with an unpaired surrogate", index);
      }
    }
    return text.getBytes(UTF_8);
  }

  public int size() {
    return offsets.length - 1;
  }

  public boolean contentEquals(Texts other) {
    return Arrays.equals(offsets, other.offsets) && Arrays.equals(bytes, other.bytes);
  }

  public byte[] bytes(int index) {
    return Arrays.copyOfRange(bytes, offsets[index], offsets[index + 1]);
  }

  public String text(int index) {
    int length = offsets[index + 1] - offsets[index];
    String text = new String(bytes, offsets[index], length, UTF_8);
    if (text.indexOf(0xFFFD) >= 0) {
      try {
        UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes, offsets[index], length));
      } catch (CharacterCodingException e) {
        throw new GatewayException(
            StatusCode.INVALID_ARGUMENT,
            "Element " + index + " is binary data, not UTF-8 text. Read it with toByteArrays().",
            e);
      }
    }
    return text;
  }
}
