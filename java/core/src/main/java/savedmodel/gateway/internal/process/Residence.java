package savedmodel.gateway.internal.process;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Says where a model is loaded. Each new process gives the model a new one. */
final class Residence {
  /** The core's ids of versions, and its serials, stay far below these. */
  private static final int VERSION_BITS = 56;

  private static final int SERIAL_BITS = 22;

  final ProcessHost host;
  final long id;

  /** This counts the processes that the model has had before. */
  final int generation;

  /** This has the far side's number for each selector. */
  final Map<ProcessModel.Names, Long> selectors = new ConcurrentHashMap<>();

  Residence(ProcessHost host, long id, int generation) {
    this.host = host;
    this.id = id;
    this.generation = generation;
  }

  /** Converts the id of a version either way, so that two processes' ids never look alike. */
  long version(long other) {
    return other ^ ((long) generation << VERSION_BITS);
  }

  int serial(long far) {
    return (generation << SERIAL_BITS) + (int) far;
  }
}
