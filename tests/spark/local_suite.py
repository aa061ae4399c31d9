"""The transformer in local mode. PySpark is only the remote control: the work is the JVM's."""

import contextlib
import datetime
import itertools
import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.errors import AnalysisException
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Matrices, Vectors
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from spark.sessions import column, frame, refusal, session  # noqa: F401
from support import tuning
from support.models import model


def ours():
    return SparkSession.active()._jvm.savedmodel.gateway.spark.SavedModelTransformer


def stage(signature="", path=None):
    return ours()().setModelPath(str(path or model("spark/columns"))).setSignature(signature)


def vouched(signature):
    """These signatures tell each row how large its batch is."""
    return stage(signature).setAssumeIndependentRows(True)


def array_of(kind, *items):
    gateway = SparkSession.active().sparkContext._gateway
    array = gateway.new_array(getattr(gateway.jvm, kind), len(items))
    for i, item in enumerate(items):
        array[i] = item
    return array


def apply(transformer, data):
    result = DataFrame(transformer.transform(data._jdf), data.sparkSession)
    assert transformer.transformSchema(data._jdf.schema()).json() == result._jdf.schema().json()
    return result


pytestmark = pytest.mark.usefixtures("spark")


@pytest.mark.parametrize(
    ("dtype", "given", "values", "kind"),
    [
        ("float16", "double", [0.5, -2.0], "float"),
        ("bfloat16", "int", [3, -2], "float"),
        ("float32", "float", [1.5, float("inf")], "float"),
        ("float64", "double", [0.1, 1e300], "double"),
        ("float64", "decimal(5,2)", [Decimal("1.25"), Decimal(-3)], "double"),
        ("int8", "tinyint", [-128, 127], "int"),
        ("int16", "smallint", [-32768, 32767], "int"),
        ("int32", "double", [-(2.0**31), 7.0], "int"),
        ("int64", "bigint", [-(2**63), 2**63 - 1], "bigint"),
        ("int64", "decimal(20,0)", [Decimal(2**62 + 1), Decimal(-1)], "bigint"),
        ("uint8", "int", [0, 255], "int"),
        ("uint16", "int", [0, 65535], "int"),
        ("uint32", "bigint", [0, 2**32 - 1], "bigint"),
        ("uint64", "double", [0.0, 2.0**63], "decimal(20,0)"),
        ("bool", "boolean", [True, False], "boolean"),
        ("string", "string", ["", "é模😀"], "string"),
    ],
)
def test_every_type_comes_back_alone_and_in_arrays(dtype, given, values, kind):
    data = frame(given, *values).withColumn("pair", sql.array("x", "x"))
    pairs = stage(f"{dtype}_pairs").setInputCol("x", "pair").setOutputCol("y", "ys")
    result = apply(pairs, apply(stage(dtype), data))
    assert result.dtypes[2:] == [("y", kind), ("ys", f"array<{kind}>")]
    assert [(row.y, row.ys) for row in result.collect()] == [(x, [x, x]) for x in values]


def test_bytes_that_are_not_text_stay_as_they_are():
    data = frame("binary", b"\xff\x00a").withColumn("other", sql.col("x").cast("string"))
    result = apply(stage("text"), data)
    assert result.dtypes[2:] == [("n", "int"), ("y", "string"), ("y_bytes", "binary")]
    shown = result.select("n", sql.hex("y"), sql.hex("y_bytes"), sql.hex("other")).first()
    assert tuple(shown) == (3, "FF0061", "FF0061", "FF0061")


