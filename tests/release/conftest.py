import datasets
import pytest

from tests.release.sample import copy_of, make_workspace, write_corpus
from turnloom.pipeline.releasing import release


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def made(tmp_path_factory, corpus):
    """A workspace with version 1.0.0. Tests that change anything take `workspace`, a copy."""
    workspace = make_workspace(tmp_path_factory.mktemp("made") / "ws", corpus)
    release(workspace, "1.0.0", unreviewed=True)
    return workspace


@pytest.fixture(scope="session")
def released(made):
    return made.root / "releases" / "1.0.0"


@pytest.fixture
def workspace(made, tmp_path):
    return copy_of(made, tmp_path / "ws")


@pytest.fixture
def load(tmp_path, monkeypatch):
    """`datasets.load_dataset` on a folder, offline and with a cache of its own."""
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda folder, *config: datasets.load_dataset(str(folder), *config, cache_dir=tmp_path / "cache")
