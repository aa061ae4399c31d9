package savedmodel.gateway.internal.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;

/** Makes and removes folders, and tells whose they are. */
public final class Folders {
  private Folders() {}

  /** Reads one of the kernel's files under /proc. */
  public static String kernelText(String path) throws IOException {
    try (InputStream in = new FileInputStream(path)) {
      return new String(in.readAllBytes(), ISO_8859_1);
    }
  }

  /** Returns this process's effective user id. In a container it often has no name. */
  public static int user() throws IOException {
    String status = kernelText("/proc/self/status");
    return Integer.parseUnsignedInt(status.substring(status.indexOf("\nUid:")).split("\t", 4)[2]);
  }

  /** Returns the permissions for a new file, such as "rw-r--r--". The umask can narrow them. */
  public static FileAttribute<?> mode(String permissions) {
    return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions));
  }

  /** Makes a folder and its parents, which others may read and only this user can write. */
  public static Path make(Path folder) throws IOException {
    return Files.isDirectory(folder) ? folder : Files.createDirectories(folder, mode("rwxr-xr-x"));
  }

  /** Removes a file, or a folder with all that is in it. It follows no link. */
  public static void remove(Path path) throws IOException {
    if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
      try (DirectoryStream<Path> children = Files.newDirectoryStream(path)) {
        for (Path child : children) {
          remove(child);
        }
      }
    }
    Files.deleteIfExists(path);
  }

  /**
   * Says whether a library could be loaded from the folder, which a noexec mount forbids. Only one
   * process may ask at a time.
   */
  public static boolean runsCode(Path folder) throws IOException {
    Path trial = folder.resolve(".trial");
    Files.deleteIfExists(trial);
    Files.createFile(trial, mode("rwx------"));
    try {
      return Files.isExecutable(trial);
    } finally {
      Files.delete(trial);
    }
  }
}
