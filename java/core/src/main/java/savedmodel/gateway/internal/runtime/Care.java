package savedmodel.gateway.internal.runtime;

/** Says how much is done to be sure of a runtime in the cache. */
public enum Care {
  /** A file that has the size and the time that it was left with is taken to be intact. */
  USUAL,
  /** Every file is checked against its checksum. */
  THOROUGH,
  /** The files are also forced to the disk, so that no later start needs to check them. */
  DURABLE
}
