import java.io.IOException;
import java.nio.file.Files;
import savedmodel.gateway.internal.files.Scratch;

/** Makes a temporary folder as a load does, prints it, and keeps it until its input ends. */
public final class HoldsScratch {
  private HoldsScratch() {}

  public static void main(String[] arguments) throws IOException {
    try (Scratch scratch = new Scratch()) {
      Files.createFile(scratch.folder.resolve("copy"));
      System.out.println(scratch.folder);
      System.in.readAllBytes();
    }
  }
}
