"""Whether a bias that is planted in a drawing model's pictures is found there, and nowhere else.

python -m benchmarks.evaluate_bias RELEASE [--limit 100] [--seeds 1000]

One seed is played through `eval`'s player and scorer. For the others, the model's intentions are its scores.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from PIL import ImageOps

from benchmarks.evaluate_edits import compressed
from turnloom.files.pictures import drawn_bytes
from turnloom.language.choices import as_reply
from turnloom.models.chat import opened
from turnloom.records.base import unit_hash
from turnloom.records.run import RunOptions
from turnloom.stages.evaluate.calls import Reply
from turnloom.stages.evaluate.playing import Player, Setup
from turnloom.stages.evaluate.reporting.bias import bias_of, bias_pairs
from turnloom.stages.evaluate.suites import open_suite

SLIP, BIAS = 0.25, 0.15


def is_right(seed, extra, item, turn, history):
    """After a picture of its own, its luck is drawn afresh, and its pictures fail `extra` more often."""
    is_exposed = history == "own" and any(one.output == "image" for one in item.turns[: turn.turn - 1])
    chance = SLIP + extra * (is_exposed and turn.output == "image")
    return unit_hash(seed, item.id, turn.turn, is_exposed) >= chance


def played(suite, item, history, extra):
    def ask(request):
        turn = item.turns[len(request.messages) // 2]
        is_meant = is_right(0, extra, item, turn, history)
        if turn.output == "text":
            wrong = [option for option in turn.options if option not in turn.answers] or ["nothing"]
            return Reply(as_reply(turn.answers if is_meant and turn.answers else tuple(wrong[:1]), turn))
        picture = opened(suite.picture(turn.reference_image or item.turns[0].images[0]))
        picture = compressed(ImageOps.scale(picture if is_meant else picture.rotate(180), 0.8), 85)
        return Reply(picture=drawn_bytes(picture, ".jpg"))

    setup = Setup(suite, RunOptions("scripted", histories=(history,)), ask, True, None)
    return Player(setup, item, None).scores()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("--limit", type=int, default=100)
    parser.add_argument("--seeds", type=int, default=1000)
    given = parser.parse_args()
    suite = open_suite(given.release, None, None, given.limit)
    items = {item.id: item for item in suite.items if item.kind == "chain"}
    oracle = [row for item in items.values() for row in played(suite, item, "oracle", 0)]
    drawn = [
        p.row
        for p in bias_pairs(oracle + [replace(r, history="own") for r in oracle])
        if p.row.output == "image"
    ]
    exposed = [any(t.output == "image" for t in items[row.item].turns[: row.turn - 1]) for row in drawn]
    extra = BIAS / np.mean(exposed)
    scores = oracle + [row for item in items.values() for row in played(suite, item, "own", extra)]

    def meant(seed, extra, row):
        item = items[row.item]
        score = float(is_right(seed, extra, item, item.turns[row.turn - 1], row.history))
        return row if row.score is None else replace(row, score=score, follow_through=score)

    pictures = [row for row in scores if row.output == "image" and row.scorer]
    misread = sum(row.score is not None and row.score != meant(0, extra, row).score for row in pictures)
    print(f"{len(items)} chains. Of {len(pictures)} pictures, {misread} were misread and", end=" ")
    print(f"{sum(row.score is None for row in pictures)} unsettled.")
    for row in bias_of(scores).by_output:
        print(f"{row.name}: {row.fixed.difference:.1%} on {row.fixed.turns} pairs")
    for planted in (extra, 0):
        biases = [bias_of(list(map(partial(meant, seed, planted), scores))) for seed in range(given.seeds)]
        images, texts = ([bias.by_output[at].fixed for bias in biases] for at in (0, 1))
        truth = BIAS * bool(planted)
        covered = np.mean([gap.difference.low <= truth <= gap.difference.high for gap in images])
        found, false = (np.mean([gap.p_value < 0.05 for gap in gaps]) for gaps in (images, texts))
        quiet = np.mean(
            [min(b.overall.fixed.p_value, *(r.fixed.p_value for r in b.by_output)) >= 0.05 for b in biases]
        )
        print(
            f"planted {truth}: covered {covered:.1%}, found {found:.1%}, found in text {false:.1%},", end=" "
        )
        print(f"none in the headline or by output {quiet:.1%}")


if __name__ == "__main__":
    main()
