"""Holds one module for each command, and `gateway._cli.main` lists them.

A command imports what does its work only when it runs, so that all of them start quickly.
"""
