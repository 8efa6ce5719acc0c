import shutil

import pytest
from msgspec.structs import replace
from PIL import Image

from tests.release.sample import RECIPE, copy_of, files_of, make_workspace, rebuild, write_corpus
from turnloom.errors import InputError
from turnloom.pipeline.releasing import release
from turnloom.records.manifest import PictureEntry
from turnloom.records.releasing import ReleaseSettings
from turnloom.stages.release.packaging.licences import licence_id, obstacles
from turnloom.stages.release.packaging.restoring import restore
from turnloom.stages.release.verification import verify
from turnloom.workspace.packaged import Release, read_manifest, shard_pictures


@pytest.fixture(scope="module")
def by_reference(made, tmp_path_factory):
    workspace = copy_of(made, tmp_path_factory.mktemp("reference") / "ws")
    return release(workspace, "1.0.1", unreviewed=True, by_reference=True).release


@pytest.mark.parametrize(
    ("name", "url", "expected"),
    [
        ("Attribution-NonCommercial-ShareAlike License", None, "cc-by-nc-sa"),
        ("Attribution License", "http://creativecommons.org/licenses/by-nd/2.0/", "cc-by-nd"),
        ("Creative Commons Attribution (CC BY 4.0)", None, "cc-by"),
        ("Attribution Non-Commercial No Derivatives 4.0 International", None, "cc-by-nc-nd"),
        ("No known copyright restrictions", "http://flickr.com/commons/usage/", "public-domain"),
        ("United States Government Work", None, "public-domain"),
        ("CC0 1.0", None, "cc0"),
        (None, "https://creativecommons.org/publicdomain/zero/1.0/", "cc0"),
        ("Not in the public domain", None, None),
        ("CC BY 4.0, except the photographs", None, None),
        ("All rights reserved by the author", None, None),
        (None, None, None),
    ],
)
def test_a_licence_is_known_only_from_wording_with_no_other_condition(name, url, expected):
    assert licence_id(name, url) == expected


@pytest.mark.parametrize(
    ("origin", "licence", "release_licence", "allowed"),
    [
        ("source", "cc-by-nd", "cc-by-4.0", True),
        ("edited", "cc-by-nd", "cc-by-4.0", False),
        ("edited", "cc-by-sa", "cc-by-4.0", True),
        ("source", "cc-by-nc", "cc-by-4.0", False),
        ("source", "cc-by-nc", "cc-by-nc-4.0", True),
        ("edited", "cc-by-nc-nd", "cc-by-nc-4.0", False),
        ("source", None, "cc-by-nc-4.0", False),
    ],
)
def test_what_may_be_public(released, origin, licence, release_licence, allowed):
    entry = PictureEntry("images/a.png", origin, "test", licence, shard="chains/test-00000.parquet")
    assert (not obstacles([entry], replace(read_manifest(released), licence=release_licence))) == allowed


def test_the_recipe_filters_by_licence_and_admits_no_edit_that_one_forbids(workspace):
    settings = ReleaseSettings(picture_licences=("cc-by-nd", "cc0"), assumed_picture_licence="cc0")
    chains, select = replace(RECIPE.chains, candidates_per_image=8), replace(RECIPE.select, max_per_image=8)
    rebuild(workspace, replace(RECIPE, builders=("chains",), chains=chains, select=select, release=settings))
    opened = Release(release(workspace, "2.0.0", unreviewed=True).release)
    kinds = {(entry.origin, entry.licence) for entry in opened.pictures.values() if entry.origin != "drawn"}
    assert kinds == {("source", "cc-by-nd"), ("source", "cc0"), ("edited", "cc0")}
    assert opened.manifest.provenance.funnel[-1].dropped["licence"] > 0
    assert "The author declared cc0" in (opened.folder / "README.md").read_text(encoding="utf-8")


def test_a_release_by_reference_holds_only_drawn_worlds(by_reference, load):
    opened = Release(by_reference)
    held = {
        n for path in by_reference.rglob("*.parquet") for _, n, content in shard_pictures(path) if content
    }
    assert held == {entry.name for entry in opened.pictures.values() if entry.origin == "drawn"} != set()
    row = next(row for row in load(by_reference)["validation"] if row["photo"])
    assert row["turns"][0]["images"] == [{"bytes": None, "path": row["photo"]}]
    assert verify(by_reference).ok
    with pytest.raises(InputError, match="turnloom restore"):
        opened.picture(row["photo"])


def test_restoring_gives_the_whole_release_even_from_renamed_files(
    cli, corpus, by_reference, released, tmp_path
):
    own = shutil.copytree(corpus / "pictures", tmp_path / "own" / "deep")
    (own / "shapes_00.png").rename(own / "renamed.png")
    assert cli("restore", by_reference, "--images", own.parent, "--out", tmp_path / "whole").code == 0
    restored, original = files_of(tmp_path / "whole"), files_of(released)
    shards = [name for name in original if name.endswith(".parquet")]
    assert [restored[name] for name in shards] == [original[name] for name in shards]
    assert read_manifest(tmp_path / "whole").restored_from == read_manifest(by_reference).seal
    assert verify(tmp_path / "whole").ok


def test_a_changed_or_missing_picture_is_named_and_nothing_is_written(cli, corpus, by_reference, tmp_path):
    own = shutil.copytree(corpus / "pictures", tmp_path / "own")
    with Image.open(own / "shapes_01.png") as picture:
        picture.putpixel((0, 0), (1, 2, 3))
        picture.save(own / "shapes_01.png")
    (own / "shapes_02.png").unlink()
    refused = cli("restore", by_reference, "--images", own, "--out", tmp_path / "whole")
    assert refused.code == 2
    assert "shapes_01.png: differs" in refused.err
    assert "shapes_02.png: not found" in refused.err
    assert [path.name for path in tmp_path.iterdir()] == ["own"]


def test_a_picture_that_ingest_converted_is_restored_by_its_pixels(tmp_path):
    corpus = write_corpus(tmp_path / "corpus", scenes=1, licences=[None])
    Image.open(corpus / "pictures/shapes_00.png").convert("P").save(corpus / "pictures/shapes_00.png", "GIF")
    workspace = make_workspace(tmp_path / "ws", corpus, replace(RECIPE, builders=("chains",)))
    restore(
        release(workspace, "1.0.0", unreviewed=True, by_reference=True).release, [corpus], tmp_path / "whole"
    )
    whole = Release(tmp_path / "whole")
    (name,) = (entry.name for entry in whole.pictures.values() if entry.origin == "source")
    assert whole.picture_bytes(name) == workspace.images.path(name).read_bytes()
