"""Solvers that see no image: their accuracy against chance, and the shortcuts that it reveals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from turnloom.audit.evidence import ALL, Outcome, Result, Unavailable, Units, effect_of, positions_by
from turnloom.audit.solver_features import FEATURES, NEED_LISTED_OPTIONS, Choice, choices_of
from turnloom.dialogues.model import Dialogue
from turnloom.records.auditing import Code, Example, Solver, SolverScore
from turnloom.records.base import unit_hash
from turnloom.statistics.cluster_robust import Floats, Ints, numbered, share_estimate
from turnloom.statistics.sign_flips import corrected_p_values

FOLDS = 5
MAX_OPTIONS = 120_000
"""Past this many options, a sample of the images is used."""
LEAST_GAIN = 0.03
_RIDGE = 20.0

_SHORTCUTS: dict[Solver, tuple[Code, str]] = {
    "option_position": ("position_bias", "accuracy from the option's position"),
    "answer_prior": ("answer_prior", "accuracy from how often each answer is right"),
    "text_classifier": ("answer_prior", "accuracy from the text alone"),
    "option_length": ("length_cue", "accuracy from the option's length"),
    "copy_previous": ("copy_previous", "accuracy from copying or avoiding earlier answers"),
}


@dataclass(frozen=True)
class Attempt:
    """One solver's expected score on each of its turns."""

    solver: Solver
    choices: Sequence[Choice]
    clusters: Ints
    chance: Floats
    cross_validated: Floats
    forward: Floats
    """Having learnt from earlier folds only. Cross-validated folds are correlated, which would make a
    test on them too eager; these are not."""


def run_solvers(dialogues: Sequence[Dialogue]) -> list[tuple[SolverScore, Iterator[Example]]]:
    """Each solver's score overall and by task, with turns that it got right."""
    choices = _sampled_choices(dialogues)
    clusters = numbered(choice.dialogue.group for choice in choices)
    slices: list[tuple[Attempt, str | None, Ints]] = []
    for solver in FEATURES:
        usable = [index for index, choice in enumerate(choices) if _applies(solver, choice)]
        if len(set(clusters[usable])) < FOLDS:
            continue
        attempt = _attempt(solver, [choices[index] for index in usable], clusters[usable])
        tasks = positions_by(choice.dialogue.task for choice in attempt.choices)
        slices.append((attempt, None, np.arange(len(usable))))
        slices += [(attempt, task, at) for task, at in tasks.items() if len(tasks) > 1]
    if not slices:
        return []
    excess = [
        np.bincount(attempt.clusters[at], (attempt.forward - attempt.chance)[at], clusters.max() + 1)
        for attempt, _, at in slices
    ]
    scores = []
    for (attempt, task, at), p_value in zip(
        slices, corrected_p_values(np.array(excess, float).T), strict=True
    ):
        if accuracy := share_estimate(attempt.cross_validated[at], attempt.clusters[at]):
            chance = round(float(attempt.chance[at].mean()), 4)
            score = SolverScore(attempt.solver, task, len(at), accuracy, chance, round(float(p_value), 4))
            scores.append((score, _solved(attempt, at)))
    return scores


def shortcut_outcomes(scores: Sequence[tuple[SolverScore, Iterator[Example]]]) -> dict[Code, Outcome]:
    results: dict[Code, list[Result]] = {code: [] for code, _ in _SHORTCUTS.values()}
    for score, examples in scores:
        code, measure = _SHORTCUTS[score.solver]
        scope = ALL if score.task is None else f"task {score.task}"
        effect = effect_of(scope, measure, score.accuracy, score.chance, score.turns, score.p_value)
        results[code].append(Result(effect, LEAST_GAIN, examples))
    missing = Unavailable(f"It needs choice turns with gold answers on {FOLDS} images or more.")
    return {code: found or missing for code, found in results.items()}


def _applies(solver: Solver, choice: Choice) -> bool:
    if solver == "copy_previous":
        return any(turn.answers for turn in choice.history)
    return bool(choice.turn.options) or solver not in NEED_LISTED_OPTIONS


def _sampled_choices(dialogues: Sequence[Dialogue]) -> list[Choice]:
    by_group = defaultdict(list)
    for dialogue in dialogues:
        by_group[dialogue.group].append(dialogue)
    choices: list[Choice] = []
    options = 0
    for group in sorted(by_group, key=unit_hash):
        if options >= MAX_OPTIONS:
            break
        found = [choice for dialogue in by_group[group] for choice in choices_of(dialogue)]
        options += sum(len(choice.options) for choice in found)
        choices += found
    return choices


def _attempt(solver: Solver, choices: Sequence[Choice], clusters: Ints) -> Attempt:
    options = [features for choice in choices for features in FEATURES[solver](choice)]
    columns = numbered(feature for features in options for feature in features)
    design = sparse.csr_array((np.ones(len(columns)), columns, np.cumsum([0, *map(len, options)])))
    sizes = np.array([len(choice.options) for choice in choices])
    starts = np.cumsum(sizes) - sizes
    gold = np.array([right for choice in choices for right in choice.gold], dtype=float)
    chance = np.add.reduceat(gold, starts) / sizes
    folds = numbered(clusters.tolist()) % FOLDS

    def scores_after(training: Sequence[bool] | np.ndarray) -> Floats:
        rows = np.repeat(training, sizes)
        merit = (design @ _fit(design[rows], gold[rows], sizes[training])).round(9)
        picked = merit == np.repeat(np.maximum.reduceat(merit, starts), sizes)
        return np.add.reduceat(picked * gold, starts) / np.add.reduceat(picked.astype(float), starts)

    cross_validated, forward = chance.copy(), chance.copy()
    for fold in range(FOLDS):
        held_out = folds == fold
        cross_validated[held_out] = scores_after(~held_out)[held_out]
        if fold:
            forward[held_out] = scores_after(folds < fold)[held_out]
    return Attempt(solver, choices, clusters, chance, cross_validated, forward)


def _fit(design: sparse.csr_array, gold: Floats, sizes: Ints) -> Floats:
    """Ridge regression of being right on an option's features, each taken relative to the turn's others."""
    starts = np.cumsum(sizes) - sizes
    transposed = design.T

    def within_turns(values: Floats) -> Floats:
        return values - np.repeat(np.add.reduceat(values, starts) / sizes, sizes)

    width = design.shape[1]
    normal_matrix = LinearOperator(
        (width, width), lambda w: transposed @ within_turns(design @ w) + _RIDGE * w, dtype=float
    )
    diagonal = sparse.diags_array(1 / (design.sum(axis=0) + _RIDGE))
    return cg(normal_matrix, transposed @ within_turns(gold), rtol=1e-3, maxiter=40, M=diagonal)[0]


def _solved(attempt: Attempt, at: Ints) -> Iterator[Example]:
    solved = [attempt.choices[index] for index in at[attempt.cross_validated[at] == 1]]
    units = Units.of([choice.dialogue for choice in solved], [choice.number for choice in solved])
    for index, choice in enumerate(solved):
        place = choice.gold.index(True)
        listed = f", option {place + 1} of {len(choice.options)}" if choice.turn.options else ""
        yield units.example(index, f"gold: {choice.options[place]}{listed}")
