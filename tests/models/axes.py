"""Signatures of each verdict, with what TensorFlow's Python answers for rows alone and together.

A body's parameters name its inputs, out of SPECS. A signature's key begins with its verdict.
"""

import inspect
import pickle
import random

import keras
import numpy as np
import tensorflow as tf
import tensorflow_text as tf_text
import tf_keras

from models import function, save
from models.text import _sentencepiece_model

Spec, io, strings = tf.TensorSpec, tf.io, tf.strings
SPECS = {
    "x": Spec([None, 4]),
    "seq": Spec([None, None, 4]),
    "image": Spec([None, 8, 8, 3]),
    "ids": Spec([None, None], tf.int32),
    "n": Spec([None], tf.int32),
    "text": Spec([None], tf.string),
    "examples": Spec([None], tf.string),
    "anything": Spec(None),
}
WORDS = ["the", "great", "greatest", "they're", "hello", "world", "é", "a,b"]
VOCABULARY = ["[UNK]", "they", "##'", "##re", "the", "great", "##est", "'", "re", "hello"]
ROWS = 7
_draw = np.random.default_rng(0)
W, TABLE, KERNEL = (_draw.standard_normal(s, np.float32) for s in ((4, 4), (20, 4), (3, 3, 3, 3)))


def _row(draw, number):
    """Returns one row of every input. Some have no words, ids or values."""
    count, floats = [2, 0, 3, 1, 2, 5, 3][number], np.random.default_rng(number)
    features = {
        "f": tf.train.Feature(float_list={"value": floats.random(4)}),
        "h": tf.train.Feature(int64_list={"value": draw.choices(range(1, 20), k=count)}),
        "w": tf.train.Feature(
            bytes_list={"value": [w.encode() for w in draw.choices(WORDS, k=count)]}
        ),
    }
    return {
        "x": floats.standard_normal((1, 4), np.float32) * (1 + number),
        "seq": floats.standard_normal((1, 5, 4), np.float32),
        "image": floats.random((1, 8, 8, 3), np.float32),
        "ids": np.int32([draw.choices(range(1, 20), k=count) + [0] * (5 - count)]),
        "n": np.int32([count]),
        "text": np.array([" ".join(draw.choices(WORDS, k=count))], object),
        "examples": np.array(
            [tf.train.Example(features={"feature": features}).SerializeToString()], object
        ),
        "anything": floats.standard_normal((1, 4), np.float32),
    }


def rows(x):
    return tf.shape(x)[0]


def words(text):
    return strings.split(text)


def hashed(text):
    return strings.to_hash_bucket_fast(words(text), 20)


def embedded(text):
    return tf.gather(TABLE, hashed(text))


def feature(examples, kind, name="h"):
    return io.parse_example(examples, {name: kind})[name]


def history(examples):
    return feature(examples, io.VarLenFeature(tf.int64))


def attention(seq):
    heads = tf.transpose(tf.reshape(seq @ W, [rows(seq), -1, 2, 2]), [0, 2, 1, 3])
    weights = tf.nn.softmax(tf.matmul(heads, heads, transpose_b=True))
    return tf.reshape(tf.transpose(weights @ heads, [0, 2, 1, 3]), [rows(seq), -1, 4])


def time_major(seq):
    flat = tf.reshape(tf.transpose(seq, [1, 0, 2]), [-1, 4]) @ W
    return tf.transpose(tf.reshape(flat, [tf.shape(seq)[1], -1, 4]), [1, 0, 2])


def checked(condition, y):
    with tf.control_dependencies([tf.debugging.Assert(condition, ["no"])]):
        return tf.identity(y)


def loop(condition, step, x):
    return tf.while_loop(condition, lambda i, y: (i + 1, step(y)), (0, x))[1]


def with_ends(tokens):
    ends = tf.fill([tokens.nrows(), 1], tf.constant(7, tokens.dtype))
    return tf.concat([ends, tokens[:, :3], ends], 1)


def _layer(make, *inputs):
    """Builds a Keras layer, and returns a body that calls it on the first of `inputs`."""
    name, *before = inputs
    layer = make()
    first = before[0] if before else lambda x: x
    layer(first(tf.constant(_row(random.Random(0), 0)[name])))
    body = lambda **given: layer(first(given[name]))
    body.inputs, body.tracked = [name], layer
    return body


