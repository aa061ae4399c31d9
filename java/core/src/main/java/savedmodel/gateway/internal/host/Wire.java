package savedmodel.gateway.internal.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Holds one node of a message from Python, and encodes messages to it. A node is a leaf of bytes, a
 * list, or a record of named fields. {@code gateway/_java/wire.py} describes the format.
 */
public final class Wire {
  /** This is a byte[], a List of nodes or a Map of nodes by name. */
  private final Object content;

  private Wire(Object content) {
    this.content = content;
  }

  /** Encodes a Wire, a Map by name, a List, a byte[], a Boolean, or anything else as its text. */
  public static byte[] encode(Object node) {
    if (node instanceof Wire received) {
      return encode(received.content);
    }
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    if (node instanceof Map<?, ?> fields) {
      out.writeBytes(head('R', fields.size()));
      for (Map.Entry<?, ?> field : fields.entrySet()) {
        out.writeBytes(encode(field.getKey()));
        out.writeBytes(encode(field.getValue()));
      }
    } else if (node instanceof List<?> list) {
      out.writeBytes(head('L', list.size()));
      for (Object item : list) {
        out.writeBytes(encode(item));
      }
    } else if (node instanceof byte[] leaf) {
      out.writeBytes(head('B', leaf.length));
      out.writeBytes(leaf);
    } else {
      String text = node instanceof Boolean flag ? (flag ? "1" : "0") : node.toString();
      return encode(text.getBytes(UTF_8));
    }
    return out.toByteArray();
  }

  private static byte[] head(char kind, int size) {
    return ByteBuffer.allocate(5).put((byte) kind).putInt(size).array();
  }

  public static Wire decode(byte[] message) {
    return read(ByteBuffer.wrap(message));
  }

  private static Wire read(ByteBuffer in) {
    byte kind = in.get();
    int size = in.getInt();
    if (kind == 'R') {
      Map<String, Wire> fields = new HashMap<>();
      for (int i = 0; i < size; i++) {
        fields.put(read(in).text(), read(in));
      }
      return new Wire(fields);
    }
    if (kind == 'L') {
      List<Wire> items = new ArrayList<>(size);
      while (items.size() < size) {
        items.add(read(in));
      }
      return new Wire(items);
    }
    byte[] leaf = new byte[size];
    in.get(leaf);
    return new Wire(leaf);
  }

  /** Says whether this record has the field. Python leaves out one that has no value. */
  public boolean has(String field) {
    return ((Map<?, ?>) content).containsKey(field);
  }

  /** Returns a field that this record must have. */
  public Wire get(String field) {
    if (((Map<?, ?>) content).get(field) instanceof Wire found) {
      return found;
    }
    throw new GatewayException(
        StatusCode.INTERNAL,
        "A message from Python lacks the field \""
            + field
            + "\". Use the jar that belongs to it, which `gateway classpath` prints.");
  }

  @SuppressWarnings("unchecked")
  public List<Wire> items() {
    return (List<Wire>) content;
  }

  public byte[] bytes() {
    return (byte[]) content;
  }

  public String text() {
    return new String(bytes(), UTF_8);
  }

  /** Reads a decimal number. The id of a reference may use all 64 bits. */
  public long number() {
    return bytes()[0] == '-' ? Long.parseLong(text()) : Long.parseUnsignedLong(text());
  }

  public OptionalLong optionalNumber(String field) {
    return has(field) ? OptionalLong.of(get(field).number()) : OptionalLong.empty();
  }

  public Optional<String> optionalText(String field) {
    return has(field) ? Optional.of(get(field).text()) : Optional.empty();
  }

  public boolean flag() {
    return number() != 0;
  }

  public List<String> texts() {
    List<String> texts = new ArrayList<>();
    for (Wire item : items()) {
      texts.add(item.text());
    }
    return List.copyOf(texts);
  }

  public long[] numbers() {
    long[] numbers = new long[items().size()];
    for (int i = 0; i < numbers.length; i++) {
      numbers[i] = items().get(i).number();
    }
    return numbers;
  }
}
