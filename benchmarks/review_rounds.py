"""Simulated rounds: the bound under optional stopping, alpha's interval, planted checks, and facts first.

Usage: python benchmarks/review_rounds.py statistics
       python benchmarks/review_rounds.py planting|facts WORKSPACE

WORKSPACE holds a filtered selection on COCO's boxes, and is not changed. No model or server runs.
"""

import json
import re
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from functools import cache
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from filter_planting import SWAPPED, _defects, _is_false
from measuring import stand_in_for_filter
from msgspec.structs import replace
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import turnloom
from turnloom.pipeline.corrections import builder_of
from turnloom.programs.rulebook import Rulebook
from turnloom.records.base import digest
from turnloom.records.reviewing import TurnVerdict, Verdict, claims_of
from turnloom.stages.building.stage import rebuild
from turnloom.stages.review.assigning import assign, candidates_for, new_round
from turnloom.stages.review.planting import Planter
from turnloom.stages.review.rounds import PushOptions, assignments
from turnloom.stages.review.screen import screen
from turnloom.stages.review.standing import settle
from turnloom.statistics.acceptance import most_defects_left
from turnloom.statistics.agreement import krippendorff_alpha
from turnloom.workspace import Workspace, views
from turnloom.workspace.reviews import VERDICTS, review_standing
from turnloom.workspace.tables import GROUNDED, SCENES

FALSE_ALARMS = 0.05