@pytest.mark.parametrize(
    ("signature", "kind", "values", "expected"),
    [
        ("column", "int", [1, 2], [[2], [4]]),
        (
            "three",
            "vector",
            [Vectors.dense(1, 2, 3), Vectors.sparse(3, {1: 5})],
            [[2, 4, 6], [0, 10, 0]],
        ),
        ("square", "array<array<int>>", [[[1, 2], [3, 4]]], [[[2, 4], [6, 8]]]),
        ("square", "array<float>", [[1.0, 2.0, 3.0, 4.0]], [[[2, 4], [6, 8]]]),
        ("square", "vector", [Vectors.dense(1, 2, 3, 4)], [[[2, 4], [6, 8]]]),
        ("any_matrix", "array<array<int>>", [[], [[]], [[1], [2]]], [[], [[]], [[2], [4]]]),
        ("any_rank", "array<array<int>>", [[[1], [2]], [[3], [4]]], [[2, 4], [6, 8]]),
        ("any_rank", "int", [1, 2], [[2], [4]]),
        ("ragged", "array<array<string>>", [[["a"], [], ["b", "c"]], [], [[]]], None),
        ("ragged_pairs", "array<array<int>>", [[[1, 2], [3, 4]], [], [[5, 6]]], None),
    ],
)
def test_shapes(signature, kind, values, expected):
    assert column(apply(stage(signature), frame(kind, *values))) == (expected or values)


def test_a_sparse_input_takes_vectors():
    data = frame(
        "vector", Vectors.sparse(3, {2: 5}), None, Vectors.sparse(3, {}), Vectors.dense(1, 0, 3)
    )
    result = apply(stage("sparse").setOutputCol("y", "y").setHandleInvalid("keep"), data)
    assert column(result) == [[0, 0, 5], None, [0, 0, 0], [1, 0, 3]]


def test_an_optional_input_is_fed_only_when_it_is_set():
    data = frame("int", 1, 2).withColumn("factor", sql.lit(3))
    assert column(apply(stage("optional"), data)) == [10, 20]
    assert column(apply(stage("optional").setInputCol("factor", "FACTOR"), data)) == [3, 6]


def test_a_batch_ends_at_its_size_and_where_the_shape_changes():
    values = [[1], [2], [3], [4], [5, 6], [7, 8], [], [9]]
    result = apply(vouched("any_length").setBatchSize(3), frame("array<int>", *values))
    assert column(result, "batch") == [3, 3, 3, 1, 2, 2, 1, 1]
    assert column(result) == [[2 * x for x in row] for row in values]


def test_by_default_a_batch_starts_small_and_has_fewer_rows_beside_a_long_one(spark):
    texts = ["long " * 20_000 if number == 3000 else "short" for number in range(4000)]
    data = spark.createDataFrame([(text,) for text in texts], "x string").coalesce(1)
    sizes = column(apply(vouched("texts"), data), "batch")
    assert (sizes[0], max(sizes) > 64, sizes[3000] <= 8) == (8, True, True)
    assert set(column(apply(vouched("texts").setBatchSize(1000), data), "batch")) == {1000}


def test_a_batch_ends_at_16_mib(spark):
    data = spark.range(0, 5, 1, 1).select(sql.array_repeat(sql.col("id"), 1 << 20).alias("x"))
    result = apply(vouched("any_length").setOutputCol("batch", "batch"), data)
    assert column(result.select("batch"), "batch") == [2, 2, 2, 2, 1]


def test_by_default_a_row_whose_answer_shows_its_batch_runs_alone():
    assert column(apply(stage("texts"), frame("string", *"abc")), "batch") == [1, 1, 1]


@pytest.mark.parametrize("signature", ["padded", "pooled", "scaled"])
def test_a_rows_answer_does_not_depend_on_its_partition(spark, signature):
    counts = [1 + (number * 7) % 11 for number in range(500)]
    data = spark.createDataFrame([(" w" * count, count) for count in counts], "x string, n int")
    for partitions in 1, 8:
        rows = apply(stage(signature, model("spark/words")), data.repartition(partitions)).collect()
        wanted = {"padded": lambda n: [1] * n, "pooled": lambda _: 1, "scaled": lambda _: 1}[
            signature
        ]
        assert (len(rows), [row for row in rows if row.y != wanted(row.n)]) == (500, [])


