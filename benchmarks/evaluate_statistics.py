"""The error rates of the exposure-bias interval, its test and the inflation test, on simulated runs.

python -m benchmarks.evaluate_statistics [--runs 2000]
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np
from msgspec.structs import replace

from turnloom.records.run import HISTORIES, TurnScore
from turnloom.stages.evaluate.reporting.bias import bias_of, bias_pairs, gap_of
from turnloom.stages.evaluate.reporting.inflation import inflation_of


def simulated(random, images, bias, churn=0.1, task="t"):
    """Scores with a true mean difference of `bias`. An image has 1 to 4 chains of 1 to 3 dependent turns.

    Images differ in how much a history helps or harms them, and in which direction, so turns are not
    independent. `churn` is the share of turns that the own history changes for no systematic reason.
    """
    scores = []
    for image in range(images):
        lean = random.beta(0.5, 0.5)
        lost, won = bias * 2 * random.beta(2, 2) + churn * lean, churn * (1 - lean)
        for chain in range(random.integers(1, 5)):
            for turn, luck in enumerate(random.random(random.integers(1, 4)), start=2):
                both = (1, 0) if luck < lost else (0, 1) if luck < lost + won else (int(luck > 0.7),) * 2
                scores += [
                    TurnScore(
                        *(
                            f"{task}{image}/{chain}",
                            turn,
                            history,
                            "direct",
                            "scored",
                            score,
                            f"{task}{image}",
                        ),
                        task=task,
                        edges=("state",),
                        evidence="witness",
                        follow_through=score,
                    )
                    for history, score in zip(("oracle", "own"), both, strict=True)
                ]
    return scores


def error_rates(random, runs, images, bias, churn=0.1):
    """The shares of runs whose interval covers the truth, and whose test fires."""
    gaps = [gap_of(bias_pairs(simulated(random, images, bias, churn))) for _ in range(runs)]
    covered = np.mean([gap.difference.low <= bias <= gap.difference.high for gap in gaps])
    return covered, np.mean([gap.p_value < 0.05 for gap in gaps])


def planned_power(random, runs, bias):
    """How often a run finds `bias`, if it has the chains that a pilot of 40 images with no bias asked for."""
    found = 0
    for _ in range(runs):
        chains = bias_of(simulated(random, 40, 0), bias).chains_needed[0].chains
        found += gap_of(bias_pairs(simulated(random, round(chains / 2.5), bias))).p_value < 0.05
    return found / runs


def coin_flips(random, images):
    """Three chains of four turns on each image, in three classes, where every score is a coin flip."""
    scores = []
    for chain, turn in product(range(3 * images), range(1, 5)):
        edges = (("reference", "rule", "answer", "state")[random.integers(4)],) if turn > 1 else ()
        for history, score in zip(HISTORIES, random.integers(0, 2, 3).tolist(), strict=True):
            row = TurnScore(str(chain), turn, history, "direct", "scored", score, str(chain // 3))
            row = replace(row, output=("text", "image")[(chain + turn) % 2], depth=turn // 2, origin="drawn")
            evidence = "witness" if edges else None
            scores.append(
                replace(row, family=str(chain % 3), edges=edges, evidence=evidence, follow_through=score)
            )
    return scores


def false_alarms(random, runs, images):
    """The share of runs in which some slice is significant, and the gaps whose interval and test disagree."""
    alarms = disagreements = 0
    for _ in range(runs):
        bias = bias_of(coin_flips(random, images))
        rows = (*bias.by_edge, *bias.by_family, *bias.by_turn, *bias.by_evidence)
        rows += (*bias.by_output, *bias.by_origin, *bias.by_depth)
        gaps = [gap for row in rows for gap in (row.fixed, row.follow_through, row.standalone) if gap.p_value]
        alarms += any(gap.p_value < 0.05 for gap in gaps)
        disagreements += sum((g.p_value < 0.05) == (g.difference.low <= 0 <= g.difference.high) for g in gaps)
    return alarms / runs, disagreements


def against_conversations(random, built, real):
    """About 1,000 chains against about 200 conversations."""
    return inflation_of(simulated(random, 400, built), simulated(random, 80, real)).verdict


def under_weights(random, forced, natural):
    """Half of about 1,000 chains are forced, and the reference gives those a tenth of the weight."""
    scores = simulated(random, 200, forced, task="forced") + simulated(random, 200, natural)
    weights = {row.item: 0.1 if row.task == "forced" else 1 for row in scores}
    return inflation_of(scores, scores, weights).verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs, random = parser.parse_args().runs, np.random.default_rng(1)
    for images in (5, 10, 20, 40, 200):
        for bias, churn in ((0, 0.1), (0.05, 0.02), (0.15, 0.1)):
            covered, fired = error_rates(random, runs, images, bias, churn)
            print(f"{images} images, bias {bias}: covered {covered:.1%}, test fired {fired:.1%}", flush=True)
    for images in (10, 40):
        share, disagreements = false_alarms(random, runs // 2, images)
        print(
            f"{images} images of coin flips: some slice fired {share:.1%}, {disagreements} disagreements",
            flush=True,
        )
    for bias in (0.05, 0.15):
        print(f"a run planned for a bias of {bias} found it: {planned_power(random, runs // 4, bias):.1%}")
    for test in (against_conversations, under_weights):
        for built, real in ((0.3, 0.1), (0.3, 0.3)):
            verdicts = Counter(test(random, built, real) for _ in range(runs // 10))
            print(f"{test.__name__}, {built} and {real}: {dict(verdicts)}", flush=True)


if __name__ == "__main__":
    main()
