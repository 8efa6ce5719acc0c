"""A reviewed release is checked, and made again, without its workspace."""

import shutil

import pytest

from tests.release.sample import RECIPE, copy_of, files_of, judge, make_workspace
from tests.release.test_rules import seal_again
from tests.release.test_withholding import everything_in
from tests.review.offline import annotation, both, disputes, exported, hand_in, start
from turnloom.pipeline import corrections
from turnloom.pipeline.releasing import release, select_items
from turnloom.records.patch import Patch
from turnloom.stages.release.verification import verify
from turnloom.workspace import views
from turnloom.workspace.packaged import Release, read_items
from turnloom.workspace.tables import PATCHES


@pytest.fixture(scope="module", autouse=True)
def no_model():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corrections, "_filter_new_items", judge)
        yield


@pytest.fixture(scope="module")
def reviewed(unreleased, tmp_path_factory, no_model):
    """One label is corrected in each split. Then one chain is rejected, and one reworded by the expert."""
    workspace = copy_of(unreleased, tmp_path_factory.mktemp("reviewed") / "ws")
    select_items(workspace, unreviewed=True)
    chains = {split: item for item, split in views.selected_items(workspace) if item.turns[0].objects}
    things = {item.scene: item.turns[0].objects[0] for item in chains.values()}
    workspace.append(PATCHES, [Patch(key, "relabel", thing.key, "cone") for key, thing in things.items()])
    corrections.apply_corrections(workspace)
    tasks = start(workspace)
    wrong, clumsy = [task for task in tasks if task.item.kind == "chain" and task.item.scene][:2]
    vague = {"verdict_0": ["bad_wording"]}
    hand_in(
        workspace,
        *(both(task, note="Call me on 555") for task in tasks if task not in (wrong, clumsy)),
        both(wrong, verdict_0=["wrong_answer"]),
        exported(clumsy, annotation(1), annotation(2, **vague)),
    )
    ruling = annotation(3, **vague, wording_0=f"Look closely. {clumsy.item.turns[0].prompt}")
    hand_in(workspace, exported(disputes(workspace)[0], ruling))
    corrections.apply_corrections(workspace)
    return workspace


@pytest.fixture(scope="module")
def shipped(reviewed, tmp_path_factory):
    return release(copy_of(reviewed, tmp_path_factory.mktemp("shipped") / "ws"), "1.0.0").release


def test_the_verdicts_name_nobody_and_bear_out_the_release(shipped):
    assert verify(shipped).problems == ()
    assert {each.reviewer for each in Release(shipped).review.verdicts} == {
        "Reviewer 1",
        "Reviewer 2",
        "Expert 1",
    }
    content = everything_in(shipped)
    assert not [
        word for word in (b"example.com", b"Call me", b"2030-01", b"studio.invalid") if word in content
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("review/verdicts.jsonl", b'"right"', b'"ambiguous"', "do not bear out"),
        ("review/verdicts.jsonl", b'"scripted":false', b'"scripted":true', "do not bear out"),
        ("review/verdicts.jsonl", b"Reviewer 2", b"Reviewer 1", "figures of Reviewer 1"),
        ("review/decisions.jsonl", b'"accepted"', b'"pending"', "did not allow"),
        ("review/corrections.jsonl", b'"cone"', b'"ring"', "lacks a correction"),
    ],
)
def test_a_log_that_says_otherwise_fails(shipped, tmp_path, file, old, new, said):
    copy = shutil.copytree(shipped, tmp_path / "copy")
    (copy / file).write_bytes((copy / file).read_bytes().replace(old, new))
    seal_again(copy)
    assert said in verify(copy).problems[0]


def test_the_sources_and_the_release_give_the_same_items_again(corpus, shipped, tmp_path):
    assert any(item.turns[0].prompt.startswith("Look closely.") for item, _ in read_items(shipped))
    again = release(make_workspace(tmp_path / "ws", corpus, RECIPE), "1.0.0", keep_from=shipped).release
    first, second = files_of(shipped), files_of(again)
    described = {"manifest.json", "README.md"}
    assert first.keys() == second.keys()
    assert {name for name in first if first[name] != second[name]} <= described
    assert Release(again).manifest.review == Release(shipped).manifest.review


def test_what_would_give_withheld_answers_away_is_in_the_key(reviewed, shipped, tmp_path):
    made = release(copy_of(reviewed, tmp_path / "ws"), "1.0.0", withhold="test")
    public, whole = Release(made.release).review, Release(made.release, made.key).review
    assert {*whole.verdicts} == {*Release(shipped).review.verdicts}
    assert (len(public.corrections), len(whole.corrections)) == (1, 2)
    content = everything_in(made.release)
    assert not [
        item for item, split in read_items(shipped) if split == "test" and item.id.encode() in content
    ]
    assert verify(made.release).ok and verify(made.release, made.key).ok
