"""Log a run's test scores to MLflow, in the local folder mlruns/.

pip install mlflow
python examples/track_with_mlflow.py
"""

import os
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"  # MLflow reads it on import

import mlflow

from dialrl import api

SETTINGS = {"algo": "tracer", "noise": 0.15, "train.dialogues": 1000}


def log(row):
    scores = {name: row[name] for name in ("success", "reward", "turns")}
    mlflow.log_metrics(scores, step=row["dialogues"], run_id=tracked.info.run_id)


Path("mlruns").mkdir(exist_ok=True)
mlflow.set_tracking_uri("sqlite:///mlruns/mlflow.db")
with mlflow.start_run() as tracked:
    mlflow.log_params(SETTINGS)
    api.train(SETTINGS, callback=log)
