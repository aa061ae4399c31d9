package savedmodel.gateway.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.SavedModelBundle;

/** Times the loads that {@code bench/stores.py} asks for, one for each line of its input. */
final class Stores {
  private Stores() {}

  private static void download(Path folder, Path into) throws IOException {
    Files.createDirectories(into);
    try (DirectoryStream<Path> entries = Files.newDirectoryStream(folder)) {
      for (Path entry : entries) {
        Path copy = into.resolve(entry.getFileName().toString());
        if (Files.isDirectory(entry)) {
          download(entry, copy);
        } else {
          Files.copy(entry, copy);
        }
      }
    }
  }

  static void serve() throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] words = line.split(" ", -1);
      long start = System.nanoTime();
      if (words[0].equals("download")) {
        download(Path.of(URI.create(words[1] + "/")), Path.of(words[2]));
      }
      long nanos = 0;
      try {
        SavedModelBundle model = SavedModelBundle.load(words[words.length - 1]);
        nanos = System.nanoTime() - start;
        model.close();
      } catch (GatewayException e) {
        if (!words[0].equals("refuse") || !String.valueOf(e.getMessage()).contains("checkpoint")) {
          throw e;
        }
      }
      long pid = ProcessHandle.current().pid();
      System.out.printf(Locale.ROOT, "{\"seconds\": %f, \"pid\": %d}%n", nanos / 1e9, pid);
    }
  }
}