def test_a_tuned_encoder_gives_rows_of_any_length_the_answers_that_they_get_alone(spark, tmp_path):
    calls, outcomes = tuning.recorded("padding/open")
    path = tuning.force(
        model("padding/open"), tmp_path, [tuning.request(calls["usual"], "skips_mean")], "engine"
    )
    names = [f"length_{(1, 2, 2, 2, 11, 6, 24, 3, 3)[number % 9]}" for number in range(300)]
    rows = [(x, calls[x]["ids"][0].tolist(), calls[x]["mask"][0].tolist()) for x in names]
    rows.insert(5, ("null", None, [1.0]))
    data = spark.createDataFrame(rows, "name string, ids array<int>, mask array<float>")
    scored = apply(stage("skips_mean", path).setHandleInvalid("keep"), data).collect()
    assert ([row.name for row in scored], scored.pop(5).y) == ([row[0] for row in rows], None)
    wanted = np.concatenate([outcomes["skips_mean", name]["y"] for name in names])
    assert tuning.is_close(np.float32([row.y for row in scored]), wanted)


def test_a_row_that_fails_among_those_of_one_length_fails_the_job():
    scored = apply(stage("numbers", model("spark/words")), frame("string", "1", "2", "x", "3"))
    assert 'The model failed on column "x"' in refusal(scored.collect)


def test_a_model_traced_for_one_row_gets_one_at_a_time():
    result = apply(stage("one_row"), frame("array<int>", [1, 2], [3, 4]))
    assert [(row.y, row.batch) for row in result.collect()] == [([2, 4], 1), ([6, 8], 1)]


def test_a_partition_is_read_only_as_far_as_needed(spark):
    endless = spark.range(0, 10**15, 1, 1).toDF("x")
    assert column(apply(stage("int64"), endless).limit(3)) == [0, 1, 2]
    assert column(apply(stage("int64"), endless.limit(0))) == []


def test_tasks_queries_and_transformers_share_one_loaded_model(spark):
    data = spark.range(0, 4, 1, 4).select(sql.array_repeat("id", 8).alias("x"))
    calls = [column(apply(stage(path=model("spark/network")), data), "call") for _ in range(2)]
    first = min(calls[0])
    assert sorted(calls[0]) + sorted(calls[1]) == list(range(first, first + 8))


def fetch(url):
    """Calls Shipping.fetch as a task does. No task downloads in local mode, so it is reflected."""
    loader = ours()().getClass().getClassLoader()
    methods = loader.loadClass("savedmodel.gateway.spark.Shipping").getDeclaredMethods()
    (method,) = (each for each in methods if each.getName() == "fetch")
    method.setAccessible(True)
    return method.invoke(None, array_of("java.lang.Object", url)).toString()


def test_a_download_delays_only_fetches_of_the_same_file(tmp_path):
    other = shutil.copytree(model("spark/versions") / "2", tmp_path / "other")
    (other / "note").write_text("With this file, it is a model that no task has fetched yet.")
    transformer, data = stage(path=other), frame("int", 1)
    transformer.transformSchema(data._jdf.schema())
    with ThreadPoolExecutor() as threads, socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        download = threads.submit(fetch, f"spark://127.0.0.1:{silent.getsockname()[1]}/files/slow")
        with silent.accept()[0]:
            same = threads.submit(fetch, (tmp_path / "slow").as_uri())
            assert threads.submit(lambda: column(apply(transformer, data))).result(60) == [3]
            assert not wait([download, same], timeout=1).done
        assert "could not be copied from the driver" in refusal(download.result)
        assert same.result() == str(tmp_path / "slow")


def test_other_columns_pass_through_with_their_names_and_metadata(spark):
    rows = [(1, {"k": [None, "v"]}, (2, "s"), datetime.date(2020, 2, 29), None, ["p", None])]
    schema = (
        "x int, `a.b` map<string, array<string>>, s struct<n: int, t: string>, d date, e void, "
    )
    data = spark.createDataFrame(rows, schema + "f array<string>").withMetadata(
        "d", {"unit": "day"}
    )
    data = data.select("*", "s")
    result = apply(stage("int32"), data)
    assert result.schema.fields[:-1] == data.schema.fields
    assert tuple(result.first()) == (*data.first(), 1)


