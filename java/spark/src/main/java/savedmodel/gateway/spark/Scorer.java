package savedmodel.gateway.spark;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import savedmodel.gateway.SavedModelBundle;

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
    int joinedRows = joining.needsBatching() ? batchSize : 0;
    SavedModelBundle model = LoadedModels.forTask(url, tags, joinedRows, requiresTuned, python);
    return new Batches(
        rows, model.function(binding.signature()), binding, joining, batchSize, limitsWork);
  }
}
