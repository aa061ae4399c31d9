"""Writes a model's folder in one step, and saves a running model into one, for both languages."""

from pathlib import Path

from gateway._load.plan import Origin


def save_before_unloading(hold: int, origin: Origin, folder: Path) -> None:
    """Saves what can be kept of a watched version, which may have to be brought back."""
    from gateway._save import saving  # a plain load need not wait for the import

    saving.save(hold, 0, origin, folder, None, partial=True)
