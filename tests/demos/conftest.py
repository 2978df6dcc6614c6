import pytest

from dialrl.backend import caches
from dialrl.demos import corpus


@pytest.fixture(autouse=True)
def corpus_cache(tmp_path_factory, monkeypatch):
    """An empty one for each test, so that every import really runs."""
    folder = tmp_path_factory.mktemp("cache") / "corpora"
    monkeypatch.setattr(corpus, "CACHE", caches.Cache(str(folder), corpus.CACHE.megabytes))
    return folder