def _layers(library):
    layers, sequence = library.layers, library.Sequential
    embedding = lambda: layers.Embedding(20, 4, mask_zero=True)
    vectoriser = lambda **options: layers.TextVectorization(vocabulary=WORDS[:5], **options)
    made = {
        "lstm": (lambda: layers.Bidirectional(layers.LSTM(3, return_sequences=True)), "seq"),
        "masked_gru": (lambda: sequence([embedding(), layers.GRU(3)]), "ids"),
        "masked_mean": (lambda: sequence([embedding(), layers.GlobalMaxPool1D()]), "ids"),
        "layer_norm": (layers.LayerNormalization, "seq"),
        "group_norm": (lambda: layers.GroupNormalization(3), "image"),
        "batch_norm": (layers.BatchNormalization, "image"),
        "dense": (lambda: layers.Dense(3, "gelu"), "seq"),
        "each_time": (lambda: layers.TimeDistributed(layers.Dense(3)), "image"),
        "dilated": (lambda: layers.Conv1D(3, 2, dilation_rate=2, padding="causal"), "seq"),
        "separable": (lambda: layers.SeparableConv2D(2, 3), "image"),
        "transposed": (lambda: layers.Conv2DTranspose(2, 3, 2), "image"),
        "larger": (layers.UpSampling2D, "image"),
        "multi_hot": (lambda: layers.CategoryEncoding(20, "multi_hot"), "ids"),
        "counts": (lambda: layers.CategoryEncoding(20, "count"), "ids"),
        "hashing": (lambda: layers.Hashing(9), "text"),
        "buckets": (lambda: layers.Discretization([0.0, 1.0]), "x"),
        "fixed_length": (lambda: vectoriser(output_sequence_length=4), "text"),
        "bag": (lambda: vectoriser(output_mode="multi_hot"), "text"),
    }
    return {f"{library.__name__}_{name}": _layer(*each) for name, each in made.items()}


def _columns(*columns):
    spec = tf.feature_column.make_parse_example_spec(columns)
    make = lambda: tf_keras.layers.DenseFeatures(columns)
    return _layer(make, "examples", lambda examples: io.parse_example(examples, spec))


def _tokenizer(made, use=lambda tokenizer, text: tokenizer.tokenize(text)):
    body = lambda text: use(made, text)
    body.tracked = made
    return body


