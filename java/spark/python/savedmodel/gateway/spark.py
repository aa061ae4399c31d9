"""PySpark imports the class of a saved pipeline's stage by the name that it has in the JVM."""

from gateway.spark import SavedModelTransformer

__all__ = ["SavedModelTransformer"]
