import savedmodel.gateway.SavedModelBundle;

/** TUNED VERSIONS: prints the precisions of a load and of a watch. */
public final class Precisions {
  private Precisions() {}

  public static void main(String[] arguments) {
    try (SavedModelBundle model = SavedModelBundle.load(arguments[0])) {
      System.out.println(model.status().precisions());
      System.out.println(model.status().toString().lines().toList().get(1));
    }
    try (SavedModelBundle model = SavedModelBundle.loader(arguments[1]).watch()) {
      System.out.println(model.status().precisions());
    }
  }
}
