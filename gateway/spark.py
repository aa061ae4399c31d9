"""Scores a PySpark DataFrame with a SavedModel. The JVM does the work, so no row enters Python."""

import sys
from collections.abc import Mapping, Sequence
from importlib import metadata
from os import PathLike, fspath
from typing import Any, Self

from pyspark import SparkContext, keyword_only
from pyspark.ml.param import Param, Params, TypeConverters
from pyspark.ml.util import JavaMLReadable, JavaMLReader, JavaMLWritable
from pyspark.ml.wrapper import JavaTransformer
from pyspark.sql import SparkSession
from pyspark.sql.utils import is_remote

from gateway._errors import GatewayError, StatusCode

__all__ = ["SavedModelTransformer"]


def _java_class() -> Any:
    context = SparkContext._active_spark_context
    if is_remote():
        raise GatewayError(
            "SavedModelTransformer needs the JVM of a classic Spark session, and this is Spark "
            "Connect. Call gateway.load inside predict_batch_udf instead.",
            StatusCode.UNIMPLEMENTED,
        )
    if context is None:
        raise GatewayError(
            "SavedModelTransformer needs a running Spark session. Call "
            "SparkSession.builder.getOrCreate() first.",
            StatusCode.FAILED_PRECONDITION,
        )
    jvm = context._jvm
    found = jvm.savedmodel.gateway.spark.SavedModelTransformer
    if type(found).__name__ == "JavaPackage":  # as Py4J calls any name that is no class
        scala = jvm.scala.util.Properties.versionNumberString().rpartition(".")[0]
        name = f"savedmodel.gateway:gateway-spark_{scala}:{metadata.version('savedmodel-gateway')}"
        raise GatewayError(
            f"The jar gateway-spark is not on Spark's classpath. Start Spark with --packages {name}"
            ", or set spark.jars.packages to that before the session begins.",
            StatusCode.FAILED_PRECONDITION,
        )
    jvm.System.setProperty("gateway.pyspark.python", sys.executable)  # for PythonSetting.java
    return found


def _to_path(value: str | PathLike[str]) -> str:
    return fspath(value)


def _to_mapping(value: object) -> dict[str, str]:
    if isinstance(value, Mapping) and all(isinstance(x, str) for x in (*value, *value.values())):
        return dict(value)
    raise TypeError(f"Give a dict from the model's names to columns' names, not {value!r}.")


