package savedmodel.gateway.internal.process;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Gives a handler a request's arguments, by their places from 1. Place 0 has its name. */
final class Request {
  final long id;
  private final @Nullable Object[] values;

  Request(long id, @Nullable Object[] values) {
    this.id = id;
    this.values = values;
  }

  String name() {
    return text(0);
  }

  String text(int place) {
    return (String) Objects.requireNonNull(values[place]);
  }

  long number(int place) {
    return (Long) Objects.requireNonNull(values[place]);
  }

  boolean flag(int place) {
    return number(place) != 0;
  }

  byte[] bytes(int place) {
    return Objects.requireNonNull(optionalBytes(place));
  }

  byte @Nullable [] optionalBytes(int place) {
    return (byte[]) values[place];
  }

  long[] numbers(int place) {
    return (long[]) Objects.requireNonNull(values[place]);
  }

  Object[] items(int place) {
    return (Object[]) Objects.requireNonNull(values[place]);
  }
}
