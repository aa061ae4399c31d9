"""Runs plans in child processes, since some settings belong to a process, and a plan may crash."""