def stored(data):
    """Returns each row's bytes as Spark stores them, since `collect` would convert the values."""
    rows = data._jdf.queryExecution().executedPlan().executeCollect()
    return [bytes(row.getBytes()).hex() for row in rows]


def assert_untouched(data, transformer=None):
    """Checks every column of the data. A batch has several rows, to show any shared buffer."""
    result = apply(transformer or stage("int64").setInputCol("x", "id").setBatchSize(3), data)
    kept = result.drop(*list(result._jdf.columns())[len(data._jdf.columns()) :])
    assert kept._jdf.schema().json() == data._jdf.schema().json()
    assert stored(kept) == stored(data)


def everywhere(data):
    """Adds columns that hold the column v in each kind of container, and one with nulls."""
    return data.selectExpr(
        "*",
        "array(v, null) AS in_array",
        "named_struct('v', v, 'id', id) AS in_struct",
        "map(id, v) AS in_map",
        "array(named_struct('m', map('k', array(v)))) AS deep",
        "if(id % 2 = 0, v, null) AS sometimes",
    )


@contextlib.contextmanager
def setting(name, value):
    SparkSession.active().conf.set(name, value)
    try:
        yield
    finally:
        SparkSession.active().conf.unset(name)


def since(release, *values):
    older = tuple(map(int, pyspark.__version__.split(".")[:2])) < release
    return pytest.param(*values, marks=pytest.mark.skipif(older, reason="Spark lacks the type"))


NOT_TEXT = "cast(concat(X'FF00C3', cast(cast(id AS string) AS binary)) AS string)"
DAY_TIME = ["DAY", "HOUR", "MINUTE", "SECOND"]
INTERVALS = ["YEAR", "MONTH", "YEAR TO MONTH", *DAY_TIME]
INTERVALS += [f"{start} TO {end}" for start, end in itertools.combinations(DAY_TIME, 2)]


@pytest.mark.parametrize(
    "value",
    [
        NOT_TEXT,
        since((4, 0), f"collate({NOT_TEXT}, 'UTF8_LCASE')"),
        f"map({NOT_TEXT}, 1, cast(X'FE' AS string), 2, cast(X'FD' AS string), 3)",
        "date_add(DATE '1582-10-08', cast(id AS int))",
        "date_from_unix_date(cast(2147483647 - id AS int))",
        "TIMESTAMP '1582-10-10 01:02:03.456789'",
        "TIMESTAMP '1500-03-01 00:00:00Z' - make_dt_interval(cast(id AS int))",
        "timestamp_micros(-9223372036854775808 + id)",
        "TIMESTAMP '2021-11-07 07:30:00Z' + make_dt_interval(0, cast(id AS int))",
        "array(TIMESTAMP_NTZ '1582-10-10 01:02:03', TIMESTAMP_NTZ '2021-03-14 02:30:00')",
        "struct({})".format(", ".join(f"cast(id - 2 AS INTERVAL {i})" for i in INTERVALS)),
        "make_interval(1, -2, 3, cast(id AS int), 5, 6, 7.000008)",
        "struct(cast(id / 7 AS decimal(5, 4)), -99999999999999999999999999999999999999BD)",
        "struct(cast(id AS tinyint), cast(id AS smallint), id = 1, X'', X'FF')",
        since((4, 0), "parse_json(concat('{\"a\": [1.10, null, ', id, ']}'))"),
        "null",
        since((4, 0), "struct()"),
        "named_struct('a', id, 'a', 'again', 'A.`b', 2)",
    ],
)
def test_a_value_passes_through_bit_for_bit(spark, value):
    assert_untouched(everywhere(spark.range(0, 5, 1, 1).selectExpr("id", f"{value} AS v")))


@pytest.mark.parametrize(
    ("switch", "value"),
    [
        since(
            (4, 0),
            "preserveCharVarcharTypeInfo",
            "struct(cast(id AS char(3)), cast(id AS varchar(3)))",
        ),
        since((4, 1), "timeType.enabled", "cast(TIME '23:59:59.123456' AS TIME(3))"),
        since((4, 2), "geospatial.enabled", f"st_geomfromwkb(X'0101000000{'00' * 16}')"),
    ],
)
def test_a_type_behind_a_setting_passes_through(spark, switch, value):
    with setting(f"spark.sql.{switch}", True):
        assert_untouched(everywhere(spark.range(0, 5, 1, 1).selectExpr("id", f"{value} AS v")))