def _independent():
    entries = tf.lookup.KeyValueTensorInitializer(VOCABULARY, np.arange(len(VOCABULARY)))
    table = tf.lookup.StaticVocabularyTable(entries, 3)
    pieces = tf_text.SentencepieceTokenizer(_sentencepiece_model())
    merged = lambda tokenizer, text: tokenizer.tokenize(text).merge_dims(1, 2)
    column = tf.feature_column
    bucketed = column.categorical_column_with_hash_bucket("w", 9)
    trimmed = lambda trimmer: lambda text: trimmer.trim([hashed(text), hashed(text + " a")])[0]
    return {
        **_layers(keras),
        **_layers(tf_keras),
        "tensordot": lambda seq: tf.tensordot(seq, W, 1),
        "einsum": lambda seq: tf.einsum("btc,bsc->bts", seq, seq @ W),
        "attention": attention,
        "time_major": time_major,
        "transposed": lambda x: tf.transpose(W @ tf.transpose(x)),
        "twin_towers": lambda x: tf.add(*tf.split(tf.concat([x, -x * x], 0) @ W, 2)),
        "flat_and_back": lambda seq: tf.reshape(tf.tanh(tf.reshape(seq, [-1])), tf.shape(seq)),
        "class_token": lambda seq: tf.concat([tf.tile(W[None, :1], [rows(seq), 1, 1]), seq], 1),
        "positions": lambda seq: seq + tf.constant(TABLE)[: tf.shape(seq)[1]],
        "mean_by_length": lambda seq: tf.reduce_sum(seq, 1) / tf.cast(tf.shape(seq)[1], tf.float32),
        "last_token": lambda seq, n: tf.gather_nd(seq, tf.stack([tf.range(rows(n)), n % 5], 1)),
        "own_token": lambda seq, n: tf.gather(seq, n % 5, batch_dims=1),
        "sorted": lambda x: tf.sort(x) + tf.cumsum(x, 1),
        "fixed_mask": lambda n: tf.sequence_mask(n, 6),
        "any_rank": lambda anything: anything / 2 + 2,
        "any_rank_product": lambda anything: tf.raw_ops.MatMul(a=anything, b=W),
        "scattered": lambda x: tf.scatter_nd(
            at := tf.where(x > 0), tf.gather_nd(x, at), tf.shape(x, tf.int64)
        ),
        "asserted": lambda n: checked(tf.reduce_all(n < 5), n),
        "few_rows": lambda x: checked(rows(x) < 1000, x),
        "branch_by_length": lambda seq: tf.cond(
            tf.shape(seq)[1] > 2, lambda: seq[:, :2], lambda: seq
        ),
        "counted_loop": lambda x: loop(lambda i, _: i < 3, lambda y: tf.tanh(y @ W), x),
        "scan_over_time": lambda seq: tf.scan(tf.add, tf.transpose(seq, [1, 0, 2]))[-1],
        "map": lambda x: tf.map_fn(lambda row: row - tf.reduce_mean(row), x),
        "map_ragged": lambda text: tf.map_fn(
            lambda row: tf.unique(row).y,
            hashed(text),
            fn_output_signature=tf.RaggedTensorSpec([None], tf.int64, 0),
        ),
        "dilated": lambda image: tf.nn.atrous_conv2d(image, KERNEL, 2, "SAME"),
        "resized": lambda image: tf.image.per_image_standardization(tf.image.resize(image, [5, 5])),
        "spectrum": lambda x: tf.abs(tf.signal.stft(tf.tile(x, [1, 4]), 8, 4)),
        "words": words,
        "characters": lambda text: strings.unicode_split(text, "UTF-8"),
        "joined": lambda text: strings.reduce_join(words(text), -1, separator="+"),
        "ngrams": lambda text: strings.ngrams(words(text), 2),
        "lengths": lambda text: words(text).row_lengths(),
        "ragged_mean": lambda text: tf.reduce_mean(embedded(text + " a"), 1),
        "ragged_max": lambda text: tf.reduce_max(hashed(text), 1),
        "ragged_ends": lambda text: with_ends(hashed(text)),
        "ragged_tail": lambda text: hashed(text)[:, -2:],
        "ragged_reversed": lambda text: hashed(text)[:, ::-1],
        "ragged_filter": lambda text: tf.ragged.boolean_mask(h := hashed(text), h > 8),
        "ragged_fixed": lambda text: hashed(text).to_tensor(shape=[None, 4]),
        "ragged_range": lambda n: tf.ragged.range(n),
        "unpadded": lambda ids: tf.RaggedTensor.from_tensor(ids, padding=0),
        "from_lengths": lambda text: tf.RaggedTensor.from_row_lengths(
            (h := hashed(text)).values, h.row_lengths()
        ),
        "fixed_feature": lambda examples: feature(
            examples, io.FixedLenFeature([4], tf.float32), "f"
        ),
        "ragged_feature": lambda examples: feature(examples, io.RaggedFeature(tf.int64)),
        "sparse_sum": lambda examples: tf.sparse.reduce_sum(history(examples), 1),
        "sparse_to_ragged": lambda examples: tf.RaggedTensor.from_sparse(history(examples)),
        "safe_lookup": lambda examples: tf.nn.safe_embedding_lookup_sparse(
            TABLE, history(examples)
        ),
        "sharded_lookup": lambda ids: tf.nn.embedding_lookup([TABLE[:10], TABLE[10:]], ids),
        "embedding_column": _columns(
            column.embedding_column(bucketed, 3), column.numeric_column("f", [4])
        ),
        "vocabulary": _tokenizer(table, lambda table, text: table.lookup(words(text))),
        "whitespace": _tokenizer(tf_text.WhitespaceTokenizer()),
        "bert": _tokenizer(tf_text.BertTokenizer(table, lower_case=True), merged),
        "fast_bert": _tokenizer(tf_text.FastBertTokenizer(VOCABULARY)),
        "sentencepiece": _tokenizer(
            pieces, lambda made, text: made.detokenize(made.tokenize(text))
        ),
        "round_robin": trimmed(tf_text.RoundRobinTrimmer(4)),
        "segments": lambda text: tf_text.combine_segments([hashed(text)] * 2, 1, 2)[1],
        "model_inputs": lambda text: tf_text.pad_model_inputs(hashed(text), 4)[1],
    }


