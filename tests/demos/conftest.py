import pytest


@pytest.fixture(autouse=True)
def corpus_cache(tmp_path_factory, monkeypatch):
    """An empty one for each test, so that every import really runs."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("dialrl.demos.corpus.cache_folder", lambda name: folder / name)
    return folder / "corpora"
