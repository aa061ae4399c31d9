import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Does as CallWithPacks does, and then prints the user, its child processes and its libraries. */
public final class Deployed {
  private Deployed() {}

  public static void main(String[] arguments) throws IOException {
    CallWithPacks.main(arguments);
    System.out.println("user " + Files.getAttribute(Path.of("/proc/self"), "unix:uid"));
    // This is the count of page faults in children that have been waited for.
    String faults = Files.readString(Path.of("/proc/self/stat")).split(" ", -1)[10];
    System.out.println("children " + !faults.equals("0"));
    Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains(" r-xp ") && line.contains("/"))
        .map(line -> line.substring(line.indexOf('/')))
        .distinct()
        .forEach(System.out::println);
  }
}
