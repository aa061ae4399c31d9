"""Holds one module for each command. `gateway._cli.main` lists them."""
