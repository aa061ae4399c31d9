package savedmodel.gateway;

import java.lang.ref.SoftReference;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;
import savedmodel.gateway.internal.load.OpPacks;
import savedmodel.gateway.internal.process.Hosts;

/**
 * Runs one op, as a model of one node that {@code gateway/_load/single_op.py} makes. Any number of
 * threads may do so at once, and they use the same models.
 */
final class OpCall {
  private static final int MAX_MODELS = 256;
  private static final int MAX_RANK = 32;

  /**
   * The models are kept by op, attributes and ranks, the least recently used first. A model is
   * dropped and never closed, since a call may be about to use it; the collector frees it. The
   * references are soft because a live model keeps this class loader alive.
   */
  private static final Map<ByteBuffer, SoftReference<SavedModelBundle>> MODELS =
      new LinkedHashMap<>(16, 0.75f, true);

  private OpCall() {}

  static Result run(String op, Map<String, ?> attributes, Map<String, ?> inputs) {
    Map<String, Object> encoded = new TreeMap<>();
    new TreeMap<>(attributes).forEach((name, value) -> encoded.put(name, encode(op, name, value)));
    Map<String, String> ranks = new LinkedHashMap<>();
    inputs.forEach((name, value) -> ranks.put(name, rank(value)));
    Map<String, Object> request = Map.of("op", op, "attributes", encoded, "ranks", ranks);

    ByteBuffer key = ByteBuffer.wrap(Wire.encode(request));
    SavedModelBundle model = cached(key);
    if (model == null) {
      Function<Host, Wire> load = host -> OpPacks.request(host, "load_op", request);
      Host host = Hosts.current();
      model = keep(key, new SavedModelBundle(new Versions(host, load.apply(host), load)));
    }
    try {
      return model.call(inputs);
    } catch (GatewayException e) {
      if (e.code() == StatusCode.FAILED_PRECONDITION && model.versions.ref.outage().isPresent()) {
        drop(key); // the caller has now been told that its state is lost, and cannot load it again
      }
      throw e;
    }
  }

  private static synchronized void drop(ByteBuffer key) {
    MODELS.remove(key);
  }

  private static synchronized @Nullable SavedModelBundle cached(ByteBuffer key) {
    SoftReference<SavedModelBundle> found = MODELS.get(key);
    return found == null ? null : found.get();
  }

  /** Returns the model to use: another thread may have loaded the same one meanwhile. */
  private static synchronized SavedModelBundle keep(ByteBuffer key, SavedModelBundle loaded) {
    SavedModelBundle other = cached(key);
    if (other != null) {
      loaded.close();
      return other;
    }
    MODELS.put(key, new SoftReference<>(loaded));
    if (MODELS.size() > MAX_MODELS) {
      MODELS.remove(MODELS.keySet().iterator().next());
    }
    return loaded;
  }

  /** Makes a node for {@link Wire} of an attribute. The op's definition says how to read it. */
  private static Object encode(String op, String name, @Nullable Object value) {
    if (value == null) {
      throw GatewayException.invalid(
          "The attribute \"" + name + "\" of " + op + " is or holds null. Give it a value.");
    }
    if (value instanceof byte[] || value instanceof String) {
      return value;
    }
    if (value instanceof DataType type) {
      return Integer.toString(type.number);
    }
    Object array = value instanceof List<?> list ? list.toArray() : value;
    if (!array.getClass().isArray()) {
      return value.toString();
    }
    List<Object> items = new ArrayList<>();
    for (int i = 0; i < Array.getLength(array); i++) {
      items.add(encode(op, name, Array.get(array, i)));
    }
    return items;
  }

  /**
   * Gives the rank, with "+" for a final {@code byte[]}, which counts or not by the input's type.
   */
  private static String rank(Object value) {
    if (value instanceof Tensor tensor) {
      return Integer.toString(tensor.shape().length);
    }
    int rank = 0;
    Object item = value;
    for (; rank < MAX_RANK && item != null && !(item instanceof byte[]); rank++) {
      if (item instanceof List<?> list) {
        item = list.isEmpty() ? null : list.get(0);
      } else if (item.getClass().isArray()) {
        item = Array.getLength(item) == 0 ? null : Array.get(item, 0);
      } else {
        break;
      }
    }
    return item instanceof byte[] ? rank + "+" : Integer.toString(rank);
  }
}
