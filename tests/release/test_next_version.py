"""A minor version or a patch keeps every sound item of the last, and its number is true."""

import shutil

import pytest
from msgspec.structs import replace

from tests.release.sample import RECIPE, copy_of, judge, rebuild, review
from tests.release.test_packaging import card, ids
from tests.release.test_withholding import everything_in
from turnloom.errors import GateError
from turnloom.pipeline.releasing import release, select_items
from turnloom.records.patch import Patch
from turnloom.workspace import views
from turnloom.workspace.packaged import Release, read_items
from turnloom.workspace.tables import PATCHES, SELECTED


def relabel(workspace, placed, split):
    """Correct one label that a released chain rests on, and another fact of that picture to no effect."""
    item = next(item for item, its in placed if its == split and item.scene and item.turns[0].objects)
    (scene,) = views.scenes(workspace, {item.scene})
    thing = item.turns[0].objects[0]
    label = next(each for each in scene.exhaustive if each != thing.label)
    idle = Patch(item.scene, "attribute", thing.key, "calm", "mood")
    workspace.append(PATCHES, [idle, Patch(item.scene, "relabel", thing.key, label, was=thing.label)])
    rebuild(workspace, RECIPE)
    return (
        item,
        f"corrected: in {scene.photo.file_name}, object {thing.key} ({thing.label}) is relabelled {label}",
    )


def selected(workspace):
    return {row.item for row in workspace.read(SELECTED)}


def test_one_corrected_label_changes_its_own_picture_alone_and_is_named(cli, workspace, released):
    before = set(read_items(released))
    item, correction = relabel(workspace, sorted(before, key=lambda pair: pair[0].id), "test")
    made = release(workspace, "1.1.0", unreviewed=True)
    after = set(read_items(made.release))
    assert all(item.scene in each.picture_keys for each, _ in before ^ after)
    assert made.since.left == {"corrected": len(before) - made.since.kept}

    shutil.rmtree(workspace.root / "tables")
    found = cli("diff", released, made.release, "--json").json
    assert (found["bump"], found["fits"]) == ("minor", True)
    reasons = {each["was"] or each["id"]: each["reason"] for each in found["changed"] + found["removed"]}
    assert reasons[item.id].endswith(correction) and all("relabel" in each for each in reasons.values())
    assert f"| {item.id} | {correction} |" in card(made.release)


def test_a_patch_only_loses_faulty_items_and_a_minor_version_replaces_them(cli, workspace, released):
    lost = next(item for item, _ in read_items(released) if item.kind == "chain" and item.scene)
    judge(workspace, reject=[lost.id])
    assert {*ids(release(workspace, "1.0.1", unreviewed=True).release)} == {*ids(released)} - {lost.id}
    assert release(workspace, "1.1.0", unreviewed=True, keep_from=released).since.added == 1
    assert release(workspace, "1.2.0", unreviewed=True).since.added == 0
    found = cli("diff", "1.0.0", "1.2.0", "-w", workspace.root, "--json").json
    assert [each["reason"] for each in found["removed"]] == ["rejected by the filter: not_visible"]
    assert (found["bump"], found["fits"]) == ("minor", True)


def test_a_number_that_claims_too_much_is_refused(workspace):
    rebuild(workspace, replace(RECIPE, select=replace(RECIPE.select, max_per_image=3)))
    with pytest.raises(GateError, match=r"items are new or changed.*call it 1\.1\.0"):
        release(workspace, "1.0.1", unreviewed=True)
    rebuild(workspace, replace(RECIPE, select=replace(RECIPE.select, max_per_image=1)))
    with pytest.raises(GateError, match=r"no longer selected.*call it 2\.0\.0"):
        release(workspace, "1.1.0", unreviewed=True)
    assert [path.name for path in (workspace.root / "releases").iterdir()] == ["1.0.0"]


def test_a_moved_release_is_still_kept(workspace, released, tmp_path):
    moved = (workspace.root / "releases" / "1.0.0").rename(tmp_path / "shared")
    judge(workspace, reject=ids(released)[:1])
    with pytest.raises(GateError, match="--keep-from"):
        release(workspace, "1.0.1", unreviewed=True)
    assert ids(release(workspace, "1.0.1", unreviewed=True, keep_from=moved).release) == ids(released)[1:]


def test_a_correction_of_a_withheld_picture_is_only_in_the_key(cli, unreleased, tmp_path):
    workspace = copy_of(unreleased, tmp_path / "ws")
    first = release(workspace, "1.0.0", unreviewed=True, withhold="test")
    item, _ = relabel(workspace, read_items(first.release, first.key), "test")
    second = release(workspace, "1.1.0", unreviewed=True)
    assert not [
        word for word in (b"relabel", b"calm", item.id.encode()) if word in everything_in(second.release)
    ]
    assert len(Release(second.release, second.key).review.corrections) == 2
    found = cli("diff", first.release, second.release, "--json").json
    assert (found["bump"], found["fits"]) == ("minor", True)


@pytest.mark.parametrize("was_selected", [True, False])
def test_a_release_after_a_pilot_leaves_the_rest_for_the_main_round(
    unreleased, released, tmp_path, was_selected
):
    workspace = copy_of(unreleased, tmp_path / "ws")
    if was_selected:
        select_items(workspace, unreviewed=True)
    rejected, *pilot = ids(released)[:6]
    review(workspace, pilot, [rejected])
    assert release(workspace, "1.0.0", override=["audit"]).items == 5
    assert rejected not in selected(workspace) and len(selected(workspace)) >= len(ids(released)) - 1
    review(workspace, selected(workspace), [rejected])
    second = release(workspace, "1.1.0")
    assert {*pilot} < {*ids(second.release)} == selected(workspace)
