package savedmodel.gateway.internal.process;

import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import savedmodel.gateway.internal.host.Job;

/** Stands for a call that the far side has queued. Its results are sent as soon as it has ended. */
final class ProcessJob implements Job {
  private final Link link;
  private final long ticket;
  private final Reply reply;
  private final UnaryOperator<Object[]> noteLayout;

  ProcessJob(Link link, long ticket, long timeoutMillis, UnaryOperator<Object[]> noteLayout) {
    this.link = link;
    this.ticket = ticket;
    this.noteLayout = noteLayout;
    reply = link.post(timeoutMillis, "collect", ticket);
  }

  @Override
  public void whenEnded(Runnable action) {
    reply.whenEnded(action);
  }

  @Override
  public void cancel() {
    if (!reply.hasEnded()) {
      link.tell("cancel", ticket);
    }
  }

  private @Nullable Object[] outcome() {
    return (Object[]) Objects.requireNonNull(reply.value());
  }

  @Override
  public Object @Nullable [] layout() {
    return outcome()[0] instanceof Object[] described ? noteLayout.apply(described) : null;
  }

  @Override
  public Object[] collect(Object @Nullable [] into) {
    return (Object[]) Objects.requireNonNull(outcome()[1]);
  }

  @Override
  public void discard() {
    cancel();
  }
}
