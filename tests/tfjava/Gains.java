import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.TensorFlow;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.RunOptions;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TInt64;

/** Cases, printed as {@link Parity}'s are, on which the real library would hang, leak or abort. */
public final class Gains {
  private Gains() {}

  public static void main(String[] args) {
    String half = args[0] + "/basic/half_plus_two";
    Parity.gives("version", TensorFlow::version);
    Parity.fails("first pool size", () -> load(half, intraOp(3)).signatures().size());
    Parity.fails("second pool size", () -> load(half, intraOp(5)));
    Parity.fails("negative pool size", () -> load(half, intraOp(-1)));
    Parity.fails("huge tensor", () -> TFloat32.tensorOf(Shape.of(1L << 32, 1L << 32)));
    Parity.fails(
        "a NUL in a prefix",
        () -> {
          SavedModelBundle.load(half).session().save(args[1] + "/kept\0state");
          return "saved";
        });
    Parity.gives("megabytes kept", () -> forgetToClose(SavedModelBundle.load(half)));

    ConfigProto onCaller = ConfigProto.newBuilder().setInterOpParallelismThreads(-1).build();
    SavedModelBundle loop = load(args[0] + "/basic/loop", onCaller);
    RunOptions.Builder brief = RunOptions.newBuilder().setTimeoutInMs(50);
    Parity.fails("timeout, config wants the caller's thread", () -> endless(loop, brief.build()));
    Parity.fails(
        "timeout, options want the caller's thread",
        () -> endless(loop, brief.setInterOpThreadPool(-1).build()));
  }

  private static ConfigProto intraOp(int threads) {
    return ConfigProto.newBuilder().setIntraOpParallelismThreads(threads).build();
  }

  private static SavedModelBundle load(String path, ConfigProto config) {
    return SavedModelBundle.loader(path).withConfigProto(config).load();
  }

  private static Object endless(SavedModelBundle loop, RunOptions options) {
    String output = loop.function("serving_default").signature().getOutputs().get("i").name;
    return loop.session()
        .runner()
        .feed("serving_default_n", TInt64.scalarOf(Long.MAX_VALUE))
        .fetch(output)
        .setOptions(options)
        .run();
  }

  /** Drops 1,000 MB of inputs and results, and returns how much the process has grown. */
  private static long forgetToClose(SavedModelBundle model) throws IOException {
    long before = residentMegabytes();
    for (int i = 0; i < 500; i++) {
      model.call(Map.of("x", TFloat32.tensorOf(Shape.of(1 << 18))));
    }
    return residentMegabytes() - before;
  }

  private static long residentMegabytes() throws IOException {
    String status = Files.readString(Path.of("/proc/self/status"));
    return Long.parseLong(status.replaceFirst("(?s).*VmRSS:\\s*(\\d+).*", "$1")) >> 10;
  }
}
