PYTHON ?= python3
VENV ?= .venv
PREFIX ?= $(HOME)/.local
BIND ?= 127.0.0.1
PORT ?= 8080
CLIS ?= claude codex opencode copilot gemini

BIN := $(VENV)/bin
PIP := -m pip --disable-pip-version-check --quiet
INSTALLED := $(PREFIX)/share/botboard/venv
COMMANDS := botboard bot keeper routines agentboard workboard

.PHONY: help run demo test test-slow test-harness lint format docs bench soak install uninstall clean
.PHONY: release deploy rollback release-install

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1:/p' Makefile | awk -F: '{ printf "make %-16s %s\n", $$1, $$2 }'

run: $(VENV)/.runtime ## Set up and serve a board (BIND, PORT)
	@exec $(BIN)/botboard serve --bind $(BIND) --port $(PORT)

demo: $(VENV)/.runtime ## Watch scripted bots deliver a request on a throwaway board (PORT, else any free one)
	@exec $(BIN)/python -m scripts.demo $(if $(filter file,$(origin PORT)),,--port $(PORT)) $(ARGS)

test: $(VENV)/.dev ## Set up and run the tests (ARGS goes to pytest)
	$(BIN)/pytest --numprocesses 3 --dist worksteal -m "not slow" $(ARGS)

test-slow: $(VENV)/.dev ## Run the rest: real installs and releases, fuzzing, every page in a browser, and a short soak
	$(BIN)/pytest --numprocesses 3 --dist worksteal -m slow $(ARGS)

test-harness: $(VENV)/.dev ## Drive the real coding CLIs against a fake model (CLIS picks some; needs Linux and npm)
	tests/real_clis/run.sh "$(BIN)" "$(CLIS)" $(ARGS)

lint: $(VENV)/.dev ## Run ruff on everything, and mypy and import-linter on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: $(VENV)/.dev ## Format the code and apply ruff's fixes
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

docs: $(VENV)/.runtime ## Write docs/reference anew from the code
	$(BIN)/python -m scripts.reference

bench: $(VENV)/.dev ## Measure speed as ratios (ARGS picks parts; see ARGS=--help)
	$(BIN)/python -m scripts.bench $(ARGS)

soak: $(VENV)/.runtime ## Kill, freeze and cut off a fleet's parts, then check that nothing was lost (see ARGS=--help)
	$(BIN)/python -m scripts.soak $(ARGS)

release: check-python ## Build, smoke-test, tag and deploy main (VERSION=minor, major or v2.0.0)
	@$(PYTHON) -m scripts.release release "$$VERSION"

deploy: check-python ## Put the release VERSION live
	@$(PYTHON) -m scripts.release deploy "$$VERSION"

rollback: check-python ## Go back to the release that was live before this one
	@$(PYTHON) -m scripts.release rollback

release-install: check-python ## Release each commit on main, and look for new ones every two minutes
	@$(PYTHON) -m scripts.release install

install: check-python ## Put the commands in ~/.local/bin (PREFIX)
	rm -rf build
	$(PYTHON) -m venv "$(INSTALLED)"
	"$(INSTALLED)/bin/python" $(PIP) install .
	mkdir -p "$(PREFIX)/bin"
	for command in $(COMMANDS); do ln -sf "$(INSTALLED)/bin/$$command" "$(PREFIX)/bin/"; done
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) echo "Installed: $(COMMANDS)" ;; \
	  *) echo 'Installed. Add this to your shell profile: export PATH="$(PREFIX)/bin:$$PATH"' ;; esac

uninstall: ## Remove the commands; boards and tokens stay
	for command in $(COMMANDS); do rm -f "$(PREFIX)/bin/$$command"; done
	rm -rf "$(INSTALLED)"

clean: ## Remove the virtualenv and what was built
	rm -rf $(VENV) build dist *.egg-info

.PHONY: check-python
check-python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' \
	  || { echo "botboard needs Python 3.10 or newer; name one with PYTHON=" >&2; exit 1; }

$(BIN)/pip: | check-python
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: setup.cfg | $(BIN)/pip
	$(BIN)/python $(PIP) install --editable .
	@touch $@

$(VENV)/.dev: setup.cfg | $(BIN)/pip
	$(BIN)/python $(PIP) install --editable '.[dev]'
	@touch $@ $(VENV)/.runtime