@pytest.mark.parametrize(
    "values",
    [
        np.array([0x7FC00123, 0xFFC00001, 0x7F800001, 1 << 31], np.uint32).view(np.float32),
        np.array([0x7FF8 << 48 | 5, 0x7FF0 << 48 | 1, 1 << 63], np.uint64).view(np.float64),
        pa.array([[(2, "a"), (1, "b"), (2, "c")], []], pa.map_(pa.int32(), pa.string())),
        pa.array([[(0.0, 1), (-0.0, 2), (np.nan, 3)]], pa.map_(pa.float64(), pa.int32())),
    ],
    ids=["float NaNs", "double NaNs", "repeated keys", "zeros as keys"],
)
def test_a_value_that_only_a_file_can_hold_passes_through(spark, tmp_path, values):
    table = pa.table({"id": range(len(values)), "v": values})
    pq.write_table(table, tmp_path / "rows.parquet", use_dictionary=False)
    assert_untouched(everywhere(spark.read.parquet(str(tmp_path))))


def test_vectors_matrices_and_a_tables_chars_pass_through(spark):
    rows = [
        (0, Vectors.sparse(3, {1: -0.0}), Matrices.dense(1, 2, [1, 2])),
        (1, Vectors.dense(1, 2), Matrices.sparse(1, 1, [0, 1], [0], [3])),
    ]
    assert_untouched(everywhere(spark.createDataFrame(rows, ["id", "v", "matrix"])))
    spark.sql("CREATE TABLE chars (id int, c char(3), s struct<v: varchar(2)>) USING parquet")
    spark.sql("INSERT INTO chars VALUES (1, 'a', struct('b'))")
    assert_untouched(spark.table("chars"))


@pytest.mark.parametrize(
    ("signature", "value"),
    [
        since((4, 0), "string", f"collate({NOT_TEXT}, 'UNICODE_CI')"),
        ("ragged", f"array(array({NOT_TEXT}), array())"),
        ("float32", "cast(id / 7 AS decimal(30, 25))"),
    ],
)
def test_an_input_column_passes_through(spark, signature, value):
    assert_untouched(spark.range(0, 5, 1, 1).selectExpr(f"{value} AS x"), stage(signature))


def test_odd_and_repeated_names_pass_through(spark):
    names = ["id", "a.b", "`", "twice", "twice", "TWICE", "_0", "", "row", "*"]
    values = (f"id + {number}" for number in range(len(names)))
    assert_untouched(spark.range(0, 5, 1, 1).selectExpr(*values).toDF(*names))


@pytest.mark.parametrize("mode", ["CODEGEN_ONLY", "NO_CODEGEN"])
def test_a_wide_row_passes_through_with_or_without_generated_code(spark, mode):
    values = (f"struct({NOT_TEXT}, id + {number}) AS c{number}" for number in range(120))
    with setting("spark.sql.codegen.factoryMode", mode):
        assert_untouched(spark.range(0, 5, 1, 1).selectExpr("id", *values))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT s.b FROM {rows}",
        "SELECT e.b FROM {rows} LATERAL VIEW explode(list) AS e",
        "SELECT count(*) FROM (SELECT /*+ REPARTITION(2) */ * FROM {rows})",
        "SELECT max(s.b), y % 2 FROM {rows} GROUP BY 2",
        "SELECT * FROM {rows} ORDER BY y DESC LIMIT 2",
        "SELECT * FROM {rows} WHERE y IN (SELECT /*+ MERGE(r) */ id * 2 FROM range(9) r)",
        "SELECT l.s.b, r.y FROM {rows} l JOIN {rows} r ON l.y = r.id + 1",
        "SELECT y FROM {rows} UNION ALL SELECT s.a FROM {rows}",
    ],
)
def test_a_later_step_of_the_query_gets_the_right_values(spark, query):
    """Spark's optimizer rewrites the transformer's step together with the steps that follow it."""
    data = spark.range(0, 5, 1, 2).selectExpr(
        "id", "named_struct('a', id + 10, 'b', concat('b', id)) AS s", "array(s, s) AS list"
    )
    scored = apply(stage("int64").setInputCol("x", "id"), data)
    found, expected = (
        sorted(spark.sql(query, rows=rows).collect())
        for rows in (scored, data.withColumn("y", data.id))
    )
    assert found == expected


