package savedmodel.gateway.spark;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Runs the model over one partition. Spark sends it with each task, so it carries all that a task
 * needs to know.
 */
record Scorer(
    String url,
    List<String> tags,
    boolean requiresTuned,
    PythonSetting python,
    Binding binding,
    Joining joining,
    int batchSize,
    boolean limitsWork)
    implements RowStep.Mapper {

  @Override
  public Iterator<InternalRow> map(Iterator<InternalRow> rows) {
    if (!rows.hasNext()) {
      return Collections.emptyIterator();
    }
    LoadedModels.Use use = useModel();
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> use.close());
    return batches(rows, use);
  }

  /** Scores a row, or returns null if it is skipped. Spark may ask for that outside any task. */
  @Nullable InternalRow one(InternalRow row) {
    try (LoadedModels.Use use = useModel()) {
      Batches scored = batches(List.of(row).iterator(), use);
      return scored.hasNext() ? scored.next() : null;
    }
  }

  private LoadedModels.Use useModel() {
    int joinedRows = joining.needsBatching() ? batchSize : 0;
    return LoadedModels.use(url, tags, joinedRows, requiresTuned, python);
  }

  private Batches batches(Iterator<InternalRow> rows, LoadedModels.Use use) {
    return new Batches(
        rows, use.model.function(binding.signature()), binding, joining, batchSize, limitsWork);
  }
}
