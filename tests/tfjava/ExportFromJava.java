import java.io.IOException;
import org.tensorflow.Graph;
import org.tensorflow.Operand;
import org.tensorflow.SavedModelBundle;
import org.tensorflow.Session;
import org.tensorflow.Signature;
import org.tensorflow.ndarray.Shape;
import org.tensorflow.op.Ops;
import org.tensorflow.op.core.Placeholder;
import org.tensorflow.op.core.VarHandleOp;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.family.TType;

/** Writes a model with TensorFlow Java's own exporter, so it compiles against that one alone. */
public final class ExportFromJava {
  private ExportFromJava() {}

  /** Takes the folder to write. */
  public static void main(String[] args) throws IOException {
    try (Graph graph = new Graph();
        Session session = new Session(graph)) {
      Ops tf = Ops.create(graph);
      var x = tf.withName("x").placeholder(TFloat32.class, Placeholder.shape(Shape.of(-1)));
      var weight = tf.withName("weight").variable(tf.constant(3f));
      tf.withName("step").assignAdd(weight, tf.constant(1f));
      var y = tf.withName("y").math.mul(x, weight);
      var halves = tf.withName("halves").split(tf.constant(0), x, 2L).output();
      tf.withName("joined").math.add(halves.get(0), halves.get(1));
      tf.withName("idle").noOp();

      readable(tf, "ints", tf.constant(new int[] {1, 2}));
      readable(tf, "text", tf.constant("hello"));
      readable(tf, "flag", tf.constant(true));
      readable(tf, "product", tf.constant(0.25));
      Operand<?> handle = readable(tf, "long", tf.constant(7L));
      variable(tf, "unread", tf.constant(5));

      Signature multiply = Signature.builder().input("same", x).output("product", y).build();
      Signature same = Signature.builder("same").input("same", x).output("same", y).build();
      Signature state = Signature.builder().key("state").output("value", handle).build();
      session.initialize();
      SavedModelBundle.exporter(args[0])
          .withSession(session)
          .withSignatures(multiply, same, state)
          .export();
    }
  }

  /**
   * The exporter saves no resource variable, so the node "fill_NAME" gives this one its value. That
   * node has a handle of its own, since TensorFlow Java may fail to fetch one that is assigned to.
   */
  private static <T extends TType> Operand<?> variable(Ops tf, String name, Operand<T> value) {
    VarHandleOp.Options shared = VarHandleOp.sharedName(name);
    tf.withName("fill_" + name)
        .assignVariableOp(tf.varHandleOp(value.type(), value.shape(), shared), value);
    return tf.withName(name).varHandleOp(value.type(), value.shape(), shared);
  }

  private static <T extends TType> Operand<?> readable(Ops tf, String name, Operand<T> value) {
    Operand<?> handle = variable(tf, name, value);
    tf.readVariableOp(handle, value.type());
    return handle;
  }
}
