#!/usr/bin/env bash
# Installs the last commit from its git URL, which builds a wheel, with the newest dependencies.
# Then it trains and scores a policy in an empty folder, with no data and no caches.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${1:-python3}" -m venv venv
venv/bin/python -m pip install --quiet --disable-pip-version-check "git+file://$checkout"

unset DIALRL_DATA DIALRL_CONFIG JAX_COMPILATION_CACHE_DIR PYTHONPATH
export DIALRL_CACHE="$scratch/cache"
venv/bin/dialrl train algo=tracer noise=0.15 seeds=2 train.test_every=2000 out=run
venv/bin/dialrl eval checkpoint=run out=scored
venv/bin/dialrl report run
venv/bin/python - <<'PYTHON'
import json, pathlib
success = json.loads(pathlib.Path("scored/summary.json").read_text())["success"]
assert success > 0.7, f"the installed package learned too little: success {success}"
PYTHON
