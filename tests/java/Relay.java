import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;

/** Joins its standard streams to a port on loopback, since Wine has no pipes to a Linux process. */
public final class Relay {
  private Relay() {}

  private static void pass(InputStream from, OutputStream to) throws IOException {
    byte[] block = new byte[1 << 16];
    for (int count = from.read(block); count >= 0; count = from.read(block)) {
      to.write(block, 0, count);
      to.flush();
    }
  }

  public static void main(String[] arguments) throws IOException {
    Socket socket = new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(arguments[0]));
    socket.setTcpNoDelay(true);
    Runnable inward =
        () -> {
          try {
            pass(System.in, socket.getOutputStream());
            socket.shutdownOutput();
          } catch (IOException e) {
            System.exit(1);
          }
        };
    new Thread(inward).start();
    pass(socket.getInputStream(), System.out);
    System.exit(0);
  }
}
