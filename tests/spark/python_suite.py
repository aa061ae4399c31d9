"""The PySpark class, in local mode."""

import os
import shutil
import sys

import pytest
from pyspark.errors import IllegalArgumentException
from pyspark.ml import Pipeline, PipelineModel, Transformer
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.tuning import ParamGridBuilder, TrainValidationSplit, TrainValidationSplitModel
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from gateway.spark import SavedModelTransformer
from spark.sessions import column, frame, session  # noqa: F401
from support import pages
from support.models import model
from support.processes import run
from support.spark import LOOPBACK, jars

pytestmark = pytest.mark.usefixtures("spark")

VALUES = {
    "tags": ["serve"],
    "signature": "text",
    "inputMapping": {"x": "words"},
    "outputMapping": {"y_bytes": "z", "n": "a", "y": "m"},
    "batchSize": 7,
    "handleInvalid": "keep",
    "assumeIndependentRows": True,
    "requireTuned": False,
}


def stage(**params):
    return SavedModelTransformer(modelPath=model("spark/columns"), **params)


def accessor(verb, name, transformer):
    return getattr(transformer, verb + name[0].upper() + name[1:])


def test_it_has_the_params_and_defaults_of_the_jvms_class():
    plain = SavedModelTransformer()
    assert [x.name for x in plain.params] == [x.name() for x in plain._java_obj.params()]
    assert not any(map(plain.isSet, plain.params))
    assert [accessor("get", name, plain)() for name in VALUES] == [
        *([], "", {}, {}),
        *(1024, "error", False, False),
    ]
    assert "skip or keep (default: error)" in plain.explainParams()


def test_a_param_is_set_by_keyword_by_setter_or_for_one_call():
    data = frame("string", "ab", None).toDF("words")
    by_setters = stage()
    for name, value in VALUES.items():
        assert accessor("set", name, by_setters)(value) is by_setters
    unset = stage()
    for result in (
        stage(**VALUES).transform(data),
        by_setters.transform(data),
        unset.transform(data, {unset.getParam(name): value for name, value in VALUES.items()}),
    ):
        assert (result.columns, column(result, "a")) == (["words", "z", "a", "m"], [2, None])
    assert not unset.isSet("signature")


def test_columns_are_added_one_by_one_and_a_copy_is_its_own():
    first = stage(signature="text").setInputCol("x", "x").setOutputCol("y", "b")
    second = first.copy().setOutputCol("n", "a")
    data = frame("string", "a")
    assert [x.transform(data).columns for x in (first, second)] == [["x", "b"], ["x", "b", "a"]]
    second.clear(second.outputMapping)
    assert second.transform(data).columns == ["x", "n", "y", "y_bytes"]


def test_a_wrong_param_is_named():
    with pytest.raises(TypeError, match=r'"inputMapping"\. Give a dict'):
        stage(inputMapping="x")
    with pytest.raises(TypeError, match="There is no param inputCol"):
        stage().setParams(inputCol="x")
    with pytest.raises(IllegalArgumentException, match="batchSize given invalid value 0"):
        stage(batchSize=0).transform(frame("int", 1))


def test_no_row_passes_through_python(spark):
    scored = stage(signature="int64").transform(spark.range(3).toDF("x"))
    assert "Python" not in scored._jdf.queryExecution().executedPlan().toString()


def test_a_saved_stage_keeps_its_params_in_both_languages(spark, tmp_path):
    (saved := stage(**VALUES)).save(str(tmp_path / "stage"))
    loaded = SavedModelTransformer.load(str(tmp_path / "stage"))
    assert {name: accessor("get", name, loaded)() for name in VALUES} == VALUES
    assert (loaded.uid, list(loaded.getOutputMapping())) == (saved.uid, ["y_bytes", "n", "y"])
    data = frame("string", "ab").toDF("words")
    in_jvm = spark._jvm.savedmodel.gateway.spark.SavedModelTransformer.load(str(tmp_path / "stage"))
    assert DataFrame(in_jvm.transform(data._jdf), spark).first() == loaded.transform(data).first()


