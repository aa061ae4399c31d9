"""Presents the loader to Java, which sends its requests through one function of bytes.

This package and `gateway.jvm` are the only code that imports JPype, or knows that a JVM may be the
host of this interpreter.
"""
