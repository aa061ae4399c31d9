package savedmodel.gateway.internal.values;

import org.jspecify.annotations.Nullable;

/** Reports an element of a caller's data that can be in no tensor. */
public final class Flaw extends Exception {
  private static final long serialVersionUID = 1;

  /** This is its place among the elements at its depth. */
  public final int index;

  /** This says what it is, as a noun phrase. */
  public final String what;

  public Flaw(String what, int index) {
    super(what, null, false, false);
    this.what = what;
    this.index = index;
  }

  public static Flaw unusable(@Nullable Object item, int index) {
    return new Flaw(
        item == null ? "a null" : "a value of type " + item.getClass().getTypeName(), index);
  }
}
