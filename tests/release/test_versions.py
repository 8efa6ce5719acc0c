import shutil

import pytest
from msgspec.structs import replace

from tests.release.sample import RECIPE, judge, make_workspace, rebuild
from turnloom.errors import InputError
from turnloom.files.pictures import png_bytes
from turnloom.pipeline.releasing import release
from turnloom.stages.release.selection.splits import Pin, Splitter
from turnloom.stages.release.verification import verify
from turnloom.workspace.packaged import Release, read_items
from turnloom.workspace.rewordings import reworded
from turnloom.workspace.tables import ITEMS, SCENES

HALVES = {"test": 0.5, "validation": 0.5}


def splits_of(folder):
    return {item.group: split for item, split in read_items(folder)}


def test_copies_share_a_split_and_others_follow_the_shares():
    splitter = Splitter({"test": 0.8, "validation": 0.2}, [{f"a{n}", f"b{n}"} for n in range(50)], [])
    assert all(splitter.split_of(f"a{n}") == splitter.split_of(f"b{n}") for n in range(50))
    assert 760 < sum(splitter.split_of(f"a{n}") == "test" for n in range(1000)) < 840


def test_a_new_copy_joins_its_released_original_and_a_photograph_in_two_splits_is_dropped():
    pins = [Pin("old", "dev"), Pin("other", "test")]
    assert Splitter(HALVES, [{"old", "new"}], pins).split_of("new") == "dev"
    between = Splitter(HALVES, [{"old", "new", "other"}], pins)
    assert {between.split_of(key) for key in ("old", "new", "other")} == {None}


@pytest.mark.parametrize("shares", [{"test": 0}, {"../up": 1}, {"all": 1}, {"held-out": 1}])
def test_splits_that_cannot_be_loaded_are_refused(shares):
    with pytest.raises(InputError, match=r"select\.splits"):
        Splitter(shares, [], [])


def test_a_picture_keeps_its_split_when_the_seed_and_shares_change(corpus, released, workspace, tmp_path):
    recipe = replace(RECIPE, seed=1, builders=("chains",), select=replace(RECIPE.select, splits={"train": 1}))
    later = release(rebuild(workspace, recipe), "2.0.0", unreviewed=True)
    elsewhere = make_workspace(tmp_path / "elsewhere", corpus, recipe)
    carried = release(elsewhere, "2.0.0", unreviewed=True, splits_from=released)
    assert splits_of(later.release) == splits_of(carried.release)
    assert splits_of(later.release).items() <= splits_of(released).items()
    assert set(splits_of(later.release).values()) == {"test", "validation"}


def test_errata_drop_the_retired_item_and_nothing_else_though_the_workspace_moved_on(
    cli, released, workspace
):
    at = ("-w", workspace.root, "--json")
    before = dict(read_items(released))
    reported = next(iter(before))
    assert "is retired" in cli("release", "1.0.1", "--errata-of", "1.0.0", *at).err
    assert cli("retire", reported.id, "unknown", "--reason", "x", *at).code == 2
    assert cli("retire", reported.id, "--reason", "Two answers | fit", *at).code == 0
    assert reported not in dict(read_items(release(workspace, "1.1.0", unreviewed=True).release))

    workspace.replace(ITEMS, [], "sample")
    workspace.commit({(SCENES, part): [] for part in workspace.parts(SCENES)})
    shutil.rmtree(workspace.root / "images")
    assert cli("release", "1.0.1", "--errata-of", "1.0.0", *at).code == 0
    errata = workspace.root / "releases" / "1.0.1"
    assert dict(read_items(errata)) == {item: split for item, split in before.items() if item != reported}
    assert rf"| {reported.id} | Two answers \| fit |" in (errata / "README.md").read_text(encoding="utf-8")
    assert verify(errata).ok

    difference = cli("diff", "1.0.0", "1.0.1", *at).json
    assert [(c["id"], c["reason"]) for c in difference["removed"]] == [
        (reported.id, "retired: Two answers | fit")
    ]
    assert [difference[field] for field in ("added", "bump", "fits", "comparable")] == [
        [],
        "patch",
        True,
        False,
    ]
    assert "no model needs to run again" in difference["scores"]


def test_diff_tells_changed_from_removed_and_added(cli, released, workspace):
    chosen = [item for item, _ in read_items(released)]
    edited, rejected = chosen[:2]
    new = reworded(edited, [f"Now: {edited.turns[0].prompt}", *(turn.prompt for turn in edited.turns[1:])])
    workspace.replace(ITEMS, [new, *chosen[1:]], "sample")
    judge(workspace, reject=[rejected.id])
    refused = cli("release", "1.1.0", "--unreviewed", "-w", workspace.root)
    assert (refused.code, "1 of its items are no longer built" in refused.err) == (1, True)
    assert "call it 2.0.0" in refused.err and not (workspace.root / "releases" / "1.1.0").exists()
    release(workspace, "2.0.0", unreviewed=True)

    difference = cli("diff", "1.0.0", "2.0.0", "-w", workspace.root, "--json").json
    assert [(c["was"], c["id"], c["reason"]) for c in difference["changed"]] == [
        (edited.id, new.id, "turn 1: wording")
    ]
    assert {c["id"]: c["reason"] for c in difference["removed"]}[
        rejected.id
    ] == "rejected by the filter: not_visible"
    assert [difference[field] for field in ("bump", "bump_made", "fits", "comparable")] == [
        "major",
        "major",
        True,
        False,
    ]
    tasks = next(shift for shift in difference["shifts"] if shift["feature"] == "task")
    share = sum(item.task == rejected.task for item in chosen) / len(chosen)
    assert tasks["shares"][rejected.task][0] == pytest.approx(share, abs=1e-6)
    assert tasks["total_variation"] > 0
    release(workspace, "1.0.0-rc1", unreviewed=True)
    assert cli("diff", "1.0.0-rc1", "1.0.0", "-w", workspace.root, "--json").json["fits"]


def test_additions_alone_are_minor_and_the_same_items_are_comparable(cli, workspace):
    def verdict(before, after):
        difference = cli("diff", before, after, "-w", workspace.root, "--json").json
        return difference["bump"], difference["comparable"]

    release(workspace, "1.0.1", unreviewed=True, by_reference=True)
    release(
        rebuild(workspace, replace(RECIPE, name="more", seed=3, builders=("worlds",))),
        "1.1.0",
        unreviewed=True,
    )
    assert verdict("1.0.0", "1.0.0") == ("none", True)
    assert verdict("1.0.0", "1.0.1") == ("patch", True)
    assert verdict("1.0.0", "1.1.0") == ("minor", False)


def test_other_pixels_under_the_same_name_are_a_change(cli, released, workspace):
    name = next(entry.name for entry in Release(released).pictures.values() if entry.origin == "edited")
    workspace.images.put(name, png_bytes(Release(released).picture(name).rotate(180)))
    assert "pictures drawn differently" in cli("release", "1.0.1", "--unreviewed", "-w", workspace.root).err
    release(workspace, "2.0.0", unreviewed=True)
    difference = cli("diff", "1.0.0", "2.0.0", "-w", workspace.root, "--json").json
    assert {change["reason"] for change in difference["changed"]} == {"pictures drawn differently"}