PADDED = {
    "RaggedTensorToTensor_ids": lambda text: hashed(text).to_tensor(),
    "RaggedTensorToTensor_mean": lambda text: tf.reduce_sum(embedded(text).to_tensor(1.0), 1),
    "ParseExampleV2_dense": lambda examples: tf.sparse.to_dense(history(examples)),
    "ParseExampleV2_sparse": history,
    "ParseExampleV2_sequence": lambda examples: feature(
        examples, io.FixedLenSequenceFeature([], tf.int64, True)
    ),
    "Max_mask": lambda n: tf.sequence_mask(n),
    "SparseSegmentSum_lookup": lambda examples: tf.nn.embedding_lookup_sparse(
        TABLE, history(examples), None, "sum"
    ),
}

# Each name begins with the op that is to blame.
MIXING = {
    "Max_rare_value": lambda x: tf.where(tf.reduce_max(x) > 5, x / 255, x),
    "Mean_masked": lambda x: tf.where([True, True, True, False], x - tf.reduce_mean(x, 0), -1e9),
    "Softmax_of_rows": lambda x: tf.nn.softmax(x[:, 0]),
    "Softmax_at_rank_1": lambda anything: tf.nn.softmax(tf.reshape(anything, [-1])),
    "MatMul_pairs": lambda x: tf.matmul(x, x, transpose_b=True) @ x,
    "Einsum_pairs": lambda x: tf.einsum("ac,bc->ac", x, x),
    "AddV2_outer": lambda x: tf.reduce_sum(x[:, 0] + x[:, :1], 1),
    "Cast_size": lambda x: x / tf.cast(rows(x), tf.float32),
    "Fill_size": lambda n: tf.fill([rows(n)], rows(n)),
    "Range_position": lambda n: tf.range(rows(n)),
    "StridedSlice_weights": lambda x: x + tf.constant(TABLE)[: rows(x)],
    "StridedSlice_first": lambda x: x - x[0],
    "Cumsum_floats": lambda x: tf.cumsum(x),
    "Cumsum_integers": lambda n: tf.cumsum(n),
    "ReverseV2_rows": lambda x: tf.reverse(x, [0]),
    "Roll_rows": lambda x: tf.roll(x, 1, 0),
    "Reshape_for_transpose": lambda x: tf.transpose(tf.reshape(x, [4, -1])),
    "Reshape_time_major": lambda seq: tf.reshape(tf.transpose(seq, [1, 0, 2]), tf.shape(seq)),
    "Reshape_tiled": lambda x: tf.reshape(tf.tile(x, [2, 1]), [-1, 8]),
    "Squeeze_all": lambda x: tf.squeeze(x[:, :1]),
    "Unique_ids": lambda n: tf.unique(n).idx,
    "UniqueWithCounts_ids": lambda n: tf.gather((u := tf.unique_with_counts(n)).count, u.idx),
    "UnsortedSegmentSum_by_id": lambda x, n: tf.gather(tf.math.unsorted_segment_sum(x, n, 6), n),
    "GatherV2_by_id": lambda x, n: tf.gather(x, n * 0),
    "GatherV2_first_word": lambda text: tf.gather((w := words(text)).values, w.row_starts()),
    "GatherV2_flat": lambda seq, n: tf.gather(tf.reshape(seq, [-1, 4]), tf.range(rows(n)) * 5 + n),
    "FusedBatchNormV3_training": lambda image: tf.compat.v1.nn.fused_batch_norm(
        image, W[0, :3], W[1, :3]
    )[0],
    "Any_branch": lambda x: tf.cond(tf.reduce_any(x > 5), lambda: -x, lambda: x),
    "All_branch": lambda x: tf.cond(tf.reduce_all(x < 5), lambda: -x, lambda: x),
    "Greater_branch": lambda x: tf.cond(rows(x) > 1, lambda: -x, lambda: x),
    "Any_loop": lambda x: loop(lambda _, y: tf.reduce_any(tf.abs(y) > 1), lambda y: y / 2, x),
    "StatelessWhile_rounds": lambda x: loop(lambda i, _: i < rows(x), lambda y: y / 2, x),
    "StatelessWhile_scan": lambda x: tf.scan(tf.add, x, W[0]),
    "Sum_in_map": lambda x: tf.map_fn(lambda row: tf.reduce_sum(row * x, 0), x),
    "Any_assertion": lambda n: checked(tf.reduce_any(n > 0), n),
    "Greater_assertion": lambda x: checked(rows(x) > 1, x),
    "Svd_unknown": lambda x: tf.linalg.svd(x)[1][:, :1],
    "RandomUniform_shared": lambda x: x + tf.random.uniform([4]),
}


