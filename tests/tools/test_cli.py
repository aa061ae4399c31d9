"""The `gateway` command."""

import json
import os
import pty
import re
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from gateway._cli.main import main
from support import environments
from support.models import model
from support.processes import environment, gateway, run


def predict(name, request, *flags):
    """The output, or the error. In this process, which is quicker."""
    text = request if isinstance(request, str | bytes) else json.dumps(request)
    result = CliRunner().invoke(
        main, ["run", str(model(name)), *flags], input=text, catch_exceptions=False
    )
    assert (result.exit_code == 0) == (result.stderr == "")
    return (result.stdout + result.stderr).strip()


PAIR = {"signature_name": "pair"}
SPARSE = {"indices": [[0, 1]], "values": [1.5], "dense_shape": [1, 4]}
SPARSE_ROW = {"indices": [[1]], "values": ["a"], "dense_shape": [2]}


# fmt: off
@pytest.mark.parametrize(("name", "request_", "reply"), [
    ("basic/half_plus_two", {"instances": [1, 0.2]}, {"predictions": [2.5, 2.1]}),
    ("basic/half_plus_two", {"instances": [{"x": 1}], "signature_name": ""},
     {"predictions": [2.5]}),
    ("basic/half_plus_two", {"inputs": [1]}, {"outputs": [2.5]}),
    ("basic/half_plus_two", {"inputs": {"x": []}}, {"outputs": []}),
    ("basic/shapes", PAIR | {"instances": [{"a": 1, "b": 2}, {"b": 3, "a": 4}]},
     {"predictions": [{"product": 2.0, "sum": 3.0}, {"product": 12.0, "sum": 7.0}]}),
    ("basic/shapes", PAIR | {"inputs": {"a": [1], "b": [2]}},
     {"outputs": {"product": [2.0], "sum": [3.0]}}),
    ("basic/shapes", {"signature_name": "length", "instances": [{"b64": "/wA="}, "é"]},
     {"predictions": [{"copy_bytes": {"b64": "/wA="}, "y": 2},
                      {"copy_bytes": {"b64": "w6k="}, "y": 2}]}),
    ("basic/echo", {"signature_name": "string", "inputs": [{"b64": "/w=="}, "é"]},
     {"outputs": [{"b64": "/w=="}, "é"]}),
    ("basic/echo", {"signature_name": "uint64", "inputs": 2**64 - 1}, {"outputs": 2**64 - 1}),
    ("basic/echo", {"signature_name": "bfloat16", "inputs": 1.5}, {"outputs": 1.5}),
    ("basic/echo", {"signature_name": "complex64", "inputs": [{"real": 1, "imag": 0.1}]},
     {"outputs": [{"real": 1.0, "imag": 0.1}]}),
    ("basic/counter", {"inputs": {}}, {"outputs": 1}),
    ("text/tokenizer", {"instances": ["a b", ""]}, {"predictions": [[["a"], ["b"]], []]}),
    ("basic/composites", {"signature_name": "row_sums", "instances": [[1, 2], [3]]},
     {"predictions": [3, 3]}),
    ("basic/composites", {"signature_name": "sparse", "inputs": SPARSE},
     {"outputs": {"dense": [[0.0, 1.5, 0.0, 0.0]], "y": SPARSE | {"values": [3.0]}}}),
    ("basic/composites", {"signature_name": "sparse_text", "instances": [SPARSE_ROW] * 2},
     {"predictions": [SPARSE_ROW] * 2}),
])
def test_run_answers_as_tensorflow_serving_does(name, request_, reply):
    assert predict(name, request_) == json.dumps(reply, ensure_ascii=False)


@pytest.mark.parametrize(("request_", "message"), [
    ('{"instances": [1,]}', "is not JSON: "),
    ('```json\n{"instances": [1]}', "near '```json {"),
    ("\n", "The request is empty"),
    ('{"instances": [1], "signature_name": "a\\u0000b"}', 'no signature "a\\x00b". Call one'),
    ('{"a": 1}\n{"a": 2}\n', "For one instance a line, add --jsonl."),
    ('{"inputs": [1], "inputs": [2]}', 'the key "inputs" appears twice'),
    (b'{"inputs": ["\xe9"]}', "is not UTF-8"),
    ("[" * 100_000, "is nested too deeply"),
    ([1], "is not an object"),
    ({"instances": [1], "inputs": [1]}, "not both"),
    ({"instances": [1], "signature": "pair"}, 'unknown key "signature"'),
    (PAIR | {"instances": []}, "at least one instance"),
    (PAIR | {"instances": [1]}, "has 2 inputs, so give an object with their names: a, b."),
    (PAIR | {"instances": [{"a": 1, "b": 1}, {"a": 1}]},
     "Instance 1 has the inputs a, but instance 0 has a, b"),
    (PAIR | {"inputs": {"a": [{"b64": "!"}], "b": [1]}}, "is not base64"),
    (PAIR | {"inputs": {"a": ["1"], "b": [1]}}, "wants float32 with shape [?], but got text"),
    ({"signature_name": "\ud800", "inputs": 1}, "must be a string, with no unpaired surrogate"),
], ids=lambda value: str(value)[:30])
def test_run_names_what_is_wrong_with_a_request(request_, message):
    assert message in predict("basic/shapes", request_)
# fmt: on


