"""examples/semantic-search, run by its README's commands from the published jars.

Expected values come from Sentence Transformers on PyTorch, which the export does not use.
"""

import contextlib
import http.client
import json
import re
import shlex
import shutil
import subprocess
import sys
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest

import gateway
from support import environments, maven, pages
from support.paths import ROOT
from support.processes import environment, run

LONG = 3600
pytestmark = pytest.mark.timeout(2 * LONG)

HERE = Path(__file__).parent
README = "../examples/semantic-search/README.md"
EXPORT, BUILD, START = pages.examples(README, "sh")
EMBEDDER, RERANKER = re.findall(r"--(?:embedder|reranker) (\S+)", EXPORT)
QUERY = "Who lives in Berlin?"
PLAIN = ["Millions of people live in Berlin.", "Paris lies on the Seine.", "Cats sleep all day."]
TEXTS = [
    *PLAIN,
    "",
    "\n\t ",
    "Žluťoučký kůň, Œuvre, İZMİR, ẞ, Ça va très bien, a\u0308\u0323",
    "ΚΟΣΜΟΣ, Москва, ירושלים, القاهرة, दिल्ली, กรุงเทพ",
    "北京大学的学生、カタカナとひらがな。서울에서 만나요",
    "🙂 so👍🏿good 🏳\ufe0f\u200d🌈",
    "nul\x00here bell\x07 zero\u200bwidth soft\xadhyphen [S\x00EP]",
    "a [SEP] b[CLS]c [sep] [MASK] </s> <mask> <UNK> < unk > COVID19 C++ New York new  york",
    "Donaudampfschifffahrts" * 5 + " " + "x" * 100,
    "It goes on, and on. " * 300,
]


def shell(commands, folder):
    env = {"MAVEN_OPTS": maven.FLAG}
    return run("bash", "-ec", commands, cwd=folder, env=env, timeout=LONG).stdout


def reference(function, *arguments):
    def install(folder):
        environments.create_conda(folder, "python=3.12", "pip", "pytorch-cpu=2.13")
        pip = folder / "bin/python", "-m", "pip", "install"
        run(*pip, "sentence-transformers==6.2.*", "torch==2.13.*", timeout=LONG)

    python = environments.downloaded("sentence-transformers", install, "6.2") / "bin/python"
    given = json.dumps(arguments, default=str)
    done = run(python, "-P", HERE / "reference.py", function, input=given, timeout=LONG)
    return json.loads(done.stdout)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def cosines(name, texts):
    vectors = reference("embed", name, [QUERY, *texts])
    query, rows = np.array(vectors["QUERY"][0]), np.array(vectors["DOCUMENT"][1:])
    found = rows @ query / np.linalg.norm(rows, axis=1) / np.linalg.norm(query)
    return dict(zip(texts, found, strict=True))


def scores(name, texts):
    return dict(zip(texts, reference("score", name, [[QUERY, x] for x in texts]), strict=True))


def is_ranking(pairs, expected):
    """Says whether the pairs of a text and a score have the expected scores, best first."""
    found = [score for _, score in pairs]
    best = sorted(expected.values(), reverse=True)[: len(pairs)]
    own = [expected[text] for text, _ in pairs]
    return len(pairs) > 0 and np.allclose([own, best], found, rtol=1e-4, atol=1e-4)


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example's folder in a copy of the checkout, after the README's export."""
    checkout = tmp_path_factory.mktemp("checkout")
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (checkout / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, checkout / name)
    folder = checkout / "examples/semantic-search"
    shell(EXPORT, folder)
    yield folder
    shutil.rmtree(checkout)


@pytest.fixture(scope="module")
def built(example):
    """What the README's build and tuning print."""
    maven.publish()
    run("make", "publish-runtime", f"GRADLE_FLAGS={maven.FLAG}", cwd=ROOT, timeout=LONG)
    return shell(BUILD, example)


@pytest.fixture(scope="module")
def small(example):
    reference("make", example / "build/small")
    return example / "build/small"


def export(example, target, *arguments):
    command = "build/venv/bin/python", "export/export.py", target, *arguments
    return run(*command, cwd=example, check=False, timeout=LONG)


