# Every target only calls gr-pipeline or a development tool. Pass options with ARGS="--limit 5".
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

COMMANDS := init demo move-in restore heartbeat take-over hand-over \
	daily weekly monthly backfill run-all job-gr-site job-wayback job-archive requeue runs \
	status status-readme validate migrate adopt baseline-ledger append-ledger import-pdfs import-texts \
	backfill-lfs-path sync-hf commit-push doctor scan sort plan download audit \
	changes export extract search show site ui deploy

.DEFAULT_GOAL := help
.PHONY: help setup test test-slow check format lock tesseract bench soak $(COMMANDS)

help: ## List the targets
	@echo 'Commands (options go in ARGS, as in: make daily ARGS="--limit 5", or ARGS=--help):'
	@echo '$(COMMANDS)' | fold -s -w 90 | sed 's/^/  /'
	@echo 'Development:'
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1|\2/p' Makefile | awk -F'|' '{printf "  %-10s %s\n", $$1, $$2}'

setup: $(READY) ## Create the environment; every other target does so when needed

# Progress goes to standard error, so that ARGS=--json leaves only JSON on standard output.
$(READY): pyproject.toml requirements.txt
ifneq ($(shell command -v uv),)
	@uv venv --quiet --allow-existing --python $(PYTHON) $(VENV) >&2
	@uv pip install --compile-bytecode --python $(BIN)/python -r requirements.txt -e . >&2
else
	@echo 'Installing into $(VENV); this takes a minute or two.' >&2
	@$(PYTHON) -m venv $(VENV) >&2
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r requirements.txt -e . >&2
endif
	@$(BIN)/python -m compileall -q gr_pipeline flows tasks >&2
	@touch $@

# exec, so that a signal sent to make reaches the program.
$(COMMANDS): $(READY)
	@exec $(BIN)/gr-pipeline $@ $(if $(SOURCE),--source "$(SOURCE)") $(if $(DB),--db "$(DB)") $(ARGS)

test: $(READY) ## Run the tests
	$(BIN)/pytest -n auto -m "not slow" $(ARGS)

test-slow: $(READY) ## Run the tests that start Prefect, install the package or soak
	$(BIN)/pytest -n auto -m slow $(ARGS)

check: $(READY) ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY) ## Format the code and apply ruff's fixes
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

tesseract: ## Install Tesseract, for scans and 8-bit fonts (Debian or Ubuntu)
	sudo apt-get update -qq
	sudo apt-get install -qq --no-install-recommends tesseract-ocr tesseract-ocr-mar

lock: ## Pin the dependencies again (needs uv)
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.txt $(ARGS)

bench: $(READY) ## Measure speed and memory at full size
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(READY) ## Answer every kind of request wrongly; simulate a year of faults, and 200 kills
	$(BIN)/pytest -n auto tests/wrong_replies --all-wrong-replies --show-capture=no $(ARGS)
	$(BIN)/pytest -s tests/soak --soak-days 365 --soak-kills 200 $(ARGS)
