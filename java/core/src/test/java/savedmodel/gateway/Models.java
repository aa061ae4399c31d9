package savedmodel.gateway;

import java.nio.file.Path;

/** Finds the models that tests/support/models.py exports. */
final class Models {
  private Models() {}

  static Path path(String name) {
    return Path.of(System.getProperty("models"), name);
  }

  static SavedModelBundle load(String name) {
    return SavedModelBundle.load(path(name));
  }
}