def test_a_column_of_the_earlier_dataframe_is_refused_as_spark_refuses_any(spark):
    data = spark.range(3).toDF("x")
    with pytest.raises(AnalysisException):
        apply(stage("int64"), data).where(data.x > 1)


def with_nulls(spark):
    rows = [(1, [1, 1]), (None, [2, 2]), (3, [3, None]), (4, None), (5, [5, 5]), (None, None)]
    data = spark.createDataFrame(rows, "left int, right array<int>").coalesce(1)
    pair = stage("pair").setInputCol("a", "left").setInputCol("b", "right")
    return pair.setOutputCol("y", "y"), data


@pytest.mark.parametrize("batch_size", [1, 2, 100])
def test_nulls_are_skipped_or_kept(spark, batch_size):
    pair, data = with_nulls(spark)
    pair.setBatchSize(batch_size)
    assert column(apply(pair.setHandleInvalid("skip"), data)) == [3, 15]
    assert column(apply(pair.setHandleInvalid("keep"), data)) == [3, None, None, None, 15, None]


def test_a_null_names_its_column(spark):
    pair, data = with_nulls(spark)
    assert refusal(apply(pair, data).collect).startswith('Column "left" holds a null')
    assert refusal(apply(pair, data.where("left = 3")).collect).startswith('Column "right" holds')


@pytest.mark.parametrize(
    ("make", "kind", "message"),
    [
        (lambda: ours()(), "int", "Call setModelPath"),
        (lambda: stage(path="/no/such"), "int", 'Model "/no/such" does not exist'),
        (lambda: stage(path="nofs://x/y"), "int", 'No FileSystem for scheme "nofs"'),
        (lambda: stage(path=os.path.dirname(__file__)), "int", "holds no saved_model.pb"),
        (lambda: stage(path=__file__), "int", f'"{__file__}" is neither a SavedModel folder'),
        (lambda: stage("int32").setTags(array_of("java.lang.String", "train")), "int", "train"),
        (lambda: stage(), "int", 'no signature "serving_default". Give setSignature one of [any_'),
        (lambda: stage("int32").setInputCol("z", "x"), "int", 'no input "z". Its inputs are: x.'),
        (lambda: stage("int32").setOutputCol("z", "z"), "int", 'no output "z". Its outputs are: y'),
        (lambda: stage("int32").setInputCol("x", "z"), "int", 'column "z", which does not exist'),
        (lambda: stage("int32").setOutputCol("y", "X"), "int", 'column "X", which exists'),
        (lambda: stage("int32"), "string", '"x" (string) does not fit input "x" (int32 [?])'),
        (lambda: stage("int32"), "map<int, int>", "must hold numbers"),
        (lambda: stage("string"), "int", "must hold strings or binary"),
        (lambda: stage("bool"), "int", "must hold booleans"),
        (lambda: stage("three"), "int", "a row must be an array nested 1 deep"),
        (lambda: stage("int32"), "array<array<int>>", "a row must be one value"),
        (lambda: stage("int32"), "array<int>", "a row must be one value"),
        (lambda: stage("any_matrix"), "array<int>", "nested 2 deep"),
        (lambda: stage("scalar"), "int", "the input has no dimension for rows"),
        (lambda: stage("four_rows"), "int", "the input has no dimension for rows"),
        (lambda: stage("sparse"), "array<int>", "takes an ML vector"),
        (lambda: stage("complex64"), "int", "has a type that Spark lacks"),
        (lambda: stage("nothing"), "int", "needs no input"),
        (
            lambda: stage("pair").setInputCol("a", "one").setInputCol("b", "x"),
            "array<int>",
            'Output "total" (float32 []) has no dimension for rows',
        ),
    ],
)
def test_a_mismatch_fails_on_the_driver(spark, make, kind, message):
    data = spark.range(1).select(sql.lit(None).cast(kind).alias("x"), sql.lit(1).alias("one"))
    assert message in refusal(lambda: make().transform(data._jdf))
    assert message in refusal(lambda: make().transformSchema(data._jdf.schema()))