def test_nan_and_infinity_are_bare():
    request = '{"instances": [NaN, Infinity, -Infinity]}'
    assert predict("basic/half_plus_two", request) == '{"predictions": [NaN, Infinity, -Infinity]}'


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_request_that_windows_saved_reads_the_same(encoding):
    request = '{"instances":\r\n [2]}\r\n'.encode(encoding)
    assert predict("basic/half_plus_two", request) == '{"predictions": [3.0]}'


def test_json_lines_keep_their_order_and_what_came_before_an_error():
    lines = '\ufeff0\r\n\r\n{"x": 2}\n4\n6\n8\n"ten"'.encode()
    output = predict("basic/half_plus_two", lines, "--jsonl", "--batch-size=2").splitlines()
    assert output[:4] == ["2.0", "3.0", "4.0", "5.0"]
    assert output[4].startswith('Error: The batch of lines 6 to 7: Input "x"')
    assert "(line 2, column 1)" in predict("basic/half_plus_two", "1\nx\n", "--jsonl")


def test_lines_share_a_call_only_if_none_can_affect_another():
    command = "run", model("busy/centred"), "--jsonl"
    done = gateway(*command, input="1\n3\n")
    assert done.stdout == "0.0\n0.0\n"
    assert re.search(r'one line at a time: Mean ".*" reduces over the rows', done.stderr)
    assert gateway(*command, "--assume-independent-rows", input="1\n3\n").stdout == "-1.0\n1.0\n"


def test_inspect_gives_the_verdict_on_each_signatures_rows():
    output = gateway("inspect", model("busy/not_rows")).stdout
    found = dict(re.findall(r"Signature (\w+)\n(?:.*\n)*?  rows   (.*)", output))
    assert found["serving_default"] == "independent"
    assert found["widest"].startswith("independent among rows of the same padded length: Max ")
    assert re.fullmatch(r'not shown: Mean ".*/Mean" reduces over the rows', found["centred"])


def test_json_lines_are_answered_before_the_input_ends():
    command = [sys.executable, "-m", "gateway", "run", model("basic/half_plus_two"), "--jsonl"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*command, "--batch-size=1"], env=environment(), **pipes) as process:
        process.stdin.write(b"2\n")
        assert process.stdout.readline() == b"3.0\n"


def test_a_terminal_shows_progress_and_a_pipe_does_not(tmp_path):
    (tmp_path / "rows.jsonl").write_text("2\n" * 1500)
    command = [
        sys.executable,
        "-m",
        "gateway",
        "run",
        model("basic/half_plus_two"),
        tmp_path / "rows.jsonl",
    ]
    assert run(*command).stderr == ""
    screen, terminal = pty.openpty()
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=environment(TERM="xterm"), check=True
    )
    assert done.stdout == b"3.0\n" * 1500
    os.close(terminal)
    assert b"1,500 instances" in os.read(screen, 1 << 16)
    os.close(screen)


def test_inspect_shows_signatures_and_the_library_of_each_custom_op():
    output = gateway("inspect", model("text/tokenizer")).stdout
    assert "input  text: string [?]  (serving_default_text:0)" in output
    assert "output output_0: ragged string [?, ?, ?]" in output
    assert (
        f"CaseFoldUTF8: {environments.SITE}/tensorflow_text/python/ops/_normalize_ops.so" in output
    )


def test_inspect_shows_a_model_that_cannot_be_loaded():
    output = gateway("inspect", model("broken/custom_op")).stdout
    assert "AddOne: not installed" in output
    assert 'Problem: Model "custom_op" needs ops that are not installed' in output


def test_doctor_passes_here_and_names_the_cure_where_something_is_wrong(tmp_path):
    assert "a JVM started Python and TensorFlow" in gateway("doctor").stdout
    site = environments.text_for_tensorflow_2_18()
    done = gateway("doctor", env={"JAVA_HOME": tmp_path, "PYTHONPATH": site}, check=False)
    assert done.returncode == 1
    assert f"PROBLEM JDK           There is no `java` in JAVA_HOME ({tmp_path})" in done.stdout
    assert "was built for TensorFlow 2.18" in done.stdout


def test_classpath_is_the_core_jar_alone():
    with zipfile.ZipFile(gateway("classpath").stdout.strip()) as jar:
        assert "savedmodel/gateway/SavedModelBundle.class" in jar.namelist()


def test_the_last_of_many_keys_is_found_to_repeat():
    keys = "".join(f'"k{number}": 1, ' for number in range(200_000))
    assert 'the key "k199999" appears twice' in predict(
        "basic/half_plus_two", f'{{{keys}"k199999": 1}}'
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ('run "$1" small.json >/dev/full', "cannot be written: No space left on device"),
        ('run "$1" large.json >/dev/full', "cannot be written: No space left on device"),
        ('run "$1" lines.jsonl >/dev/full', "cannot be written: No space left on device"),
        ('inspect "$1" >/dev/full', "cannot be written: No space left on device"),
        ("--help >/dev/full", "cannot be written: No space left on device"),
        ('run "$1" small.json 1<small.json', "cannot be written: Bad file descriptor"),
        ('run "$1" small.json >&-', "Standard output is closed"),
    ],
)
def test_output_that_cannot_be_written_is_one_line_of_error(tmp_path, command, message):
    (tmp_path / "small.json").write_text('{"instances": [1]}')
    (tmp_path / "large.json").write_text(json.dumps({"instances": [1] * 100_000}))
    (tmp_path / "lines.jsonl").write_text("1\n")
    shell = ["sh", "-c", f'"$0" -P -m gateway {command}', sys.executable]
    done = run(*shell, model("basic/half_plus_two"), cwd=tmp_path, check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, message in line) == (1, True), line
