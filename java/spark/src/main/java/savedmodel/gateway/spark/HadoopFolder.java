package savedmodel.gateway.spark;

import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import savedmodel.gateway.internal.load.Layouts;
import savedmodel.gateway.internal.process.Hosts;

/** Lets the core look for a model below a folder that only Hadoop can read. */
record HadoopFolder(FileSystem files, Path root) implements Layouts.Reader {

  /** Finds what a load would take, so that older versions and other files are not copied. */
  FileStatus model(String label) throws IOException {
    if (files.exists(new Path(root, "saved_model.pb"))) {
      return files.getFileStatus(root); // so that saving a stage needs no Python
    }
    List<String> path =
        PythonSetting.forDriver().during(() -> Layouts.choose(Hosts.current(), this, label));
    return files.getFileStatus(at(path));
  }

  @Override
  public Map<String, Boolean> list(List<String> path) throws IOException {
    return Arrays.stream(files.listStatus(at(path)))
        .collect(
            toMap(each -> each.getPath().getName(), FileStatus::isDirectory, Boolean::logicalOr));
  }

  @Override
  public InputStream open(List<String> path) throws IOException {
    return files.open(at(path));
  }

  private Path at(List<String> path) {
    // Without "./", a colon in a name would begin a scheme.
    return new Path(root, "./" + String.join("/", path));
  }
}
