import pytest

from tests.review.people import ScriptedReviewer
from turnloom.review.serve import serving
from turnloom.review.studio import Studio


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    """One real Label Studio for all tests, installed and started as `review serve` does it."""
    with serving(tmp_path_factory.mktemp("server"), port=0) as server:
        yield server


@pytest.fixture
def server(running_server, monkeypatch):
    monkeypatch.setenv("LABEL_STUDIO_URL", running_server.login.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", running_server.login.token)
    return running_server


@pytest.fixture(scope="session")
def studio(running_server):
    return Studio(running_server.login.url, running_server.login.token)


@pytest.fixture(scope="session")
def people(running_server):
    """Two reviewers and an expert."""
    team = [ScriptedReviewer(running_server, f"{name}@example.com") for name in ("first", "second", "expert")]
    yield team
    for person in team:
        person.close()
