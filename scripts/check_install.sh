#!/usr/bin/env bash
# Installs the last commit from its git URL, which builds a wheel, with the newest dependencies.
# In an empty folder with no data and no caches, it then trains and scores a policy, sweeps an agent
# and a simulator from another wheel, and runs the tests of JAX's unstable calls.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${1:-python3}" -m venv venv
install=(venv/bin/python -m pip install --quiet --disable-pip-version-check)
"${install[@]}" "git+file://$checkout" pytest
cp -r "$checkout/examples/my_project" "$checkout/tests" .
"${install[@]}" --no-deps ./my_project
rm -r my_project

unset DIALRL_DATA DIALRL_CONFIG JAX_COMPILATION_CACHE_DIR PYTHONPATH
export DIALRL_CACHE="$scratch/cache"
venv/bin/dialrl train algo=tracer noise=0.15 seeds=2 train.test_every=2000 out=run
venv/bin/dialrl eval checkpoint=run out=scored
venv/bin/dialrl train -m hydra/launcher=joblib algo=my_ppo sim=cafe noise=0.1,0.2 \
  train.dialogues=400 out=sweep
venv/bin/dialrl report run sweep
venv/bin/python - <<'PYTHON'
import json, pathlib
success = json.loads(pathlib.Path("scored/summary.json").read_text())["success"]
assert success > 0.7, f"the installed package learned too little: success {success}"
PYTHON
venv/bin/python -m pytest --quiet --import-mode=importlib -m 'not slow' -o markers=slow \
  tests/backend tests/training/test_any_simulator.py