def _from_java(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value if isinstance(value, str | int) else list(value)


def _param(name: str, doc: str, converter: Any) -> Any:
    return Param(Params._dummy(), name, doc, converter)


class _Reader(JavaMLReader):
    @classmethod
    def _load_java_obj(cls, _: object) -> Any:
        return _java_class()


class SavedModelTransformer(JavaTransformer, JavaMLReadable, JavaMLWritable):
    """Feeds columns to a signature of a SavedModel, and appends its outputs as columns.

        stage = SavedModelTransformer(modelPath="tokenizer", inputMapping={"text": "sentence"})
        stage.transform(sentences).show()

    `explainParams()` describes the params. A saved stage also loads in Scala and Java.
    """

    modelPath = _param("modelPath", "the model's folder or archive, as a Hadoop path", _to_path)
    tags = _param("tags", "the meta graph's tags, if not the default", TypeConverters.toListString)
    signature = _param("signature", "its key, if not the default", TypeConverters.toString)
    inputMapping = _param("inputMapping", "the column of each input", _to_mapping)
    outputMapping = _param("outputMapping", "the column of each output to keep", _to_mapping)
    batchSize = _param("batchSize", "the most rows in a call", TypeConverters.toInt)
    handleInvalid = _param(
        "handleInvalid", "for a null input: error, skip or keep", TypeConverters.toString
    )
    assumeIndependentRows = _param(
        "assumeIndependentRows",
        "whether to batch whatever the graph shows",
        TypeConverters.toBoolean,
    )
    requireTuned = _param(
        "requireTuned", "whether a task fails if it cannot run tuned", TypeConverters.toBoolean
    )

    @keyword_only
    def __init__(
        self,
        *,
        modelPath: str | PathLike[str] | None = None,
        tags: Sequence[str] | None = None,
        signature: str | None = None,
        inputMapping: Mapping[str, str] | None = None,
        outputMapping: Mapping[str, str] | None = None,
        batchSize: int | None = None,
        handleInvalid: str | None = None,
        assumeIndependentRows: bool | None = None,
        requireTuned: bool | None = None,
    ) -> None:
        super().__init__()
        self._java_obj = _java_class()(self.uid)
        self._transfer_params_from_java()  # the defaults
        self.setParams(**self._input_kwargs)

    def setParams(self, **params: Any) -> Self:
        """Takes the constructor's arguments. None leaves a param as it is."""
        if unknown := [name for name in params if not self.hasParam(name)]:
            names = ", ".join(param.name for param in self.params)
            raise TypeError(f"There is no param {unknown[0]}. The params are: {names}.")
        self._set(**{name: value for name, value in params.items() if value is not None})
        return self

    def setModelPath(self, value: str | PathLike[str]) -> Self:
        return self.setParams(modelPath=value)

    def setTags(self, value: Sequence[str]) -> Self:
        return self.setParams(tags=value)

    def setSignature(self, value: str) -> Self:
        return self.setParams(signature=value)

    def setInputMapping(self, value: Mapping[str, str]) -> Self:
        return self.setParams(inputMapping=value)

    def setOutputMapping(self, value: Mapping[str, str]) -> Self:
        return self.setParams(outputMapping=value)

    def setInputCol(self, name: str, column: str) -> Self:
        """Adds one entry to `inputMapping`."""
        return self.setInputMapping(self.getInputMapping() | {name: column})

    def setOutputCol(self, name: str, column: str) -> Self:
        """Adds one entry to `outputMapping`."""
        return self.setOutputMapping(self.getOutputMapping() | {name: column})

    def setBatchSize(self, value: int) -> Self:
        return self.setParams(batchSize=value)

    def setHandleInvalid(self, value: str) -> Self:
        return self.setParams(handleInvalid=value)

    def setAssumeIndependentRows(self, value: bool) -> Self:
        return self.setParams(assumeIndependentRows=value)

    def setRequireTuned(self, value: bool) -> Self:
        return self.setParams(requireTuned=value)

    def getModelPath(self) -> str:
        return str(self.getOrDefault(self.modelPath))

    def getTags(self) -> list[str]:
        return list(self.getOrDefault(self.tags))

    def getSignature(self) -> str:
        return str(self.getOrDefault(self.signature))

    def getInputMapping(self) -> dict[str, str]:
        return dict(self.getOrDefault(self.inputMapping))

    def getOutputMapping(self) -> dict[str, str]:
        return dict(self.getOrDefault(self.outputMapping))

    def getBatchSize(self) -> int:
        return int(self.getOrDefault(self.batchSize))

    def getHandleInvalid(self) -> str:
        return str(self.getOrDefault(self.handleInvalid))

    def getAssumeIndependentRows(self) -> bool:
        return bool(self.getOrDefault(self.assumeIndependentRows))

    def getRequireTuned(self) -> bool:
        return bool(self.getOrDefault(self.requireTuned))

    def register(self, spark: SparkSession, name: str) -> None:
        """Makes the stage, with the params that it has now, a function in the session's SQL."""
        self._to_java().register(spark._jsparkSession, name)

    @classmethod
    def read(cls) -> JavaMLReader:
        return _Reader(cls)

    def _make_java_param_pair(self, param: Param, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return super()._make_java_param_pair(param, value)
        ordered = SparkContext._active_spark_context._jvm.java.util.LinkedHashMap()
        ordered.update(value)  # PySpark's own conversion would lose the columns' order
        return self._java_obj.getParam(param.name).w(ordered)

    def _transfer_params_from_java(self) -> None:
        """PySpark's own method would leave a default map or array as a Java object."""
        for param in self.params:
            known = self._java_obj.getParam(param.name)
            if self._java_obj.isSet(known):
                self._set(**{param.name: _from_java(self._java_obj.getOrDefault(known))})
            if self._java_obj.hasDefault(known):
                self._setDefault(**{param.name: _from_java(self._java_obj.getDefault(known).get())})
