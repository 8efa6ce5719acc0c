"""Datasets in memory, in a folder, and on a loopback stand-in for the Hub."""

import io
import json

import datasets
import pytest
from huggingface_hub import constants
from PIL import Image

from tests.corpora.samples import golds, ingested, png, write
from tests.corpora.test_tables import GOLDS, ROWS, parquet, with_pictures
from tests.release.standin import Hub
from turnloom.errors import InputError

EMBEDDED = with_pictures(lambda shade: {"bytes": png(shade), "path": None})


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    settings = {
        "ENDPOINT": hub.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hub"),
        "HF_HUB_OFFLINE": False,
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    settings = {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": False, "HF_UPDATE_DOWNLOAD_COUNTS": False}
    for name, value in (settings | {"USE_PARQUET_EXPORT": False}).items():
        monkeypatch.setattr(datasets.config, name, value)
    yield hub
    hub.close()


def with_images(rows):
    return datasets.Dataset.from_list(rows).cast_column("image", datasets.Image())


def test_every_kind_of_dataset_gives_the_same_scenes_and_a_repeat_adds_nothing(tmp_path):
    write(tmp_path / "in", {"1.png": 1, "2.png": 2})
    dataset = with_images(EMBEDDED)
    dataset.save_to_disk(tmp_path / "saved")
    decoded = with_pictures(lambda shade: Image.open(io.BytesIO(png(shade))))
    for number, corpus in enumerate(
        [
            dataset.with_format("numpy"),
            dataset.class_encode_column("answer").to_iterable_dataset(),
            datasets.DatasetDict(a=dataset.select([0]), b=dataset.select([1, 2])),
            datasets.IterableDataset.from_generator(lambda: iter(decoded)),
            with_images(with_pictures(lambda shade: str(tmp_path / f"in/{shade}.png"))),
            tmp_path / "saved",
        ]
    ):
        scenes, summary = ingested(tmp_path / str(number), corpus)
        assert (len(scenes), golds(*scenes)) == (2, GOLDS)
        assert ingested(tmp_path / str(number), corpus) == (scenes, summary)


def test_a_folder_is_streamed_and_its_paths_stay_inside_it(tmp_path):
    write(tmp_path, {"private.png": 9})
    outside = {**ROWS[0], "image": {"bytes": None, "path": str(tmp_path / "private.png")}}
    write(tmp_path / "in", {"train.parquet": parquet([*EMBEDDED, outside])})
    scenes, summary = ingested(tmp_path, f"hf:{tmp_path / 'in'}")
    assert (golds(*scenes), summary.skipped) == (GOLDS, {"missing_image": 1})


def test_a_hub_dataset_is_streamed_by_split_with_its_picture_files(tmp_path, hub, cli):
    other = [{**EMBEDDED[0], "question": "What is in the box?"}]
    hub.add("lab/tables", False).commit(
        {"data/test.parquet": parquet(EMBEDDED), "data/train.parquet": parquet(other)}
    )
    rows = "\n".join(
        json.dumps({"file_name": row["image"], "question": row["question"], "answer": row["answer"]})
        for row in ROWS
    )
    hub.add("lab/folder", False).commit({"metadata.jsonl": rows.encode(), "1.png": png(1), "2.png": png(2)})
    for name, options in (("tables", {"split": "test"}), ("folder", {})):
        scenes, summary = ingested(tmp_path / name, f"hf:lab/{name}", **options)
        assert (golds(*scenes), f"lab/{name}" in summary.files[0].credit) == (GOLDS, True)
    assert cli("ingest", "hf:lab/tables", "-w", tmp_path / "all", "--json").json["files"][0]["records"] == 4
    with pytest.raises(InputError, match="hf:lab/none cannot be read"):
        ingested(tmp_path, "hf:lab/none")
