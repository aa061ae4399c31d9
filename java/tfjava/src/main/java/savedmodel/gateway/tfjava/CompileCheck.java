package savedmodel.gateway.tfjava;

import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.Plugin;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import com.sun.source.util.Trees;
import javax.tools.Diagnostic;

/**
 * Fails a compilation that has the real TensorFlow Java on its classpath too. Where that library
 * comes first, it hides this module's classes, so no check at run time could warn the user. It is
 * public only for javac.
 */
public final class CompileCheck implements Plugin {
  /** Makes the plugin for javac, which finds it as a service. */
  public CompileCheck() {}

  /** {@return the artifact's name, which javac knows the plugin by} */
  @Override
  public String getName() {
    return "gateway-tfjava";
  }

  /** {@return true, so that the check runs without a {@code -Xplugin} option} */
  @Override
  public boolean autoStart() {
    return true;
  }

  /** Reports a conflict once, on the first file parsed, and does nothing if there is none. */
  @Override
  public void init(JavacTask task, String... args) {
    if (Classpath.CONFLICT == null) {
      return;
    }
    task.addTaskListener(
        new TaskListener() {
          private boolean reported;

          @Override
          public void finished(TaskEvent event) {
            if (event.getKind() == TaskEvent.Kind.PARSE && !reported) {
              reported = true;
              CompilationUnitTree file = event.getCompilationUnit();
              Trees.instance(task)
                  .printMessage(Diagnostic.Kind.ERROR, Classpath.CONFLICT, file, file);
            }
          }
        });
  }
}
