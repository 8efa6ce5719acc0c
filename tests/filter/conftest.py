from functools import cache

import pytest

from tests.filter.samples import DETR
from turnloom.models import hosting
from turnloom.models.devices import find_hardware
from turnloom.models.specs import find_checkpoint, load_backend
from turnloom.workspace import Workspace

_load_once = cache(load_backend)


@pytest.fixture(autouse=True)
def loads(monkeypatch):
    """The names of the models that were asked for. They are the real ones, loaded once for all tests."""
    names = []

    def load(checkpoint, hardware):
        names.append(checkpoint.name)
        return _load_once(checkpoint, hardware)

    monkeypatch.setattr(hosting, "load_backend", load)
    return names


@pytest.fixture(scope="package", autouse=True)
def _free_models():
    yield
    _load_once.cache_clear()


@pytest.fixture
def backend():
    def load(name, precision="auto", device="cpu", role=None):
        checkpoint = find_checkpoint(name, role or ("detector" if name == DETR else "answerer"))
        return _load_once(checkpoint, find_hardware(device, precision)[0])

    return load


@pytest.fixture
def workspace(tmp_path):
    return Workspace.open_or_create(tmp_path / "ws")
