package savedmodel.gateway;

/**
 * Chooses the thread that a model's calls run on. A call with a timeout always runs on the pool.
 */
public enum RunOn {
  /** Each signature times its real calls on both, and takes the quicker. */
  AUTO,
  /**
   * Calls run on the caller's thread. A graph that waits for its own queues or datasets can then
   * deadlock.
   */
  CALLER,
  /** Calls run on TensorFlow's inter-op pool. */
  POOL
}
