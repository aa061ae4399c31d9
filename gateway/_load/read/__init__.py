"""From a path to a load plan. Nothing here opens a session."""