def exported(example, role, source):
    target = example / "build/others" / source.name
    if not target.exists():
        done = export(example, target, f"--{role}", source)
        assert done.returncode == 0, done.stderr
    return target / role


@pytest.fixture(scope="module")
def second(example, built, small):
    """Other versions of both models, tuned. The embedder has prompts, and shorter vectors."""
    for role, name in ("embedder", "cased"), ("reranker", "sigmoid"):
        source = exported(example, role, small / name)
        shell(f"{START.strip()} tune {source} -o build/second/{role} --seconds 0.1", example)
    return example / "build/second"


@pytest.fixture
def models(example, built, tmp_path):
    yield shutil.copytree(example / "build/models", tmp_path / "models")
    shutil.rmtree(tmp_path / "models")


def publish(source, target):
    shutil.copytree(source, target.with_name("draft")).rename(target)


class Service:
    def __init__(self, port):
        self.port = port

    def send(self, path, body=None, method=None, **parameters):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            data, usual = (None, "GET") if body is None else (json.dumps(body), "POST")
            headers = {"Content-Type": "application/json"}
            connection.request(method or usual, f"{path}?{urlencode(parameters)}", data, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def ask(self, *arguments, **parameters):
        status, text = self.send(*arguments, **parameters)
        assert status == 200, text
        return text and json.loads(text)

    def search(self, **parameters):
        return [(hit["text"], hit["score"]) for hit in self.ask("/search", q=QUERY, **parameters)]

    def meter(self, name, model):
        found = self.ask(f"/actuator/metrics/savedmodel.{name}", tag=f"model:{model}")
        return found["measurements"][0]["value"]

    def await_meter(self, name, model, value):
        end = time.monotonic() + 600
        while self.meter(name, model) != value:
            assert time.monotonic() < end
            time.sleep(0.2)


@contextlib.contextmanager
def serving(example, log, *flags):
    command = [*shlex.split(START), "--server.port=0", *flags]
    with log.open("w") as file:
        server = subprocess.Popen(command, cwd=example, env=environment(), stdout=file, stderr=file)
    try:
        while not (started := re.search(r"Tomcat started on port (\d+)", log.read_text())):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield Service(int(started[1]))
    finally:
        server.terminate()
        server.wait()
    assert server.returncode == 143


@pytest.fixture(scope="module")
def service(example, built):
    with serving(example, example / "build/log") as started:
        yield started
    assert "WARN" not in (example / "build/log").read_text()


def test_the_readmes_requests(service, example):
    assert service.search() == []
    session = pages.example(README, "console").replace(":8080", f":{service.port}")
    printed = shell("".join(re.findall(r"^\$ (.*\n)", session, re.MULTILINE)), example)
    before, after = session.splitlines()[-1].split("...")
    assert re.fullmatch(rf"{re.escape(before)}\d*{re.escape(after)}", printed), printed
    assert [service.send("/documents/berlin", method="DELETE")[0] for _ in range(2)] == [200, 404]
    assert len(service.search()) == 2


def test_the_service_gives_the_vectors_and_scores_of_sentence_transformers(service):
    for kind, expected in reference("embed", EMBEDDER, TEXTS).items():
        assert_close(service.ask("/embed", TEXTS * 3, kind=kind)["rows"], expected * 3)
    queries = QUERY, "", "Why so long? " * 70, "Why so long? " * 150
    expected = reference("score", RERANKER, [[query, x] for query in queries for x in TEXTS])
    assert_close(np.concatenate([service.ask("/rerank", TEXTS, q=x) for x in queries]), expected)


def test_bad_input_is_refused_and_no_input_gives_no_rows(service):
    status, why = service.send("/embed", ["fine"] * 40 + [None])
    assert (status, "row 32" in why, "null" in why) == (400, True, True)
    assert service.send("/documents", {"half": "\ud83d"})[0] == 400
    assert service.send("/search", q="a", limit=0)[0] == 400
    assert (service.ask("/embed", [])["rows"], service.ask("/rerank", [], q="a")) == ([], [])


def test_padding_is_skipped_and_calls_of_different_lengths_share_batches(example, built, tmp_path):
    assert built.count("It skips padding.") == 3
    texts = ["word " * length for length in range(1, 97)]
    with serving(example, tmp_path / "log") as service, ThreadPoolExecutor(24) as pool:
        vectors = list(pool.map(lambda x: service.ask("/embed", [x])["rows"][0], texts))
        found = list(pool.map(lambda x: service.ask("/rerank", [x], q=QUERY)[0], texts))
        for model in "embedder", "reranker":
            assert service.meter("batch.size", f"{model},signature:serving_default") > 2
    assert_close(vectors, reference("embed", EMBEDDER, texts)["DOCUMENT"])
    assert_close(found, list(scores(RERANKER, texts).values()))


def test_a_search_never_mixes_two_embedders(example, models, small, second, tmp_path):
    texts = [f"{text} Number {number}." for number in range(40) for text in PLAIN]
    late = [f"Berlin gets resident {number}." for number in range(500)]
    old, new = cosines(EMBEDDER, texts + late), cosines(small / "cased", texts + late)
    seen, added, is_done = [], [], threading.Event()

    def traffic():
        while not is_done.wait(0.1):
            if len(added) < len(late):
                added.append(late[len(added)])
                service.ask("/documents", {added[-1]: added[-1]})
            found = service.search(limit=1000, rerank=False)
            fits = [is_ranking(found, {x: each[x] for x in texts + added}) for each in (old, new)]
            assert len(found) == len(texts + added)
            seen.append(fits.index(True))

    def await_search_by(version):
        while seen[-1:] != [version]:
            assert not searching.done(), searching.exception()
            time.sleep(0.1)

    with serving(example, tmp_path / "log", f"--models={models}") as service:
        service.ask("/documents", {text: text for text in texts})
        with ThreadPoolExecutor() as pool:
            searching = pool.submit(traffic)
            try:
                await_search_by(0)
                publish(second / "embedder", models / "embedder/2")
                await_search_by(1)
                # The same version number now stands for the first embedder.
                publish(models / "embedder/1", models / "other")
                (models / "embedder/2").rename(models / "withdrawn")
                (models / "other").rename(models / "embedder/2")
                await_search_by(0)
            finally:
                is_done.set()
            searching.result()

        publish(example / "build/exported/reranker", models / "reranker/2")
        service.await_meter("rejected", "reranker", 1)  # since it is not tuned
        publish(second / "reranker", models / "reranker/3")
        service.await_meter("version", "reranker", 3)
        nearest = sorted(texts + added, key=old.get)[-32:]
        assert is_ranking(service.search(), scores(small / "sigmoid", nearest))


def test_langchain4j_and_spring_ai_use_the_beans(example, models, small, second, tmp_path):
    with zipfile.ZipFile(example / "target/search.jar") as jar:
        jar.extractall(tmp_path / "app")
    jars = tmp_path / "app/BOOT-INF/lib"
    for name, like in (
        ("langchain4j", "langchain4j-core"),
        ("spring-ai-vector-store", "spring-ai-rag"),
    ):
        pom = (example / "pom.xml").read_text()
        group, version = re.search(rf">(.*)</.*\n.*>{like}<.*\n.*>(.*)</", pom).groups()
        artifact = f"-Dartifact={group}:{name}:{version}"
        run("mvn", maven.FLAG, "dependency:copy", artifact, f"-DoutputDirectory={jars}", cwd=jars)
    publish(second / "embedder", models / "embedder/2")
    classpath = f"{tmp_path}/app/BOOT-INF/classes:{jars}/*"
    done = run(
        "java", "-cp", classpath, HERE / "Frameworks.java", models, QUERY, *PLAIN, timeout=LONG
    )
    shutil.rmtree(tmp_path / "app")
    before, between, after = map(json.loads, re.findall("^found (.*)", done.stdout, re.MULTILINE))

    near, best = cosines(small / "cased", PLAIN), scores(RERANKER, PLAIN)
    assert is_ranking(before["Spring AI store"], near)
    assert is_ranking(before["LangChain4j store"], {x: (1 + near[x]) / 2 for x in near})
    assert between == {"texts that the next search embeds": 1}
    for framework in "LangChain4j", "Spring AI":
        assert "The store has vectors of embedder" in after[f"{framework} store"]
        for found in before, after:
            for use in "reranker", "search":
                assert len(found[f"{framework} {use}"]) == len(PLAIN)
                assert is_ranking(found[f"{framework} {use}"], best)


@pytest.mark.parametrize("name", ["cased", "lowered", "mpnet"])
def test_an_embedders_own_settings_are_followed(example, small, name):
    expected = reference("embed", small / name, TEXTS)
    with gateway.load(exported(example, "embedder", small / name)) as model:
        assert_close(model(text=TEXTS)["embedding"], expected["DOCUMENT"])
        assert_close(model.signatures["query"](text=TEXTS)["embedding"], expected["QUERY"])


def test_a_rerankers_own_settings_are_followed(example, small):
    pairs = [[query, text] for query in TEXTS for text in TEXTS]
    queries, texts = map(list, zip(*pairs, strict=True))
    with gateway.load(exported(example, "reranker", small / "sigmoid")) as model:
        found = model(query=queries, text=texts)["score"]
        with pytest.raises(gateway.GatewayError, match="Give one query for each text"):
            model(query=[QUERY], text=PLAIN)
    assert_close(found, reference("score", small / "sigmoid", pairs))


@pytest.mark.parametrize("name", [None, "cased", "lowered"])
def test_every_unicode_character_gets_hugging_faces_ids(example, small, name):
    words = [f"a{chr(c)}b" for c in range(sys.maxunicode + 1) if not 0xD800 <= c <= 0xDFFF]
    texts = [" ".join(words[start : start + 25]) for start in range(0, len(words), 25)]
    path = (
        exported(example, "embedder", small / name) if name else example / "build/exported/embedder"
    )
    with gateway.load(path) as model:
        found = model.signatures["tokenize"](text=texts)["input_ids"].tolist()
    expected = reference("ids", small / name if name else EMBEDDER, texts)
    assert max(map(len, expected)) < 200  # so none was cut off
    assert [x for x, a, b in zip(texts, found, expected, strict=True) if a != b][:3] == []


def test_the_fingerprint_follows_the_vectors_and_not_the_folder(example, small, tmp_path):
    def fingerprint(path):
        with gateway.load(path) as model:
            return model(text=[""])["fingerprint"][0]

    copy = shutil.copytree(small / "mpnet", tmp_path / "copy")
    first = fingerprint(exported(example, "embedder", small / "mpnet"))
    assert fingerprint(exported(example, "embedder", copy)) == first
    weights = bytearray((copy / "model.safetensors").read_bytes())
    weights[len(weights) // 2] ^= 1
    (copy / "model.safetensors").write_bytes(weights)
    assert fingerprint(exported(example, "embedder", copy.rename(tmp_path / "trained"))) != first


@pytest.mark.parametrize(
    ("role", "name", "why"),
    [
        ("embedder", "FacebookAI/roberta-base", "Its tokenizer's model is BPE"),
        ("embedder", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", "is Unigram"),
        ("embedder", "build/small/dense", "'Dense'"),
        ("embedder", "build/small/last", "Its pooling is ['lasttoken']"),
        ("reranker", EMBEDDER, "It does not give one score"),
        ("reranker", "build/small/headless", "its answers would be random"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(example, small, tmp_path, role, name, why):
    done = export(example, tmp_path, f"--{role}", name)
    last = done.stderr.splitlines()[-1]
    assert last.startswith(f"Cannot export {name} as the {role}. ")
    assert (why in last, done.returncode, list(tmp_path.iterdir())) == (True, 1, []), last


@pytest.mark.parametrize(
    ("file", "right", "wrong", "why"),
    [
        ("tokenizer.py", "first > second", "first < second", "Hugging Face gives the input_ids"),
        ("models.py", "logits[:, 0]", "logits[:, 0] + 0.01", "differs from Hugging Face's"),
    ],
)
def test_the_scripts_checks_stop_a_wrong_export(example, tmp_path, file, right, wrong, why):
    scripts = shutil.copytree(example / "export", tmp_path / "export")
    (scripts / file).write_text((scripts / file).read_text().replace(right, wrong))
    (tmp_path / "build").symlink_to(example / "build")
    done = export(tmp_path, "out", "--reranker", "cross-encoder/ms-marco-TinyBERT-L2-v2")
    assert (why in done.stderr, done.returncode, list(tmp_path.glob("out/*"))) == (True, 1, [])
