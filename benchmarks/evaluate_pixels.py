"""How often the pixel scorer accepts a right picture and rejects one with a single element wrong.

python -m benchmarks.evaluate_pixels [--trials 100] [--seed 1]
"""

import argparse
import io
from collections import Counter
from random import Random

from PIL import Image, ImageOps

from turnloom.drawing.worlds import draw_world
from turnloom.evaluate.pixels import shows_state
from turnloom.programs.values import VoidError
from turnloom.programs.worlds import WORLDS
from turnloom.programs.worlds.machines import TIMES
from turnloom.programs.worlds.world import replaced

FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)


def some_state(name, random):
    """A state after one to three actions."""
    state, left = WORLDS[name].start(random), random.randint(1, 3)
    for _ in range(50):
        move = random.choice(list(WORLDS[name].actions.values()))
        try:
            state = move.function(state, *map(random.choice, move.arguments.values()))
        except VoidError:
            continue
        if not (left := left - 1):
            break
    return state


def near_misses(name, state):
    """Every state with one element recoloured, added, removed, or moved by one step."""
    places = range(len(state))
    if name == "clock":
        return [TIMES[(TIMES.index(state) + step) % len(TIMES)] for step in (-4, -1, 1, 4)]
    if name in ("balance", "glasses"):
        misses = [
            replaced(state, at, str(n)) for at in places for n in range(7) if abs(n - int(state[at])) == 1
        ]
        return [m for m in misses if name == "balance" or all(m[at] <= m[at + 1] for at in (0, 2, 4))]
    if name in ("grid", "mirror", "paints"):
        letters = "rgbypo." if name == "paints" else "rgby."
        return [replaced(state, at, letter) for at in places for letter in letters if letter != state[at]]
    first = int(name == "gears")
    misses = [replaced(state, at, c) for at in places[first:] for c in "rgbypo" if c != state[at]]
    misses += [state[:at] + state[at + 1 :] for at in places[first:]]
    misses += [state + letter for letter in "rgbypo" if len(state) < 6]
    return misses + [("<" if state[0] == ">" else ">") + state[1:]] * (4 * first)


def distorted(picture, random):
    """Margins of up to 20%, then 0.5 to 2 times the size or a square, then JPEG of quality 40 to 95."""
    margins = tuple(round(random.uniform(0, 0.2) * side) for side in picture.size * 2)
    picture = ImageOps.expand(picture, margins, "white")
    scale = 2 ** random.uniform(-1, 1)
    size = (round(picture.width * scale), round(picture.height * scale))
    picture = picture.resize((max(size),) * 2 if random.random() < 0.25 else size, random.choice(FILTERS))
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=random.randint(40, 95))
    return Image.open(buffer).convert("RGB")


def trial(name, random):
    """Whether the right picture was accepted, and whether a wrong one was rejected."""
    state = some_state(name, random)
    right, wrong = (
        shows_state(distorted(draw_world(name, drawn), random), name, state)
        for drawn in (state, random.choice(near_misses(name, state)))
    )
    return right, not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100, help="for each world")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    random, totals = Random(arguments.seed), Counter()
    for name in WORLDS:
        accepted, rejected = map(
            sum, zip(*(trial(name, random) for _ in range(arguments.trials)), strict=True)
        )
        totals.update(accepted=accepted, rejected=rejected, trials=arguments.trials)
        print(f"{name:8} accepted {accepted}, rejected {rejected}, of {arguments.trials}", flush=True)
    print(dict(totals))


if __name__ == "__main__":
    main()
