package savedmodel.gateway.internal.runtime;

import java.io.IOException;
import java.util.List;
import savedmodel.gateway.GatewayException;
import savedmodel.gateway.StatusCode;
import savedmodel.gateway.internal.files.Folders;

/** Names the platform of this JVM, as {@code gateway/_tf/machine.py} does. */
public final class Machine {
  static final List<String> PLATFORMS = List.of("linux-x86_64", "linux-aarch64");

  private Machine() {}

  static boolean isLinux() {
    return System.getProperty("os.name").equals("Linux");
  }

  /** Returns the classifier of the jars that run here, or else refuses this machine. */
  public static String platform() {
    String system = System.getProperty("os.name");
    String processor = System.getProperty("os.arch");
    String platform = "linux-" + (processor.equals("amd64") ? "x86_64" : processor);
    if (!isLinux()) {
      throw elsewhere(
          system, processor, PLATFORMS.contains(platform) ? platform : PLATFORMS.get(0));
    }
    if (!PLATFORMS.contains(platform)) {
      throw refusal("this is " + system + " on " + processor + ". Use a Linux container");
    }
    try {
      if (Folders.kernelText("/proc/self/maps").contains("/ld-musl-")) {
        throw refusal(
            "this JVM runs on musl, as in Alpine, for which TensorFlow is not built. Use an image");
      }
    } catch (IOException e) {
      throw refusal("/proc cannot be read here. Mount it, or use a container");
    }
    return platform;
  }

  private static GatewayException elsewhere(String system, String processor, String platform) {
    return new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        """
        savedmodel-gateway runs TensorFlow on Linux, and this is %1$s on %2$s. To run it in a \
        container, set the system property gateway.process, or the variable GATEWAY_PROCESS, to \
        docker%3$s. Add the runtime for Linux too.

        In Maven's pom.xml, under <dependencies> and under <build><plugins>:
          <dependency>
            <groupId>savedmodel.gateway</groupId>
            <artifactId>gateway-runtime</artifactId>
            <version>%4$s</version>
            <classifier>%5$s</classifier>
          </dependency>
          <plugin>
            <artifactId>maven-surefire-plugin</artifactId>
            <configuration>
              <systemPropertyVariables>
                <gateway.process>docker</gateway.process>
              </systemPropertyVariables>
            </configuration>
          </plugin>

        In build.gradle or build.gradle.kts:
          dependencies { runtimeOnly("savedmodel.gateway:gateway-runtime:%4$s:%5$s") }
          tasks.test { systemProperty("gateway.process", "docker") }\
        """
            .formatted(
                system,
                processor,
                system.startsWith("Windows") ? ", or to wsl for WSL" : "",
                Build.VERSION,
                platform));
  }

  private static GatewayException refusal(String found) {
    return new GatewayException(
        StatusCode.FAILED_PRECONDITION,
        "savedmodel-gateway runs on Linux with glibc, on x86-64 or arm64, and "
            + found
            + " such as eclipse-temurin:17-jre.");
  }
}
