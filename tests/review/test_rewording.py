"""An expert's wording of a built item, which must keep its witnesses true."""

import json

import pytest

from tests.release.sample import RECIPE, judge, make_workspace, write_corpus
from tests.review.offline import annotation, disputes, exported, hand_in, start
from turnloom.programs.proof import problems
from turnloom.programs.rulebook import Rulebook
from turnloom.workspace import views
from turnloom.workspace.rewordings import reworded
from turnloom.workspace.tables import ITEMS


def word_that_no_witness_fits(workspace):
    """An item, a turn that uses an answer, and a true word for its object that is false of the witness's."""
    scenes = {scene.key: scene for scene in views.scenes(workspace)}
    rules = Rulebook(workspace.root)
    for item in (item for item in views.items(workspace) if item.kind == "chain" and item.scene):
        scene, answers = scenes[item.scene], {answer for turn in item.turns for answer in turn.answers}
        words = sorted({each.value for thing in scene.objects for each in thing.attributes} - answers)
        for turn in (turn for turn in item.turns if [edge.kind for edge in turn.depends_on] == ["answer"]):
            for word in words:
                prompts = [f"That {word} one: {t.prompt}" if t is turn else t.prompt for t in item.turns]
                if f"'{word}'" in "".join(problems(reworded(item, prompts), scene, rules[item.rules])):
                    return item, turn, word
    pytest.fail("The sample has no such item.")


def test_a_wording_that_makes_a_witness_false_is_reported_and_not_used_until_it_is_mended(cli, tmp_path):
    workspace = make_workspace(tmp_path / "ws", write_corpus(tmp_path / "corpus"))
    item, turn, word = word_that_no_witness_fits(workspace)
    workspace.replace(ITEMS, [item], RECIPE.name)
    judge(workspace)
    task = start(workspace)[0]
    hand_in(workspace, exported(task, annotation(1), annotation(2, verdict_0=["ambiguous"])))
    (dispute,) = disputes(workspace)

    def pull(*flags):
        return cli("review", "pull", "r1", "--file", tmp_path / "ruling.json", "-w", workspace.root, *flags)

    def rule(wording):
        ruling = annotation(3, **{f"wording_{turn.turn - 1}": wording})
        (tmp_path / "ruling.json").write_text(json.dumps([exported(dispute, ruling)]))
        return pull("--json").json

    pulled = rule(f"That {word} one: {turn.prompt}")
    assert (pulled["accepted"], pulled["rejected"], pulled["reworded"]) == (0, 1, 0)
    assert f"the word '{word}'" in pulled["unused_wordings"][item.id]
    assert views.item_ids(workspace) == {item.id}
    assert f"Item {item.id} goes back to the expert" in pull().out
    assert f"the word '{word}'" in disputes(workspace)[0].returned
    assert cli("review", "status", "r1", "-w", workspace.root, "--json").json["summary"]["accepted"] == 0

    pulled = rule(f"About that one: {turn.prompt}")
    assert (pulled["accepted"], pulled["reworded"], pulled["unused_wordings"]) == (1, 1, {})
    assert cli("check", "-w", workspace.root, "--json").json["failed"] == []
