"""Zips, and the bounds on where a name can reach."""

import gzip
import json

import pytest

from tests.corpora.samples import ingested, write, write_zip
from turnloom.errors import InputError
from turnloom.workspace import Workspace


def captions(*names):
    return [{"image": name, "caption": f"Of {name}"} for name in names]


def coco(*names):
    images = [{"id": n, "file_name": name} for n, name in enumerate(names)]
    return {
        "images": images,
        "annotations": [{"image_id": n, "caption": "A dog."} for n in range(len(names))],
    }


def test_coco_is_read_from_the_zips_it_ships_in(tmp_path):
    files = {"annotations/captions_train.json": coco("1.jpg"), "annotations/captions_val.json": coco("2.jpg")}
    annotations = write_zip(
        tmp_path / "in/annotations.zip", {**files, "README.txt": "Hello", "__MACOSX/._a": ""}
    )
    pictures = write_zip(tmp_path / "in/val.zip", {"val/2.jpg": 2})
    for number, (paths, images) in enumerate(
        [
            ([annotations], None),
            ([annotations, pictures], None),
            ([annotations / "annotations/captions_val.json"], None),
            ([annotations], pictures),
            ([tmp_path / "in"], None),
        ]
    ):
        (scene,), summary = ingested(tmp_path / str(number), paths, images=images)
        assert (scene.photo.file_name, [f.name for f in summary.files]) == (
            "val/2.jpg",
            ["captions_val.json"],
        )


def test_a_copy_under_any_name_order_or_packing_changes_nothing(tmp_path):
    rows = captions("1.png", "2.png")
    pictures = {"1.png": 1, "2.png": 2}
    ingested(tmp_path, write(tmp_path / "in", {"b.json": rows, **pictures}))
    before = Workspace(tmp_path / "ws").live_shards()
    copies = write(tmp_path / "in", {"a.json": rows[::-1], "c.gz": gzip.compress(json.dumps(rows).encode())})
    copies.append(write_zip(tmp_path / "all.zip", {"x/d.json": rows, "x/1.png": 1, "x/2.png": 2}))
    for paths in (*copies, [*copies, tmp_path / "in/b.json"]):
        assert ingested(tmp_path, paths)[1].scenes == 2
        assert Workspace(tmp_path / "ws").live_shards() == before


def test_no_name_or_link_reaches_outside_the_named_folders(tmp_path):
    write(tmp_path, {"private/a.png": 9, "private/b.png": 8})
    names = (
        "1.png",
        "../private/a.png",
        str(tmp_path / "private/a.png"),
        "link.png",
        "linked/b.png",
        "up.png",
    )
    (path,) = write(tmp_path / "in", {"t.json": captions(*names), "1.png": 1})
    (tmp_path / "in/link.png").symlink_to(tmp_path / "private/a.png")
    (tmp_path / "in/linked").symlink_to(tmp_path / "private")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    write_zip(tmp_path / "in/more.zip", {"../up.png": 7})
    scenes, summary = ingested(tmp_path, path)
    assert (len(scenes), summary.skipped) == (1, {"missing_image": 5})
    assert not (tmp_path / "up.png").exists()
    scenes, _ = ingested(tmp_path, path, images=[tmp_path / "in", tmp_path / "private"])
    assert len(scenes) == 3


def test_a_link_out_is_named_with_the_mend(tmp_path):
    write(tmp_path, {"elsewhere/1.png": 1, "in/t.json": captions("1.png")})
    (tmp_path / "in/images").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match=r"images links to .*elsewhere, outside it\. Name that place"):
        ingested(tmp_path, tmp_path / "in/t.json")


def test_a_name_in_an_absent_folder_does_not_get_anothers_picture(tmp_path):
    names = ("gqa/images/1.jpg", "ocr/images/1.jpg", "ocr/images/2.jpg", "/moved/away/3.jpg")
    files = {"t.json": captions(*names), "gqa/images/1.jpg": 1, "gqa/images/2.jpg": 2, "mine/3.jpg": 3}
    scenes, summary = ingested(tmp_path, write(tmp_path / "in", files))
    assert [scene.captions for scene in scenes] == [(f"Of {names[0]}",), (f"Of {names[3]}",)]
    assert summary.skipped == {"missing_image": 2}


def test_one_name_in_many_folders_is_told_apart_by_all_of_its_path(tmp_path):
    pictures = {f"clip{n}/frames/1.jpg": n for n in range(6)}
    files = {"t.json": captions(*pictures, "clip9/frames/1.jpg"), **pictures}
    scenes, summary = ingested(tmp_path, write(tmp_path / "in", files))
    assert [scene.captions for scene in scenes] == [(f"Of {name}",) for name in pictures]
    assert summary.skipped == {"missing_image": 1}


def test_an_id_that_fits_two_corporas_pictures_is_ambiguous(tmp_path):
    rows = [{"image_id": n, "caption": "A dog."} for n in (1, 2)]
    files = {"t.json": rows, "vg/1.jpg": 1, "coco/000000000001.jpg": 2, "coco/000000000002.jpg": 3}
    assert ingested(tmp_path, write(tmp_path / "in", files))[1].skipped == {"ambiguous_image": 1}


def test_a_spreadsheets_own_file_is_told_apart(tmp_path):
    with pytest.raises(InputError, match="Save it as CSV"):
        ingested(tmp_path, write_zip(tmp_path / "t.xlsx", {"xl/workbook.xml": "<workbook/>"}))
