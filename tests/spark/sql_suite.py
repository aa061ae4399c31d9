"""A stage as a SQL function."""

import pytest
from pyspark.sql import functions as sql

from gateway.spark import SavedModelTransformer
from spark.sessions import column, refusal, session  # noqa: F401
from support.models import model


@pytest.fixture
def f(spark):
    """Registers a signature as the function f, and returns a way to query it."""

    def register(signature, path="spark/columns", **params):
        stage = SavedModelTransformer(modelPath=model(path), signature=signature, **params)
        stage.register(spark, "f")
        return lambda query: [tuple(row) for row in spark.sql(query).collect()]

    return register


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("SELECT f(id) FROM range(3)", [(2,), (3,), (4,)]),
        ("SELECT F(1.5)", [(3.5,)]),
        ("SELECT f(x) FROM VALUES (1), (2) t(x)", [(3,), (4,)]),
        ("SELECT id FROM range(5) WHERE f(f(id)) > 7", [(4,)]),
        ("SELECT sum(f(id)) FROM range(3)", [(9,)]),
        ("SELECT f(id % 2), count(*) FROM range(3) GROUP BY f(id % 2)", [(2, 2), (3, 1)]),
        ("SELECT a.id, b.id FROM range(3) a JOIN range(3) b ON f(a.id) = b.id", [(0, 2)]),
        ("SELECT transform(array(id, 7), x -> f(x)) FROM range(1)", [([2, 9],)]),
        ("SELECT f(struct(id AS other, id * 2 AS X)) FROM range(2)", [(2,), (4,)]),
    ],
)
def test_it_works_wherever_a_function_does(f, query, wanted):
    assert sorted(f("", "spark/versions/2")(query)) == wanted


def test_it_gives_what_the_transformer_gives(spark):
    stage = SavedModelTransformer(modelPath=model("text/tokenizer"))
    stage.register(spark, "tokens")
    texts = spark.createDataFrame([("a b",), ("",), ("C é, d",)], "text string")
    both = stage.transform(texts).withColumn("y", sql.expr("tokens(text)"))
    assert both.schema["y"].dataType == both.schema["output_0"].dataType
    assert column(both) == column(both, "output_0")


def test_several_outputs_are_a_struct_and_bytes_stay_as_they_are(f):
    query = "SELECT r.n, hex(r.y) FROM (SELECT f(cast(X'FF0061' AS string)) r FROM range(1))"
    assert f("text")(query) == [(3, "FF0061")]


def test_the_arguments_are_the_columns_that_were_set_and_then_the_other_inputs(f):
    outputs = {"outputMapping": {"y": "a"}}
    assert f("pair", **outputs)("SELECT f(1, array(2, 3))") == [(6,)]
    assert f("pair", inputMapping={"b": "b"}, **outputs)("SELECT f(array(2, 3), 1)") == [(6,)]
    assert f("optional")("SELECT f(2)") == [(20,)]
    assert f("optional", inputMapping={"factor": "k"})("SELECT f(3, 2)") == [(6,)]


@pytest.mark.parametrize("argument", ["nullif(id, 1)", "if(id = 1, null, struct(id AS x))"])
def test_a_null_follows_the_stages_policy(f, argument):
    query = f"SELECT f({argument}) FROM range(0, 3, 1, 1)"
    for policy in "keep", "skip":
        assert f("int64", handleInvalid=policy)(query) == [(0,), (None,), (2,)]
    assert refusal(lambda: f("int64")(query)).startswith('Column "x" holds a null')


def test_a_wrong_call_is_refused_before_any_job(f, spark):
    f("int32")
    assert refusal(lambda: spark.sql("SELECT f(1, 2)")).startswith(
        "The function f(x) was given 2 arguments."
    )
    assert "must hold numbers" in refusal(lambda: spark.sql("SELECT f('a')"))
    assert 'no signature "absent"' in refusal(lambda: f("absent"))


def test_a_later_change_of_the_stage_does_not_change_its_function(spark):
    stage = SavedModelTransformer(modelPath=model("spark/versions/2"))
    stage.register(spark, "old")
    stage.setModelPath(model("spark/versions/010")).register(spark, "new")
    assert tuple(spark.sql("SELECT old(id), new(id) FROM range(1)").first()) == (2, 10)
