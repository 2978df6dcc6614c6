from contextlib import ExitStack, contextmanager

import httpx
import jsonschema
import pytest
from starlette.routing import compile_path

from dialrl import api
from scripts.serve_users import serving


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Two untrained seeds of slotq, whose prior already holds a dialogue."""
    settings = {"train.dialogues": 0, "train.test_dialogues": 10}
    out = tmp_path_factory.mktemp("served") / "run"
    return api.train(settings, algo="slotq", seeds=2, cores=1, out=out).folder


def _conforms(description, response):
    """Every answer of every test must be as the server's own OpenAPI description says."""
    request = response.request
    for path, methods in description["paths"].items():
        if compile_path(path)[0].match(request.url.path) and request.method.lower() in methods:
            described = methods[request.method.lower()]["responses"][str(response.status_code)]
            assert bool(response.read()) == ("content" in described)
            for kind, content in described.get("content", {}).items():
                assert response.headers["content-type"] == kind
                schema = {**content["schema"], "components": description["components"]}
                jsonschema.validate(response.json(), schema)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "talks.db"


@pytest.fixture
def serve(run, store, monkeypatch):
    """A client of a real server on loopback. A new call stops the last server."""
    monkeypatch.delenv("DIALRL_TOKEN", raising=False)

    @contextmanager
    def started(settings):
        words = [f"{k}={v}" for k, v in {"checkpoint": run, "store": store, **settings}.items()]
        with (
            serving(*words) as url,
            httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
        ):
            description = client.get("/openapi.json").json()
            client.event_hooks["response"] = [lambda response: _conforms(description, response)]
            yield client

    def start(**settings):
        stack.close()
        return stack.enter_context(started(settings))

    with ExitStack() as stack:
        start.stop = stack.close
        yield start
