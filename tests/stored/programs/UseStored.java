import com.example.Scaler;
import com.example.StoredOps;
import java.util.List;
import java.util.Map;
import savedmodel.gateway.DataType;
import savedmodel.gateway.RaggedTensor;
import savedmodel.gateway.SavedModelBundle;
import savedmodel.gateway.SparseTensor;
import savedmodel.gateway.Tensor;

/** Uses the files in the stored FOLDER of a release, and prints each outcome as NAME=VALUE. */
public final class UseStored {
  private UseStored() {}

  public static void main(String[] arguments) {
    String folder = arguments[0];
    try (SavedModelBundle tuned = SavedModelBundle.load(folder + "/tuned-frozen")) {
      show("tuned", tuned.call(Map.of("x", new float[][] {{1, -2, 3}})).get("y").toList());
    }
    try (SavedModelBundle packed = SavedModelBundle.load(folder + "/models/add-forty")) {
      show("packed", packed.call(Map.of("x", new int[] {1, 2})).get("y").toList());
    }
    try (Scaler scaler = Scaler.load(folder + "/models/scaler")) {
      callModel(scaler);
    }
    callOps();
  }

  private static void callModel(Scaler scaler) {
    float[][] x = {{4, 5, 6}};
    var built =
        scaler.servingDefault(Scaler.ServingDefaultInputs.builder().label("a").x(x).build());
    show("built", List.of(built.label().toList(), built.y().toList()));
    var made = scaler.servingDefault(new Scaler.ServingDefaultInputs("b", x));
    show("constructed", List.of(made.label().toList(), made.y().toList()));
    show("weights", scaler.weights().w().toList());

    var cells = SparseTensor.of(new long[][] {{0, 2}}, Tensor.of(new long[] {7}, 1), 1, 4);
    var rows = RaggedTensor.of(Tensor.of(new int[] {1, 2, 3}, 3), new long[] {0, 2, 3});
    var composites = scaler.composites(new Scaler.CompositesInputs(cells, rows));
    show("ragged", composites.rows().toList());
    show("sparse", composites.cells().toList());
  }

  private static void callOps() {
    show("op", StoredOps.addForty(new int[] {3, 4}).toList());
    var options =
        new StoredOps.ShowAttributesOptions()
            .note("n")
            .ratio(0.25f)
            .options(true)
            .dtype(DataType.INT32)
            .shape(new long[] {2, -1})
            .words(List.of("a", "b"))
            .sizes(new long[] {5})
            .ratios(new float[] {1.5f})
            .flags(new boolean[] {false})
            .dtypes(List.of(DataType.STRING))
            .shapes(List.of(new long[] {3}));
    show("attributes", StoredOps.showAttributes("c", 2, options).toStringArray()[0]);
    var lists =
        StoredOps.switcheroo(
            List.of(Tensor.scalar(1), Tensor.scalar(2)),
            List.of(Tensor.scalar("s"), Tensor.scalar(1.5f)),
            7);
    show("same", lists.sameOut().stream().map(Tensor::toList).toList());
    show("mixed", lists.mixedOut().stream().map(Tensor::toList).toList());
    show("single", lists.hashCode_().toList());
  }

  private static void show(String name, Object value) {
    System.out.println(name + "=" + value);
  }
}
