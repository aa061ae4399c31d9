package savedmodel.gateway.internal.host;

import java.util.HashMap;
import java.util.Map;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.Reason;
import savedmodel.gateway.StatusCode;

/** Writes a request to Python, and reads the reply that {@code gateway/_java/replies.py} makes. */
final class Requests {
  private Requests() {}

  static byte[] encode(String name, Map<String, ?> fields) {
    Map<String, Object> request = new HashMap<>(fields);
    request.put("request", name);
    return Wire.encode(request);
  }

  static Wire outcome(byte[] answer) {
    Wire reply = Wire.decode(answer);
    for (Wire line : reply.get("log").items()) {
      Log.relay(line);
    }
    if (reply.has("error")) {
      Wire error = reply.get("error");
      throw new GatewayException(
          StatusCode.valueOf(error.get("code").text()),
          Reason.valueOf(error.get("reason").text()),
          error.get("message").text(),
          null);
    }
    return reply;
  }
}
