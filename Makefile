PYTHON ?= python3
BIN := .venv/bin
# uv finds or downloads the interpreter that .python-version names. Any Python can install uv.
UV := $(if $(shell command -v uv),uv,.uv/bin/uv)
INSTALL := $(UV) pip install --quiet --python .venv --constraint constraints.txt --editable

.PHONY: demo test lint kafka demo-kafka install-dev constraints

demo: .venv/.installed
	$(BIN)/hubbub demo

# Three processes keep two cores busy while tests wait for servers.
test: install-dev
	$(BIN)/pytest --numprocesses 3 --dist loadgroup $(TESTS)

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka: .venv/.installed
	exec $(BIN)/python -m devtools.kafka_broker

demo-kafka: .venv/.installed
	$(BIN)/python -m devtools.kafka_broker $(BIN)/hubbub demo --kafka

install-dev: .venv/.installed-dev

constraints: .venv/.created
	$(UV) pip compile --quiet --upgrade --universal --no-header --no-annotate --extra dev \
		--python .venv --output-file constraints.txt pyproject.toml

.uv/bin/uv:
	@$(PYTHON) -m venv .uv && .uv/bin/python -m pip install --quiet uv || \
		{ echo "Cannot install uv with $(PYTHON). Install it: https://docs.astral.sh/uv/" >&2; exit 1; }

.venv/.created: .python-version | $(filter .uv/%,$(UV))
	@$(UV) venv --quiet --clear --seed .venv || \
		{ echo "Install Python $$(cat $<) from python.org or your package manager, and run make again." >&2; exit 1; }
	@touch $@

.venv/.installed: pyproject.toml constraints.txt .venv/.created
	$(INSTALL) .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt .venv/.created
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.installed
