package savedmodel.gateway.internal.load;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.AccessDeniedException;
import java.nio.file.ClosedFileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.host.Callback;
import savedmodel.gateway.internal.host.Host;
import savedmodel.gateway.internal.host.Wire;

/**
 * Lets Python list and read files that only this JVM can. Python chooses what to fetch, caches it,
 * and repeats what fails; {@code gateway/_java/remote_files.py} is the other end. It is
 * thread-safe.
 */
abstract class Store extends Callback {
  private static final long PIECE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** The clients of AWS and Google give a status in these words, and by no type of the JDK's. */
  private static final Pattern STATUS = Pattern.compile("(?:Status Code:|Exception:) (4\\d\\d)\\b");

  /** This has the copies in progress, by their targets. */
  private final Map<String, Copy> copies = new ConcurrentHashMap<>();

  /** Carries the name of the {@code errno} that Python is to raise. */
  static final class Failure extends IOException {
    private static final long serialVersionUID = 1;

    private final String errno;

    Failure(String errno, String text) {
      super(text);
      this.errno = errno;
    }
  }

  private record Copy(InputStream in, OutputStream out) implements Closeable {
    /** Returns zero at the end. It returns soon, so that Python can show progress or give up. */
    long piece() throws IOException {
      byte[] buffer = new byte[1 << 18];
      long size = 0;
      for (long began = System.nanoTime(); size == 0 || System.nanoTime() - began < PIECE_NANOS; ) {
        int count = in.read(buffer);
        if (count < 0) {
          break;
        }
        try {
          out.write(buffer, 0, count);
        } catch (IOException e) {
          throw new Failure("ENOSPC", String.valueOf(e.getMessage()));
        }
        size += count;
      }
      return size;
    }

    @Override
    public void close() throws IOException {
      try (in) {
        out.close();
      }
    }
  }

  /** This is the root's URL, with any credentials. It is empty off the network. */
  final String address;

  Store(String address) {
    this.address = address;
  }

  abstract InputStream open(Wire parts) throws IOException;

  /** Returns the fields of an {@code Entry}. */
  static Map<String, Object> entry(
      boolean isFolder,
      long size,
      long modified,
      long changed,
      @Nullable Object id,
      boolean isAtomic) {
    return Map.of(
        "is_folder", isFolder,
        "size", size,
        "modified", modified,
        "changed", changed,
        "inode", id == null ? 0 : id.hashCode(),
        "is_atomic", isAtomic);
  }

  Map<String, ?> perform(Host host, String name, Wire request) throws IOException {
    if (!name.equals("copy") && !name.equals("end_copy")) {
      throw new AccessDeniedException(name);
    }
    String into = request.get("into").text();
    long size = name.equals("copy") ? copyTo(host, into, request.get("parts")).piece() : 0;
    Copy ended = size == 0 ? copies.remove(into) : null;
    if (ended != null) {
      ended.close();
    }
    return Map.of("size", size);
  }

  private Copy copyTo(Host host, String into, Wire parts) throws IOException {
    Copy copy = copies.get(into);
    if (copy == null) {
      InputStream in = open(parts);
      try {
        copy = new Copy(in, host.create(URI.create(into)));
        copies.put(into, copy);
      } catch (IOException | RuntimeException e) {
        in.close();
        throw e;
      }
    }
    return copy;
  }

  @Override
  protected final Map<String, ?> answer(Host host, String name, Wire request) {
    try {
      return perform(host, name, request);
    } catch (GatewayException e) {
      throw e;
    } catch (ClosedFileSystemException e) {
      throw new GatewayException(
          StatusCode.FAILED_PRECONDITION,
          "The model's file system has been closed. Keep it open for as long as the model is.");
    } catch (Failure e) {
      return failure(e.errno, String.valueOf(e.getMessage()));
    } catch (NoSuchFileException e) {
      return failure("ENOENT", "No such file or directory");
    } catch (NotDirectoryException e) {
      return failure("ENOTDIR", "Not a directory");
    } catch (AccessDeniedException e) {
      return failure("EACCES", "Permission denied: " + e.getFile());
    } catch (IOException | RuntimeException | LinkageError e) { // a provider may throw anything
      Throwable cause = e;
      for (int depth = 0; depth < 16 && cause.getCause() != null; depth++) {
        cause = cause.getCause();
      }
      Matcher status = STATUS.matcher(e + " " + cause);
      // A store's client repeats a request, but not a download that is cut.
      String other = name.equals("copy") && !address.isEmpty() ? "EAGAIN" : "EIO";
      return failure(
          status.find() ? errno(Integer.parseInt(status.group(1))) : other, cause.toString());
    }
  }

  static String errno(int status) {
    return switch (status) {
      case 401, 403 -> "EACCES";
      case 404, 410 -> "ENOENT";
      case 408, 429, 500, 502, 503, 504 -> "EAGAIN";
      default -> "EIO";
    };
  }

  private static Map<String, ?> failure(String errno, String text) {
    return Map.of("failure", errno, "text", text);
  }
}
