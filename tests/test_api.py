import pytest

from dialrl import api
from tests.runs import small


def test_a_callback_gets_each_row_and_its_error_leaves_a_run_that_resumes(tmp_path, small_run):
    rows = []

    def callback(row):
        rows.append(row)
        if len(rows) == 2:
            raise LookupError("mine")

    with pytest.raises(LookupError, match="mine"):
        api.train(small.SMALL, callback=callback, cores=1, out=tmp_path / "run")
    run = api.train(resume=tmp_path / "run", callback=rows.append)

    assert small.learned(run.folder) == small.learned(small_run)
    assert {(row["seed"], row["dialogues"], row["reward"]) for row in rows} == {
        (row["seed"], row["dialogues"], row["reward"]) for row in run.metrics
    }