def test_a_fitted_pipeline_is_saved_and_loaded_in_both_languages(spark, tmp_path):
    source = shutil.copytree(model("spark/versions/2"), tmp_path / "source")
    data = spark.createDataFrame([(x, float(x > 0)) for x in range(-5, 6)], "x int, label double")
    stages = [
        SavedModelTransformer(modelPath=source),
        VectorAssembler(inputCols=["y"], outputCol="features"),
        LogisticRegression(maxIter=10),
    ]
    Pipeline(stages=stages).fit(data).save(path := str(tmp_path / "pipeline"))
    shutil.rmtree(source)
    in_jvm = spark._jvm.org.apache.spark.ml.PipelineModel.load(path).transform(data._jdf)
    for result in PipelineModel.load(path).transform(data), DataFrame(in_jvm, spark):
        assert column(result) == list(range(-3, 8))
        assert column(result, "prediction") == column(data, "label")


class InPython(Transformer, DefaultParamsReadable, DefaultParamsWritable):
    def _transform(self, dataset):
        return dataset.withColumn("y", dataset.y * 2)


def test_a_pipeline_is_saved_although_another_stage_is_written_in_python(tmp_path):
    PipelineModel([stage(signature="int32"), InPython()]).save(str(tmp_path / "mixed"))
    assert column(PipelineModel.load(str(tmp_path / "mixed")).transform(frame("int", 4))) == [8]


def test_a_grid_search_chooses_among_models(spark, tmp_path):
    data = spark.range(20).selectExpr("id AS x", "id + 10.0D AS label")
    scorer = SavedModelTransformer(outputMapping={"y": "prediction"})
    paths = [str(model("spark/versions") / name) for name in ("2", "010")]
    grid = ParamGridBuilder().addGrid(scorer.modelPath, paths).build()
    search = TrainValidationSplit(
        estimator=Pipeline(stages=[scorer.setModelPath(paths[0])]),
        estimatorParamMaps=grid,
        evaluator=RegressionEvaluator(),
        seed=1,
    ).fit(data)
    assert search.validationMetrics == [8, 0]
    search.save(path := str(tmp_path / "search"))
    assert TrainValidationSplitModel.load(path).transform(data).first().prediction == 10


def program(folder, code, *options):
    """Runs it as `python app.py`, with no setting that names a Python to the gateway."""
    (folder / "tokenizer").symlink_to(model("text/tokenizer"))
    submit = " ".join(["--master local[1] -c spark.ui.enabled=false", *options, "pyspark-shell"])
    env = LOOPBACK | {"PYSPARK_SUBMIT_ARGS": submit, "GATEWAY_PYTHON": None, "VIRTUAL_ENV": None}
    env |= {"PYSPARK_PYTHON": None, "PATH": f"{shutil.which('java')[:-5]}:/usr/bin:/bin"}
    env |= {"PYTHONPATH": os.environ.get("PYTHONPATH")}  # it may choose another release
    return run(sys.executable, "-c", code, cwd=folder, env=env, timeout=300)


def test_the_manuals_examples_run_on_the_python_that_runs_pyspark(tmp_path):
    code = "".join(pages.example("spark.md", "python", x) for x in ("Pipeline(", ".register("))
    assert program(tmp_path, code, "--jars", jars()).stdout == pages.promised(code)


def test_a_missing_session_or_jar_is_named(spark, tmp_path):
    code = """if True:
        import gateway, pyspark.sql
        kind = gateway.spark.SavedModelTransformer
        for action in (kind, kind.read) * 2:
            try:
                action()
            except gateway.GatewayError as error:
                print(error)
            pyspark.sql.SparkSession.builder.getOrCreate()
    """
    first, *others = program(tmp_path, code).stdout.splitlines()
    scala = spark._jvm.scala.util.Properties.versionNumberString()[:4]
    assert "needs a running Spark session" in first
    assert [f"--packages savedmodel.gateway:gateway-spark_{scala}:0." in x for x in others] == [
        1
    ] * 3
