"""Parses the `gateway` command's arguments, and prints. The work is done by other packages."""
