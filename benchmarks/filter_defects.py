"""The main gate: how many planted defects the filter catches, and how many untouched chains it loses.

    python benchmarks/filter_defects.py DATA [--workspace DIR] [--model NAME] [--corpus NAME ...]

Weights and threshold are fitted on four fifths of the pictures and scored on the rest, five times over. A
defect is caught only if every chain that it makes wrong is rejected; a referral does not count. The last
lines are the fit on all pictures, which is what `turnloom.filter.weights` holds.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from filter_planting import CORPORA, cases_of, scenes_of
from sklearn.linear_model import LogisticRegression

from turnloom import progress
from turnloom.filter.page import percent
from turnloom.filter.panel import Panel
from turnloom.filter.thresholds import DEFAULT_THRESHOLDS, OBJECT_CHECKS
from turnloom.filter.weights import weighed
from turnloom.records.base import unit_hash
from turnloom.records.filtering import FilterSettings
from turnloom.statistics.cluster_robust import numbered, share_estimate

FOLDS = 5
FITTED_LOSS = 0.09
"""Below the 10% that the gate allows, because the loss on unseen pictures runs a little higher."""
LEAST_OF_EACH = 10
ABSENT_MODELS = ((), ("found", "instead"), ("matched",), ("found", "instead", "matched"))


def examined(data, root, corpora, settings, seed):
    cases, findings = [], {}
    for corpus in corpora:
        workspace, scenes = scenes_of(data, root / corpus, corpus)
        own = [case for scene in progress.track(scenes, "Planting") for case in cases_of(corpus, scene, seed)]
        claims = (claim for case in own for item in case.items for claim in item)
        findings |= Panel(workspace, settings).examine(claims, workspace.images.load)
        cases += own
    return cases, findings


def fit_weights(cases, findings):
    """A logistic regression for each check and each set of models that may be present.

    A true premise counts in proportion to the chains that would be lost with it, and each defect counts once.
    """
    true = Counter(
        claim for case in cases if case.kind == "untouched" for item in case.items for claim in item
    )
    rows = [(claim, True, uses * len(true) / true.total()) for claim, uses in true.items()]
    rows += [(claim, False, 1 / len(case.false)) for case in cases for claim in case.false]
    examples = defaultdict(list)
    for claim, holds, weight in rows:
        finding = findings[claim][0]
        forms = {tuple(name for name in finding.signals if name not in absent) for absent in ABSENT_MODELS}
        for names in forms:
            examples[(finding.check, *names)].append(
                ([finding.signals[name] for name in names], holds, weight)
            )
    weights = {}
    for key, rows in sorted(examples.items()):
        signals, holds, counts = map(np.array, zip(*rows, strict=True))
        if min(holds.sum(), (~holds).sum()) >= LEAST_OF_EACH:
            model = LogisticRegression(C=0.1).fit(signals, holds, counts)
            weights[key] = tuple(round(float(x), 2) for x in (*model.intercept_, *model.coef_[0]))
    return weights


def item_score(item, findings, weights):
    """The lowest score among the fitted checks, or 0 if another check rejects the chain anyway."""
    found = [finding for claim in item for finding in findings[claim]]
    if any(f.check not in OBJECT_CHECKS and DEFAULT_THRESHOLDS.outcome(f) == "reject" for f in found):
        return 0.0
    return min((weighed(f.check, f.signals, weights) for f in found if f.check in OBJECT_CHECKS), default=1.0)


def fit(cases, findings):
    weights = fit_weights(cases, findings)
    scores = [item_score(item, findings, weights) for c in cases if c.kind == "untouched" for item in c.items]
    return weights, float(np.quantile(scores, FITTED_LOSS, method="lower"))


def held_out_rejections(cases, findings):
    """Each case, with whether each of its chains is rejected."""
    fold_of = {case.picture: int(FOLDS * unit_hash(case.picture)) for case in cases}
    for fold in range(FOLDS):
        weights, threshold = fit([case for case in cases if fold_of[case.picture] != fold], findings)
        for case in cases:
            if fold_of[case.picture] == fold:
                yield case, [item_score(item, findings, weights) < threshold for item in case.items]


def show(name, results):
    """`results` are pairs of a picture and whether something on it was rejected."""
    if results:
        pictures, hits = zip(*results, strict=True)
        print(f"  {name:<52}{len(hits):>6}  {percent(share_estimate(hits, numbered(pictures)))}")


def report(cases, findings):
    results = list(held_out_rejections(cases, findings))
    defects = [(case, all(rejected)) for case, rejected in results if case.kind != "untouched"]
    untouched = [
        (replace(case, tasks=(task,)), lost)
        for case, rejected in results
        if case.kind == "untouched"
        for task, lost in zip(case.tasks, rejected, strict=True)
    ]
    corpora = list(dict.fromkeys(case.corpus for case in cases))
    print("Defects caught")
    show("all", [(case.picture, caught) for case, caught in defects])
    for kind in sorted({case.kind for case, _ in defects}):
        own = [(case, caught) for case, caught in defects if case.kind == kind]
        show(kind, [(case.picture, caught) for case, caught in own])
        show("  whose box covers 1% or more", [(c.picture, caught) for c, caught in own if c.share >= 0.01])
        for corpus in corpora:
            show(f"  in {corpus}", [(case.picture, caught) for case, caught in own if case.corpus == corpus])
    for corpus in corpora:
        show(corpus, [(case.picture, caught) for case, caught in defects if case.corpus == corpus])
    print("Wrong chains rejected")
    show("all", [(case.picture, one) for case, own in results if case.kind != "untouched" for one in own])
    print("Untouched chains lost")
    show("all", [(case.picture, lost) for case, lost in untouched])
    for corpus in corpora:
        show(corpus, [(case.picture, lost) for case, lost in untouched if case.corpus == corpus])
    for task in sorted({case.tasks for case, _ in untouched}):
        show(task[0], [(case.picture, lost) for case, lost in untouched if case.tasks == task])
    weights, threshold = fit(cases, findings)
    print(f"Fitted on all pictures: reject below {threshold:.3f}")
    for key, row in weights.items():
        print(f"    {key}: {row},")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--workspace", type=Path, help="a folder that keeps the readings for the next run")
    parser.add_argument("--corpus", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    progress.enable()
    with TemporaryDirectory() as scratch:
        root, settings = arguments.workspace or Path(scratch), FilterSettings(model=arguments.model)
        report(*examined(arguments.data, root, arguments.corpus, settings, arguments.seed))


if __name__ == "__main__":
    main()
