"""Rewrites partitions at reduced precision. Only a child process imports this, and NNCF."""
