"""Presents the loader to Java, which sends its requests through one function of bytes.

This package and `gateway.jvm` are the only code that imports JPype, or asks whether a JVM is the
host of this interpreter.
"""