def _plain(value):
    if isinstance(value, tf.SparseTensor):
        return "sparse", value.indices.numpy(), value.values.numpy(), value.dense_shape.numpy()
    if isinstance(value, tf.RaggedTensor):
        return "ragged", value.flat_values.numpy(), *(s.numpy() for s in value.nested_row_splits)
    return "dense", np.asarray(value.numpy(), value.dtype.as_numpy_dtype)


def _outcome(signature, inputs):
    try:
        return _plain(signature(**{name: tf.constant(v) for name, v in inputs.items()})["y"])
    except tf.errors.OpError as error:
        return error.error_code


def record(path, keys):
    """Keeps each signature's rows, their outcomes alone, and the outcome of all in one call."""
    loaded, draw, found = tf.saved_model.load(str(path)), random.Random(0), {}
    everything = [_row(draw, number) for number in range(ROWS)]
    for key in keys:
        signature = loaded.signatures[key]
        calls = [
            {name: row[name] for name in signature.structured_input_signature[1]}
            for row in everything
        ]
        joined = {name: np.concatenate([call[name] for call in calls]) for name in calls[0]}
        found[key] = (
            calls,
            [_outcome(signature, call) for call in calls],
            _outcome(signature, joined),
        )
    (path / "calls.pickle").write_bytes(pickle.dumps(found))


def _signature(body):
    names = getattr(body, "inputs", None) or list(inspect.signature(body).parameters)
    specs = [Spec(SPECS[name].shape, SPECS[name].dtype, name) for name in names]
    return function(lambda *given: {"y": body(**dict(zip(names, given, strict=True)))}, *specs)


def _save(path, bodies):
    tracked = [body.tracked for body in bodies.values() if hasattr(body, "tracked")]
    variables = (variable for each in tracked for variable in getattr(each, "variables", ()))
    weights = [each.value for each in variables if isinstance(each, keras.Variable)]
    signatures = {key: _signature(body) for key, body in bodies.items()}
    save(path, signatures, tracked=tracked, weights=weights)
    record(path, bodies)


def export_kinds(path):
    """TensorFlow prepares each signature the more slowly, the more there are, so these go apart."""
    kinds = {"independent": _independent(), "padded": PADDED, "mixing": MIXING}
    bodies = [
        (f"{kind} {name}", body) for kind, each in kinds.items() for name, body in each.items()
    ]
    for first in range(0, len(bodies), 6):
        _save(path / str(first), dict(bodies[first : first + 6]))


def export_first_version(path):
    """Has the loops, branches and TensorArrays of TensorFlow 1."""
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        v1.disable_control_flow_v2()
        given = {name: v1.placeholder(SPECS[name].dtype, SPECS[name].shape) for name in SPECS}
        training = v1.placeholder_with_default(False, [])
        centred = lambda x: x - tf.reduce_mean(x, 0)
        step = lambda state, item: tf.tanh(state @ W + item)
        recurrent = lambda seq, step: tf.scan(
            step, tf.transpose(seq, [1, 0, 2]), tf.zeros([rows(seq), 4])
        )[-1]
        bodies = {
            "independent recurrent": lambda seq: recurrent(seq, step),
            "independent map": lambda x: tf.map_fn(centred, x),
            "independent inference": lambda x: tf.cond(training, lambda: centred(x), lambda: x + 1),
            "independent asserted": lambda n: checked(tf.reduce_all(n < 5), n),
            "padded RaggedTensorToTensor_recurrent": lambda text: recurrent(
                embedded(text + " a").to_tensor(), step
            ),
            "mixing Mean_recurrent": lambda seq: recurrent(seq, lambda s, item: centred(s) + item),
            "mixing Any_branch": MIXING["Any_branch"],
            "mixing Any_constants": lambda x: (
                x + tf.cond(tf.reduce_any(x > 5), lambda: 1.0, lambda: 2.0)
            ),
            "mixing Any_loop": MIXING["Any_loop"],
            "mixing Any_assertion": MIXING["Any_assertion"],
            "mixing Merge_scan": MIXING["StatelessWhile_scan"],
        }
        signatures = {}
        for key, body in bodies.items():
            inputs = {name: given[name] for name in inspect.signature(body).parameters}
            signatures[key] = v1.saved_model.predict_signature_def(inputs, {"y": body(**inputs)})
        builder = v1.saved_model.Builder(str(path := path / "0"))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()
        v1.enable_control_flow_v2()
    record(path, bodies)
