package savedmodel.gateway.internal.host;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.runtime.Care;
import savedmodel.gateway.internal.runtime.Layer;
import savedmodel.gateway.internal.runtime.Store;

/** Unpacks a runtime jar's Python, and describes it as an installed one describes itself. */
final class PackedPython {
  /** This keeps the layers in the cache until Python has taken that over, for the process. */
  @SuppressWarnings("UnusedVariable")
  private static @Nullable Store kept;

  private PackedPython() {}

  /** Takes the base, and then any other layer. */
  static Installation unpack(List<Layer> layers, Care care) {
    Store store = Store.open(layers, care);
    kept = store;
    List<Path> path = new ArrayList<>();
    List<Long> bytes = new ArrayList<>();
    List<String> components = new ArrayList<>();
    for (Layer layer : layers) {
      for (String entry : layer.all("path")) {
        path.add(store.folder(layer).resolve(entry));
      }
      bytes.add(store.byteOf(layer));
      components.addAll(layer.all("component"));
    }
    Layer base = layers.get(0);
    Path folder = store.folder(base);
    Map<String, ?> runtime =
        Map.of(
            "name",
            base.name(),
            "label",
            base.label,
            "glibc",
            base.get("glibc"),
            "components",
            components,
            "cache",
            store.cache.folder,
            "cache_is_named",
            store.cache.isNamed,
            "uses_file",
            store.usesFile(),
            "uses_bytes",
            bytes);
    return Installation.of(
        Map.of(
            "executable", folder.resolve(base.get("executable")),
            "library_folder", folder.resolve(base.get("library_folder")),
            "libpython", folder.resolve(base.get("libpython")),
            "jpype_jar", folder.resolve(base.get("jpype_jar")),
            "path", path,
            "runtime", runtime));
  }
}
