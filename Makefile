PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
# ansible-core imports a part of `cryptography` that warns at every start.
export PYTHONWARNINGS ?= ignore:DSA is deprecated

# Of the `ansible` package's hundred collections we use four, so compiling them all would waste a minute.
define install
	$(VENV)/bin/pip install -q --disable-pip-version-check --no-compile -e '$(1)'
	@$(VENV)/bin/python -m compileall -qq -j0 -x ansible_collections $(VENV)/lib plugins src || true
endef

.PHONY: dist provision audit test lint sanity galaxy molecule scenarios linux pwsh windows windows-runner windows-own actionlint docs

provision audit: $(VENV)/.run
	$(VENV)/bin/ansible-playbook $@.yml $(ARGS)

test: $(VENV)/.test
	$(VENV)/bin/pytest -q -n auto $(ARGS)

lint: $(VENV)/.lint
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	PYTHONPATH=collections:src $(VENV)/bin/lint-imports --no-cache
	$(VENV)/bin/ansible-lint --offline

# actionlint gives the workflows' Bash steps to ShellCheck, if that is on the PATH.
actionlint: .venv-actionlint/bin/actionlint
	PATH="$(abspath $(<D)):$$PATH" actionlint

.venv-actionlint/bin/actionlint:
	micromamba create -q -y -p $(abspath .venv-actionlint) -c conda-forge actionlint shellcheck

# Ansible's own rules for collections. tests/sanity explains each exception.
sanity: pwsh
	$(VENV)/bin/python tools/collection.py sanity $(ARGS)

# What Galaxy does with an upload.
galaxy:
	$(MAKE) VENV=.venv-galaxy .venv-galaxy/.galaxy
	.venv-galaxy/bin/python tools/collection.py import

molecule: $(VENV)/.test
	$(VENV)/bin/molecule test

# The slow tests. Most need root and the packages that .ci/run installs; the others skip, and say why.
scenarios: pwsh
	$(VENV)/bin/molecule test --all --exclude windows_own
	$(VENV)/bin/pytest -q -rs tests/scenarios tests/gpu

linux: $(VENV)/.test
	$(VENV)/bin/molecule test -s linux

# PowerShell from conda-forge, for the Windows stand-in. Without one, its tests skip.
pwsh: $(VENV)/.test
	$(VENV)/bin/python -m tests.windows_standin pwsh

windows: pwsh
	$(VENV)/bin/molecule test -s windows

# What .github/workflows/windows.yml asks of a hosted runner, which has no GPU and can't reboot, on the stand-in.
windows-runner: pwsh
	$(VENV)/bin/molecule test -s windows_runner

# The same assertions on real Windows hosts.
windows-own: $(VENV)/.test
	$(if $(INVENTORY),,$(error Name the hosts: make windows-own INVENTORY=my/inventory))
	DEBUGLAB_INVENTORY='$(abspath $(INVENTORY))' $(VENV)/bin/molecule test -s windows_own

# Galaxy wants to know where the source is published: make dist REPOSITORY=https://...
dist: $(VENV)/.test
	$(VENV)/bin/python -m build --wheel --outdir dist .
	$(VENV)/bin/python tools/collection.py build $(if $(REPOSITORY),--repository '$(REPOSITORY)')

docs: $(VENV)/.lint
	$(VENV)/bin/python -m docs.generate
	$(VENV)/bin/antsibull-changelog generate

$(VENV)/bin/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(VENV)/bin/pip
	$(call install,.)
	@touch $@

$(VENV)/.test $(VENV)/.lint $(VENV)/.galaxy: $(VENV)/.%: pyproject.toml | $(VENV)/bin/pip
	$(call install,.[$*])
	@touch $@ $(VENV)/.run