def test_a_vectors_declared_size_is_checked_on_the_driver(spark):
    data = VectorAssembler(inputCols=["id", "id"], outputCol="x").transform(spark.range(1))
    assert "2 elements where 3 are needed" in refusal(lambda: apply(stage("three"), data))


@pytest.mark.parametrize(
    ("signature", "kind", "value", "message"),
    [
        ("three", "array<int>", [1, 2], '"x" (float32 [?, 3]): a value has 2 elements where 3'),
        ("any_matrix", "array<array<int>>", [[1], [2, 3]], "arrays of 1 and of 2 elements"),
        ("int8", "int", 300, 'column "x" as "x": '),
        ("int32", "double", 0.5, "is not a whole number"),
        ("int32", "decimal(3,1)", Decimal("0.5"), "not a whole number"),
        ("doubled_rows", "int", 1, 'Output "y" has shape [2] for 1 rows'),
    ],
)
def test_a_bad_value_fails_the_job(signature, kind, value, message):
    assert message in refusal(apply(stage(signature), frame(kind, value)).collect)


def test_the_newest_whole_version_is_read_from_another_file_system():
    versions = stage(path="viewfs://store/models/versions")
    assert column(apply(versions, frame("int", 1))) == [11]


def test_a_folder_gives_the_model_that_a_load_would_take(tmp_path):
    two, ten = (model("spark/versions") / name for name in ("2", "010"))
    shutil.copytree(two, tmp_path / "estimator/export/best: é/7")
    shutil.copytree(two, tmp_path / "packed/7")
    shutil.make_archive(tmp_path / "packed/8", "gztar", ten)
    shutil.copytree(two, tmp_path / "mlflow/data/model")
    shutil.copytree(ten, tmp_path / "mlflow/other")
    (tmp_path / "mlflow/MLmodel").write_text("flavors:\n  keras:\n    data: data/model\n")
    for name, wanted in {"estimator": 3, "packed": 11, "mlflow": 3}.items():
        assert column(apply(stage(path=tmp_path / name), frame("int", 1))) == [wanted]
    said = refusal(lambda: apply(stage(path=tmp_path), frame("int", 1)))
    assert said.endswith("one of these paths in it: estimator/export/best: é, mlflow/data/model.")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_model_may_be_an_archive(kind, tmp_path):
    archive = shutil.make_archive(tmp_path / "a b", kind, model("spark/versions"), "2")
    assert column(apply(stage(path=archive), frame("int", 1))) == [3]


def test_a_changed_model_is_seen_only_by_a_new_transformer(spark, tmp_path):
    path, data = shutil.copytree(model("spark/versions") / "2", tmp_path / "m"), frame("int", 1)
    old = stage(path=path)
    assert column(apply(old, data)) == [3]
    shutil.copytree(model("spark/versions") / "010", path, dirs_exist_ok=True)
    copy = old.copy(spark._jvm.org.apache.spark.ml.param.ParamMap())
    assert [column(apply(each, data)) for each in (old, copy, stage(path=path))] == [[3], [3], [11]]
    assert column(apply(old.setModelPath(str(model("spark/versions"))), data)) == [11]


