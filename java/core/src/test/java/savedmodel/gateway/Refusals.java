package savedmodel.gateway;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.function.Executable;

/** Checks that bad input is refused in the right words. */
public final class Refusals {
  private Refusals() {}

  public static void assertRefused(String part, Executable action) {
    String message = assertThrows(GatewayException.class, action).getMessage();
    assertTrue(message.contains(part), message);
  }
}
