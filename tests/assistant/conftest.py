from functools import cache
from pathlib import Path

import pytest

from tests.assistant.talking import TABLES, assistant_on, write_table

_SHIPPED = {
    "hotels": Path(__file__).parents[2] / "examples" / "hotels.csv",
    "restaurants": "restaurants",
}


@pytest.fixture(scope="session")
def on(tmp_path_factory):
    """The assistant for a table's name. `asks` is how often its policy asks a question."""
    folder = tmp_path_factory.mktemp("tables")
    tables = _SHIPPED | {name: write_table(folder, name) for name in TABLES}
    return cache(lambda name, asks=0.0: assistant_on(tables[name], asks))
