# Every target installs what it needs into .venv and .tools.
PYTHON ?= python3
GRADLE = gradle/run --quiet $(GRADLE_FLAGS)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

CPP := $(shell find native tests bench -name '*.cc' -o -name '*.h' 2>/dev/null)
BUILT_FROM := $(shell find native java/core/src/main java/launcher/src -type f)

.PHONY: install demo quick test lint format pytest junit wheel wheels publish-local publish-packs publish-runtime bench bench-against bench-load bench-precision bench-process bench-stores bench-text survey soak rollouts differential test-matrix test-deploy test-long test-portable test-process test-search test-spark test-stores clean

.venv/.tools: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --upgrade "pip>=25.1"
	.venv/bin/python -m pip install --quiet --group dev
	touch $@

PIP_EDITABLE := .venv/bin/python -m pip install --quiet --no-build-isolation \
	-Cbuild-dir=build/native -Ccmake.define.GATEWAY_WERROR=ON --editable

# The demo needs less than the tests. Both use the TensorFlow that the tests are written for.
.venv/.built: .venv/.tools $(BUILT_FROM)
	$(PIP_EDITABLE) ".[text]" "tensorflow==2.21.*"
	touch $@

.venv/.tested: .venv/.tools | .venv/.built
	$(PIP_EDITABLE) ".[test]"
	touch $@

.venv/.spark: .venv/.tools | .venv/.tested
	.venv/bin/python -m pip install --quiet --group spark
	touch $@

install: .venv/.built .venv/.tested

build/tokenizer: examples/tokenizer/export.py | .venv/.built
	rm -rf $@
	@echo "Exporting the tokenizer with TensorFlow's Python..."
	@.venv/bin/python $< $@ 2>build/export.log || { cat build/export.log; exit 1; }

demo: .venv/.built build/tokenizer
	java -cp "$$(gateway classpath)" examples/tokenizer/Main.java build/tokenizer
	.venv/bin/python examples/tokenizer/main.py build/tokenizer

test: lint junit pytest

# These tests start no JVM, build nothing and wait for nothing.
QUICK := api/test_python_api api/test_shared_lists loading/test_archives loading/test_effects \
	loading/test_machine project/test_layout released/test_released_commands serving/test_axes \
	serving/test_work tuning/test_comparing watch/test_watch_policy

quick: lint
	.venv/bin/pytest --quiet --numprocesses=2 --dist=loadgroup --durations=3 $(QUICK:%=tests/%.py)

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports --no-logo --cache-dir build/import-linter
	.venv/bin/clang-format --dry-run --Werror $(CPP)
	$(GRADLE) checkFormat classes testClasses

format: .venv/.tools
	.venv/bin/ruff format
	.venv/bin/ruff check --fix-only
	.venv/bin/clang-format -i $(CPP)
	$(GRADLE) format

junit: install
	PYTHONPATH=tests .venv/bin/python -m support.models
	$(GRADLE) test testInChild

pytest: install
	.venv/bin/pytest --numprocesses=2 --dist=loadgroup -m "not long"

wheel: .venv/.tools
	.venv/bin/python -m pip wheel --quiet --no-deps --wheel-dir dist .

ARCH ?= x86_64
wheels:
	native/portable/build $(ARCH) 3.11 dist
	native/portable/build $(ARCH) 3.12 dist

publish-local:
	$(GRADLE) publishToMavenLocal

publish-packs: install
	$(GRADLE) publishOpPacks

# For a team's repository, the jars are first gathered in a folder. The URL stays text.
ifeq ($(origin REPOSITORY),command line)
export GATEWAY_REPOSITORY := $(value REPOSITORY)
unexport REPOSITORY
STAGED := build/staged
STAGE := "-Dmaven.repo.local=$(CURDIR)/$(STAGED)"
endif

publish-runtime:
ifdef STAGED
	rm -rf $(STAGED)
	$(GRADLE) -p gradle/upload checkRepository
endif
	python=$$(java/runtime/environment) && $(GRADLE) $(STAGE) publishRuntime "-Pgateway.python=$$python"
ifneq ($(ARCH),x86_64)
	python=$$(java/runtime/environment $(ARCH)) && \
		$(GRADLE) $(STAGE) publishPlatform "-Pgateway.python=$$python" -Pgateway.classifier=linux-$(ARCH)
endif
ifdef STAGED
	$(GRADLE) -p gradle/upload publish
endif

bench: install .venv/.spark
	.venv/bin/python -m pip install --quiet --group bench
	.venv/bin/python -m bench $(ARGS)

bench-against: install
	.venv/bin/python -m bench.against $(OTHER)

bench-load: install
	.venv/bin/python -m bench.load

bench-precision: install
	.venv/bin/python -m bench.precision $(ARGS)

bench-process: install
	.venv/bin/python -m bench.process

bench-stores: install
	.venv/bin/python -m bench.stores

bench-text: install .venv/.spark
	.venv/bin/python -m bench.text $(ARGS)

survey: install
	.venv/bin/python -m bench.survey $(ARGS)

soak: install
	PYTHONPATH=tests .venv/bin/python -m soak $(ARGS)

rollouts: install
	PYTHONPATH=tests .venv/bin/python -m rollouts $(ARGS)

differential: install
	PYTHONPATH=tests .venv/bin/python -m differential $(ARGS)

test-matrix: wheel
	tests/matrix dist/savedmodel_gateway-*.whl

test-deploy: install
	.venv/bin/pytest tests/deploy/*_suite.py $(ARGS)

test-long: install
	.venv/bin/pytest --numprocesses=2 --dist=loadgroup -m long $(ARGS)

test-portable: install
	.venv/bin/pytest tests/portable/*_suite.py $(ARGS)

test-process: install
	.venv/bin/pytest tests/process/*_suite.py $(ARGS)

test-search: install
	.venv/bin/pytest tests/examples/*_suite.py $(ARGS)

test-stores: install
	.venv/bin/pytest tests/stores/*_suite.py $(ARGS)

test-spark: install .venv/.spark
	.venv/bin/pytest tests/spark/*_suite.py $(ARGS)

clean:
	rm -rf build dist java/*/build examples/*/target
