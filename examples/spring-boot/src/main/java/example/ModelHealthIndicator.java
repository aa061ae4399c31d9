package example;

import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.stereotype.Component;
import savedmodel.gateway.ModelStatus;
import savedmodel.gateway.SavedModelBundle;

/**
 * Shows the rollout at /actuator/health. A bad version or a lost folder meets every replica at
 * once, and each still answers, so neither takes the service down.
 */
@Component
class ModelHealthIndicator implements HealthIndicator {
  private final SavedModelBundle model;

  ModelHealthIndicator(SavedModelBundle model) {
    this.model = model;
  }

  @Override
  public Health health() {
    ModelStatus status = model.status();
    Health.Builder health = status.problem().isEmpty() ? Health.up() : Health.unknown();
    if (!status.isServing()) {
      health.outOfService();
    }
    status.version().ifPresent(version -> health.withDetail("version", version));
    status.pinned().ifPresent(version -> health.withDetail("pinned", version));
    status.loading().ifPresent(version -> health.withDetail("loading", version));
    status.lastRead().ifPresent(time -> health.withDetail("lastRead", time));
    status.problem().ifPresent(problem -> health.withDetail("problem", problem));
    status.fallback().ifPresent(why -> health.withDetail("fallback", why));
    return health
        .withDetail("backends", status.backends())
        .withDetail("since", status.since())
        .withDetail("rejected", status.rejected())
        .build();
  }
}
