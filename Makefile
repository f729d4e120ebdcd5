PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test quick setup compile lint lock catalogue missing-words release screenshots benchmark

run: compile
	@sh scripts/install-programs.sh tesseract-ocr
	$(BIN)/formside serve --demo

test: compile
	@sh scripts/install-programs.sh tesseract-ocr fonts-dejavu-core chromium postgresql pgbouncer nginx tinyproxy-bin bubblewrap npm curl jq llama.cpp pgvector
	$(BIN)/pytest -n 3 --dist loadfile --durations 20

quick: lint compile
	$(BIN)/pytest -n 3 --dist loadfile -q -m "not (browser or postgresql or model or slow)"

setup: .venv/installed

# Tests start many servers. Where Python is told to write no bytecode, each would compile the changed source again.
compile: setup
	@$(BIN)/python -m compileall -q src

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
		|| { echo "Install Python 3.11 or later with its venv module (on Debian: python3-venv)."; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --requirements requirements.txt --editable .
	touch $@

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --group dev --no-annotate \
		--custom-compile-command "make lock" --output-file requirements.txt pyproject.toml

catalogue: setup
	$(BIN)/pybabel --quiet extract --mapping-file pyproject.toml --keyword N_ --keyword t --project Formside \
		--no-location --sort-output --output-file messages.pot .
	for file in src/formside/locales/*.po; do \
		$(BIN)/pybabel --quiet update --input-file messages.pot --output-file $$file --locale $$(basename $$file .po) \
			--no-fuzzy-matching --ignore-obsolete --ignore-pot-creation-date --no-wrap || exit; \
	done

missing-words: setup
	@$(BIN)/python scripts/missing_words.py

release: setup
	$(BIN)/python scripts/sqlite_schema.py > src/formside/db/migrations/sqlite_schema.sql
	PYTHONPATH=tests $(BIN)/python -m releases.keep

screenshots: setup
	PYTHONPATH=tests $(BIN)/python scripts/screenshots.py

benchmark: setup
	$(BIN)/python benchmarks/forms.py
	$(BIN)/python benchmarks/submitting.py
	$(BIN)/python benchmarks/footprint.py
	$(BIN)/python benchmarks/limits.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/masking.py
	$(BIN)/python benchmarks/audit.py
	$(BIN)/python benchmarks/search.py
	$(BIN)/python benchmarks/files.py
	$(BIN)/python benchmarks/webhooks.py
	$(BIN)/python benchmarks/results.py
	$(BIN)/python benchmarks/peer.py
	$(BIN)/python benchmarks/endurance.py
