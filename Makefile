PYTHON ?= python3
WORKERS ?= 3
BIN := .venv/bin
# The life-cycle tests that run with the oldest Pulumi as well. To Pulumi, all platforms are one provider.
ON_OLDEST := [postgres]

# Pulumi starts Python many times, and each start would compile the package again.
unexport PYTHONDONTWRITEBYTECODE CMD

.PHONY: demo test thorough real-servers generated sandbox bench

demo: .venv/installed-requirements
	@$(BIN)/python -m tools.prepare demo
	@$(BIN)/python -m tools.demo

test: .venv/installed-requirements-dev
	@$(BIN)/python -m tools.prepare test
	@$(BIN)/python -m tools.pulumi_cli
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	@$(BIN)/python -m tools.check_workflows
	@log=$$(mktemp -d) && trap 'rm -rf "$$log"' EXIT && trap 'exit 130' INT TERM && \
	DBJOBS_TSQL_LOG="$$log" DBJOBS_PLSQL_LOG="$$log/oracle" \
	$(BIN)/python -m tools.odbc $(BIN)/python -m pytest -n $(WORKERS) --dist worksteal && \
	$(BIN)/python -m tools.check_tsql "$$log" && \
	$(BIN)/python -m tools.check_plsql "$$log/oracle"
	DBJOBS_PULUMI=oldest $(BIN)/python -m tools.odbc $(BIN)/python -m pytest -n $(WORKERS) --dist worksteal \
	tests/lifecycle/test_life_cycle.py -k "$(ON_OLDEST)"

thorough: export DBJOBS_THOROUGH := 1
thorough: ON_OLDEST :=
thorough: test

real-servers: .venv/installed-requirements-dev
	@$(BIN)/python -m tools.odbc $(BIN)/python -m tests.real_servers $(PLATFORMS)

generated: .venv/installed-requirements-dev
	@$(BIN)/python -m tools.generate_args
	@$(BIN)/python -m tools.generate_docs

# CMD reaches the sandbox as it was typed, with no expansion by make.
sandbox: export DBJOBS_SANDBOX_COMMAND := $(value CMD)
sandbox: .venv/installed-requirements-dev
	@$(BIN)/python -m tools.prepare demo
	@$(BIN)/python -m tools.odbc $(BIN)/python -m tests.sandbox

bench: .venv/installed-requirements-dev
	@$(BIN)/python -m tools.prepare demo
	@$(BIN)/python -m tools.pulumi_cli
	@$(BIN)/python -m tools.odbc $(BIN)/python -m tests.benchmark $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -m tools.create_venv .venv

.venv/installed-%: %.txt requirements.txt pyproject.toml | $(BIN)/pip
	@echo "Installing the Python packages of $< into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@