def statistics():
    random, bound = np.random.default_rng(0), cache(most_defects_left)
    print("Ten more items at a time, until the bound is 5% or half were seen. Share of rounds where it held:")
    for population, rate in product((400, 3000), (0.03, 0.052, 0.06, 0.08)):
        held = []
        for _ in range(2000):
            found = np.cumsum(random.permutation(population) < round(rate * population))
            for size in range(10, population // 2 + 1, 10):
                if (left := bound(population, size, int(found[size - 1]))) <= 0.05 * (population - size):
                    break
            held.append(found[-1] - found[size - 1] <= left)
        print(f"  {population} items, {rate:.1%} defective: {np.mean(held):.3f}")
    print("Alpha's coverage and width, by pictures, items on each, defect rate, clumping, and sensitivity:")
    for *setting, (sees, imagines) in product(
        (20, 60), (1, 4), (0.05, 0.2), (0, 0.8), ((0.9, 0.005), (0.7, 0.05))
    ):
        _, items, rate, clumping = setting
        if items == 1 and clumping:
            continue
        flagged = rate * sees + (1 - rate) * imagines
        unlike = rate * sees * (1 - sees) + (1 - rate) * imagines * (1 - imagines)
        truth = 1 - unlike / (flagged * (1 - flagged))
        found = (krippendorff_alpha(_votes(random, *setting, sees, imagines), 400) for _ in range(400))
        results = [(each.low <= truth <= each.high, each.high - each.low) for each in found if each]
        print(" ", *setting, sees, np.mean(results, axis=0).round(3))


def _votes(random, pictures, items, rate, clumping, sees, imagines):
    """On a share `clumping` of the pictures, all items have the same defect and the same votes."""
    clusters = []
    for size in random.integers(1, 2 * items, pictures):
        votes = random.random((size, 2)) < np.where(random.random((size, 1)) < rate, sees, imagines)
        clusters.append((votes[[0] * size] if random.random() < clumping else votes).tolist())
    return clusters


def planting(workspace):
    """Two solvers get all the text on the screen, and the programs too. A swapped gold is the control."""
    sound = [item for item, _ in views.filtered_items(workspace)]
    scenes = views.scenes_of(workspace, sound)
    planter = Planter(scenes, Rulebook(workspace.root), builder_of(workspace), "benchmark")
    made = list(filter(None, map(planter.plant, sound)))
    print(f"{len(made)} checks from {len(sound)} items:", dict(Counter(p.cause or p.defect for _, p in made)))
    planted = {check.id: check for check, plant in made if plant.defect == "wrong_answer"}
    swapped = list(filter(None, map(_with_another_gold, sound)))
    for name, checks in (("planted", list(planted.values())), ("a swapped gold", swapped)):
        tasks = {check.task for check in checks}
        controls = [item for item in sound if item.task in tasks]
        items, is_check = [*checks, *controls], np.arange(len(checks) + len(controls)) < len(checks)
        by_logic, by_words = _contradicted(items, sound), _unusual(items, is_check, scenes)
        for solver, flags in (("logic", by_logic), ("words", by_words), ("either", by_logic | by_words)):
            spotted, alarms = flags[is_check].mean(), flags[~is_check].mean()
            print(f"  {name}, by {solver}: {spotted:.1%} of {len(checks)}, with {alarms:.1%} false alarms")


def _with_another_gold(item):
    last = item.turns[-1]
    if rivals := [option for option in last.options if last.answers and option not in last.answers]:
        wrong = replace(last, answers=(Random(item.id).choice(rivals),))
        return replace(item, turns=(*item.turns[:-1], wrong))
    return None


def _contradicted(items, sound):
    """Learns on other pictures which answers follow from the turns before, whatever things are called."""

    def steps(item):
        named = dict.fromkeys(thing.label for turn in item.turns for thing in turn.objects)
        history = ""
        for turn in item.turns:
            asked, answer = turn.program, str(sorted(turn.answers))
            for number, label in enumerate(named):
                asked, answer = asked.replace(label, f"#{number}"), answer.replace(label, f"#{number}")
            yield history + asked, answer
            history += asked + answer

    seen = defaultdict(lambda: defaultdict(set))
    for item in sound:
        for question, answer in steps(item):
            seen[question][answer].add(item.group)

    def is_odd(item, question, answer):
        others = {given: groups - {item.group} for given, groups in seen[question].items()}
        return not others.get(answer) and sum(map(len, others.values())) >= 3

    return np.array([any(is_odd(item, *step) for step in steps(item)) for item in items])


def _unusual(items, is_check, scenes):
    """A classifier that is trained on other pictures' checks, and so knows more than any reviewer does."""
    shown = (json.loads(screen("", item, scenes[item.scene], "review"))["turns"] for item in items)
    texts = [re.sub("<[^>]*>", " ", " ".join(turn["html"] for turn in turns)) for turns in shown]
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|✓", sublinear_tf=True)
    model = make_pipeline(words, LogisticRegression(C=10, class_weight="balanced", max_iter=1000))
    groups = [item.group for item in items]
    scores = cross_val_predict(
        model, texts, is_check, groups=groups, cv=GroupKFold(5), method="decision_function"
    )
    return scores > np.quantile(scores[~is_check], 1 - FALSE_ALARMS)


def facts(workspace):
    """A tenth of the labels are swapped, and chains built again. Reviewers see every false premise."""
    true = {scene.key: scene for scene in views.scenes(workspace)}
    for seed in range(3):
        with tempfile.TemporaryDirectory() as scratch:
            spoilt = Workspace(shutil.copytree(workspace.root, Path(scratch, "workspace")))
            chance = Random(seed)
            changes = {(GROUNDED, part): [] for part in spoilt.parts(GROUNDED)}
            scenes = [_spoilt(scene, chance) for scene in true.values()]
            spoilt.commit({**changes, (SCENES, "all"): spoilt.write_shards(SCENES, scenes)})
            rebuild(spoilt)
            stand_in_for_filter(spoilt.root, rejected=0)
            turnloom.select(spoilt.root)
            _compare(spoilt, true)


def _spoilt(scene, chance):
    objects = []
    for thing in scene.objects:
        defects = _defects(scene, {thing.box}, chance) if chance.random() < 0.1 else ()
        objects.append(next((new for kind, old, new in defects if kind == SWAPPED and old is thing), thing))
    return replace(scene, objects=tuple(objects))


def _compare(workspace, true):
    chains = [item for item, _ in views.selected_items(workspace)]
    bad = {
        item.id for item in chains if any(_is_false(premise, true[key]) for key, premise in claims_of(item))
    }
    options = PushOptions(facts=True, scripted=True, reviewers=1)
    candidates = candidates_for(workspace, options, {})
    round_ = new_round(workspace, "facts", options, candidates, "", {})
    tasks = assignments(workspace, assign(workspace, round_, candidates, builder_of(workspace), redraw=True))
    sheets = [task for task in tasks if not task.plant]
    for number, task in enumerate(sheets):
        said = tuple(
            TurnVerdict(n, "wrong_answer" if _is_denied(premise, true[task.item.scene]) else "right")
            for n, premise in enumerate(task.item.premises, start=1)
        )
        verdict = Verdict(digest(task.task), "facts", "review", task.task, task.item.id, 1, number, "", said)
        workspace.append(VERDICTS, [verdict])
    settle(workspace)
    standing = review_standing(workspace)
    out = {item.id for item in chains if not standing.allows(item.id, unreviewed=True)}
    judged, turns = sum(len(task.item.turns) for task in sheets), sum(len(item.turns) for item in chains)
    print(
        f"{len(out & bad)} of {len(bad)} bad chains found, and {len(out - bad)} others lost: "
        f"{judged} facts against {turns} turns ({judged / turns:.2f}), "
        f"{len(sheets)} tasks against {len(chains)} ({len(sheets) / len(chains):.2f})"
    )


def _is_denied(premise, scene):
    """On a sheet, "the only dog" also says that it is a dog."""
    return _is_false(premise, scene) or (
        premise.kind == "unique" and _is_false(replace(premise, kind="visible"), scene)
    )


if __name__ == "__main__":
    part, *folder = sys.argv[1:]
    {"statistics": statistics, "planting": planting, "facts": facts}[part](
        *(Workspace.open(Path(f)) for f in folder)
    )
