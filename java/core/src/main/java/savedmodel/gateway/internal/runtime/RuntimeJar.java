package savedmodel.gateway.internal.runtime;

import java.io.IOException;
import java.net.URL;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;

/**
 * Finds the layers of a runtime on the classpath. It asks class loaders only for resources of known
 * names, which all of them can give, however the jars are nested or merged.
 */
public final class RuntimeJar {
  private final List<ClassLoader> loaders = new ArrayList<>();

  /** Looks through the core's own class loader, and then through the caller's. */
  public RuntimeJar(@Nullable ClassLoader context) {
    ClassLoader own = RuntimeJar.class.getClassLoader();
    loaders.add(own == null ? ClassLoader.getSystemClassLoader() : own);
    if (context != null && context != own) {
      loaders.add(context);
    }
  }

  private List<Layer> found(String platform, String kind) {
    List<Layer> found = new ArrayList<>();
    try {
      for (ClassLoader loader : loaders) {
        String name = Layer.ROOT + platform + "/" + kind + ".txt";
        for (URL list : Collections.list(loader.getResources(name))) {
          found.add(new Layer(kind, loader, list));
        }
      }
    } catch (IOException e) {
      throw new GatewayException(StatusCode.UNAVAILABLE, "The classpath cannot be read: " + e, e);
    }
    return found;
  }

  /** Says whether a load would find a runtime for this machine or, off Linux, for any. */
  public boolean isPresent() {
    return Machine.isLinux()
        ? !found(Machine.platform(), "base").isEmpty()
        : otherPlatform().isPresent();
  }

  /** Returns the other platform that the classpath has a runtime for, if it has any. */
  public Optional<String> otherPlatform() {
    return Machine.PLATFORMS.stream().filter(each -> !found(each, "base").isEmpty()).findFirst();
  }

  /** Returns the base of this build and then the engine, if it is there, or else nothing. */
  public List<Layer> layers(String platform) {
    List<Layer> bases = found(platform, "base");
    if (bases.isEmpty()) {
      return List.of();
    }
    Layer base = matching(bases);
    List<Layer> engines = found(platform, "engine");
    return engines.isEmpty() ? List.of(base) : List.of(base, matching(engines));
  }

  /** Returns the tools that fit the base's build and its Python, if they are there. */
  public Optional<Layer> tools(Layer base) {
    return found(base.get("platform"), "tools").stream()
        .filter(each -> isCurrent(each) && each.get("libpython").equals(base.get("libpython")))
        .findFirst();
  }

  private static boolean isCurrent(Layer layer) {
    return layer.get("build").equals(Build.CURRENT) && layer.get("format").equals(Layer.FORMAT);
  }

  private static Layer matching(List<Layer> layers) {
    for (Layer layer : layers) {
      if (isCurrent(layer)) {
        return layer;
      }
    }
    Layer first = layers.get(0);
    String theirs = first.get("build");
    throw new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        (first.kind.equals("base") ? "The runtime in " : "The fast engine in ")
            + first.label
            + " is "
            + (theirs.equals(Build.CURRENT)
                ? "of format " + first.get("format") + ", but gateway-core reads " + Layer.FORMAT
                : Build.contrast(theirs))
            + ". Use the same version of both: import gateway-bom, or pack the runtime again."
            + " `gateway runtime upgrade` does that for a jar that you have packed.");
  }
}