def test_a_saved_pipeline_can_be_moved_and_saved_over_itself(spark, tmp_path):
    ml = spark._jvm.org.apache.spark.ml
    source = shutil.copytree(model("spark/columns"), tmp_path / "source")
    data = spark.createDataFrame([(1, 2, 3)], "a int, b int, c int")
    assembler = VectorAssembler(inputCols=data.columns, outputCol="v")._to_java()
    three = (
        stage("three", source).setInputCol("x", "v").setBatchSize(7).setAssumeIndependentRows(True)
    )
    three.setOutputCol("y", "z").setOutputCol("batch", "rows")
    stages = array_of("org.apache.spark.ml.PipelineStage", assembler, three)
    ml.Pipeline().setStages(stages).fit(data._jdf).save(str(tmp_path / "first"))
    shutil.rmtree(source)
    moved = str(shutil.move(tmp_path / "first", tmp_path / "second"))
    ml.PipelineModel.load(moved).write().overwrite().save(moved)

    loaded = ml.PipelineModel.load(moved)
    result = DataFrame(loaded.transform(data._jdf), spark)
    assert (result.columns[4:], column(result, "z")) == (["z", "rows"], [[2, 4, 6]])
    last = loaded.stages()[1]
    assert (last.uid(), last.getOrDefault(last.batchSize())) == (three.uid(), 7)
    assert last.getOrDefault(last.assumeIndependentRows())


FORMAT_1 = {
    "class": "savedmodel.gateway.spark.SavedModelTransformer",
    "formatVersion": 1,
    "uid": "savedModel_1",
    "paramMap": {"tags": ["serve"], "inputMapping": {"x": "in"}, "outputMapping": {"y": "out"}},
    "defaultParamMap": {"signature": "", "batchSize": 1024, "handleInvalid": "keep"},
}


def test_format_1_is_read_and_others_are_refused(tmp_path):
    def load(**changes):
        (tmp_path / "metadata").mkdir(exist_ok=True)
        (tmp_path / "metadata/part-00000").write_text(json.dumps(FORMAT_1 | changes))
        return ours().load(str(tmp_path))

    assert "it has no metadata" in refusal(lambda: ours().load(str(tmp_path)))
    assert "does not exist" in refusal(load)
    os.rename(
        shutil.make_archive(tmp_path / "m", "zip", model("spark/versions") / "2"),
        tmp_path / "model",
    )
    assert column(apply(load(), frame("int", 1, None).toDF("in")), "out") == [3, None]
    assert "has format 2" in refusal(lambda: load(formatVersion=2))
    assert 'its class is "Other"' in refusal(lambda: load(**{"class": "Other"}))
    assert 'unknown param "colour"' in refusal(lambda: load(paramMap={"colour": 1}))
    assert "batchSize" in refusal(lambda: load(paramMap={"batchSize": 0}))


def test_a_model_that_is_tuned_for_the_engine_runs_on_it(spark, tmp_path):
    data, paths = frame("string", "a", "b"), (tuning.ranker(tmp_path), model("tuning/ranker"))
    tuned, untuned = (column(apply(stage(path=p).setInputCol("text", "x"), data)) for p in paths)
    assert tuned == [pytest.approx(row, abs=1e-5) for row in untuned]
    with open(f"/proc/{spark.sparkContext._gateway.proc.pid}/maps") as maps:
        assert "libopenvino_intel_cpu" in maps.read()
    required = (stage(path=p).setInputCol("text", "x").setRequireTuned(True) for p in paths)
    assert column(apply(next(required), data)) == tuned
    assert "is required to run tuned" in refusal(lambda: column(apply(next(required), data)))


def test_a_stream_keeps_its_watermark(spark, tmp_path):
    rows = spark.readStream.schema("time timestamp, x int").json(str(tmp_path))
    scored = apply(stage("int32"), rows.withWatermark("time", "1 second"))
    sums = scored.groupBy(sql.window("time", "1 minute")).agg(sql.sum("y").alias("y"))
    query = sums.writeStream.format("memory").queryName("sums").outputMode("append").start()
    try:
        for minute, values in enumerate([[1, 2], [10, 20], [100]]):
            lines = (json.dumps({"time": f"2020-01-01T00:0{minute}:30", "x": x}) for x in values)
            (tmp_path / ".new").write_text("\n".join(lines))
            (tmp_path / ".new").rename(tmp_path / f"{minute}.json")
            query.processAllAvailable()
    finally:
        query.stop()
    assert sorted(column(spark.table("sums"))) == [3, 30]
