package savedmodel.gateway.internal.jni;

/** Says that a watched model has moved on from the version that a call named. Nothing has run. */
public final class Superseded extends RuntimeException {
  /** The core gives this in place of a status code; see {@code native/core/util/error.h}. */
  static final int CODE = -1;

  private static final long serialVersionUID = 1;

  public Superseded() {
    super(null, null, false, false);
  }
}
