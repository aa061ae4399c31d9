package savedmodel.gateway.internal.host;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static savedmodel.gateway.Refusals.assertRefused;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import savedmodel.gateway.internal.process.Hosts;

/** The fields of a message are found by name, on both sides. */
final class WireTest {
  @Test
  void everyKindOfNodeComesBack() {
    byte[] binary = {0, -1};
    Map<String, ?> inner = Map.of("flag", true, "numbers", List.of(-1, Long.MAX_VALUE));
    Wire message =
        Wire.decode(Wire.encode(Map.of("\u00e9", "\u00fc", "binary", binary, "inner", inner)));
    assertEquals("\u00fc", message.get("\u00e9").text());
    assertArrayEquals(binary, message.get("binary").bytes());
    assertTrue(message.get("inner").get("flag").flag());
    assertArrayEquals(
        new long[] {-1, Long.MAX_VALUE}, message.get("inner").get("numbers").numbers());
  }

  @Test
  void aFieldThatIsMissingIsNamed() {
    Wire message = Wire.decode(Wire.encode(Map.of("a", 1)));
    assertFalse(message.has("b"));
    assertRefused("lacks the field \"b\"", () -> message.get("b"));
    assertRefused("KeyError: 'path'", () -> Hosts.current().request("load_library", Map.of()));
  }

  @Test
  void aFieldThatPythonDoesNotKnowMovesNoOther() {
    Map<String, ?> fields = Map.of("a", "/a.so", "path", "/wanted.so", "z", List.of("/z.so"));
    assertRefused(
        "\"/wanted.so\" does not exist", () -> Hosts.current().request("load_library", fields));
  }
}
