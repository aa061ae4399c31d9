/** Does as CallWithPacks does, but in a shutdown hook. */
public final class FirstInHook {
  private FirstInHook() {}

  public static void main(String[] arguments) {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> CallWithPacks.main(arguments)));
  }
}
