"""Has the rules of TensorFlow's Unicode ops, and of those of tensorflow-text and ydf-tf."""

from gateway._graph.axes import layout, values
from gateway._graph.axes.layout import MIXES, MixingError, Rows
from gateway._graph.axes.rules import counts, ragged
from gateway._graph.axes.step import Step, rule
from gateway._graph.axes.values import Splits, Tensor, Value


def _by_form(step: Step, form: str) -> list[Value]:
    """Follows a form such as "A - = B A>B", which has a word for each input and each output.

    A letter is a vector on one axis of rows, and with "+" a tensor that begins with that axis.
    "A>B" is row splits that divide B among A, and "A#B" is their lengths. "-" is shared. A letter
    that is new among the outputs is a new axis.
    """
    taken, given = (side.split() for side in form.split("="))
    axes: dict[str, Rows] = {}
    for place, word in enumerate(taken):
        if ">" in word:
            found = [step.splits(place).segments, step.splits(place).target]
        elif "#" in word:
            found = [step.leading(place, rank=1), counts.counted(step.data(place))]
        else:
            found = [] if word == "-" else [step.leading(place, None if "+" in word else 1)]
        for letter, axis in zip(word[::2], found, strict=False):
            if axes.setdefault(letter, axis) != axis:
                raise MixingError("takes inputs that are not shown to have the same rows")

    def output(word: str) -> Value:
        own = [axes.setdefault(letter, step.count(axes["A"], letter)) for letter in word[::2]]
        return (
            Splits(*own)
            if ">" in word
            else Tensor((own[0],), total=own[1] if "#" in word else None)
        )

    return list(map(output, given))


_FORMS = {
    "UnicodeDecode": "A = A>B B",
    "UnicodeDecodeWithOffsets": "A = A>B B B",
    "UnicodeEncode": "B A>B = A",
    "StringNGrams": "B A>B = C A>C",
    "ConstrainedSequence": "A+ A - - = B A>B",
    "FastBertNormalize": "A - = A B A>B",
    "FastWordpieceTokenizeWithOffsets": "A - = B B A>B B B",
    "FindSourceOffsets": "A B A>B = B",
    "PhraseTokenize": "A - = B B A>B",
    "RegexSplitWithOffsets": "A - - = B B B A>B",
    "RougeL": "B A>B C A>C - = A A A",
    "SentenceFragments": "A#B B B B B = C C C C A#C",
    "SentenceFragmentsV2": "A = B B B B A#B",
    "SentencepieceDetokenizeOp": "- B A>B = A",
    "SplitMergeTokenizeWithOffsets": "A B A>B = C A>C C C",
    "TFText>BoiseTagsToOffsets": "B B B A>B A>B A>B = C C C A>C",
    "TFText>ByteSplitByOffsets": "A B B A>B = B A>B",
    "TFText>ByteSplitWithOffsets": "A = B A>B B B",
    "TFText>FastSentencepieceDetokenize": "- B A>B = A",
    "TFText>FastSentencepieceTokenize": "- A = B A>B",
    "TFText>FastWordpieceDetokenize": "B A>B - = A",
    "TFText>OffsetsToBoiseTags": "B B C C C A>B A>B A>C A>C A>C - = B",
    "TFText>PhraseDetokenize": "B A>B - = A",
    "TFText>WhitespaceTokenizeWithOffsetsV2": "A - = B A>B B B",
    "TokenizerFromLogits": "A A+ - = B A>B B B",
    "UnicodeScriptTokenizeWithOffsets": "B A>B = D C>D C C A>C",
    "WhitespaceTokenizeWithOffsets": "B A>B = D C>D C C A>C",
}


@rule(" ".join(_FORMS))
def _listed(step: Step) -> list[Value]:
    return _by_form(step, _FORMS[step.op])


@rule("SentencepieceTokenizeOp SentencepieceTokenizeWithOffsetsOp")
def _sentencepiece(step: Step) -> list[Value]:
    if step.attribute("return_nbest").b:
        raise MixingError("gives several rows for each")
    return _by_form(step, "- A = B A>B" + " B B" * ("Offsets" in step.op))


@rule("WordpieceTokenizeWithOffsets")
def _wordpiece(step: Step) -> list[Value]:
    has_splits = step.attribute("output_row_partition_type").s == b"row_splits"
    return _by_form(step, f"A - = B {'A>B' if has_splits else 'A#B'} B B")


@rule("TFText>NgramsStringJoin")
def _ngrams(step: Step) -> list[Value]:
    dims, places = step.data(0).shape, step.places("input_row_splits")
    if not places:
        layout.shared(dims[-1])
        return [Tensor((*dims[:-1], step.unknown()))]
    splits, flat = ragged.new_levels(step, ragged.levels(step, places, 0)[-2], 1)
    return [Tensor((flat,)), *map(step.value, places[:-1]), *splits]


@rule("TFText>RoundRobinTrim TFText>RoundRobinGenerateMasks")
def _trim(step: Step) -> list[Value]:
    pairs = zip(step.places("input_row_splits"), step.places("input_values"), strict=True)
    segments = [ragged.levels(step, [splits], flat) for splits, flat in pairs if step.data(flat)]
    (rows,) = {outer for outer, _ in segments}
    if step.op.endswith("Masks"):
        return [Tensor((flat,)) for _, flat in segments]
    made = [ragged.new_levels(step, rows, 1, at) for at in range(len(segments))]
    return [*(Tensor((flat,)) for _, flat in made), *(splits for (splits,), _ in made)]


@rule("SimpleMLInferenceOp SimpleMLInferenceOpWithHandle SimpleMLInferenceLeafIndexOpWithHandle")
def _forest(step: Step) -> list[Value]:
    """A kind of feature that the forest does not use is an empty constant."""
    found = {step.leading(at, rank=2) for at in range(3) if layout.volume(step.data(at).shape) != 0}
    if not all(map(values.is_shared, step.inputs[3:6])) and step.data(3):
        found.add(ragged.levels(step, [5, 4], 3)[0])
    if len(found) != 1:
        raise MixingError(MIXES)
    scores = Tensor((found.pop(), step.unknown()))
    return [scores] if "Leaf" in step.op else [scores, Tensor((step.unknown("labels"),))]
