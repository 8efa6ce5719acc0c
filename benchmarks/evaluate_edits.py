"""How often edits of photographs are wrongly accepted or rejected from their pixels, and how often neither.

python -m benchmarks.evaluate_edits WORKSPACE [--edits 60] [--skip 0]
"""

import argparse
import io
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from PIL import ImageEnhance, ImageFilter, ImageOps

from turnloom.drawing.edits import INKS, apply_edits
from turnloom.models.chat import opened
from turnloom.programs.geometry import Corners
from turnloom.programs.operations.edits import TURNS
from turnloom.records.base import unit_hash
from turnloom.stages.evaluate.grading.edits import EXACT
from turnloom.stages.evaluate.grading.photographs import Photographs
from turnloom.workspace import Workspace, views


def compressed(picture, quality):
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=quality)
    return opened(buffer.getvalue())


def redrawn(picture):
    """Shifted, softened and brightened, as by a generator that draws the whole picture again."""
    width, height = picture.size
    moved = picture.resize(picture.size, box=(0.05 * width, 0.02 * height, 0.99 * width, 0.95 * height))
    return ImageEnhance.Brightness(moved.filter(ImageFilter.GaussianBlur(2))).enhance(1.15)


COPIES = (
    lambda picture: compressed(picture, 60),
    lambda picture: compressed(ImageOps.scale(picture, 0.6), 85),
    lambda picture: compressed(picture.resize((1024, 1024)), 85),
)
REMAKES = (
    redrawn,
    lambda picture: ImageOps.pad(picture, (768, 768), color="white"),
    lambda picture: ImageOps.fit(picture, (768, 768)),
)


def replies(edit, other, random):
    """Pictures by name, each with whether it is right. `other` is another photograph."""
    action, *arguments = edit.stroke
    yield "the reference", True, edit.after
    yield "unchanged", False, edit.before
    yield "another photograph", False, other
    if action == "turn":
        how = random.choice([how for how in TURNS if how != arguments[0]])
        yield "turned another way", False, apply_edits(edit.before, [("turn", how)])
    elif action in EXACT and arguments[0] != (0, 0, *edit.before.size):
        box, (width, height) = Corners(*arguments[0]), edit.before.size

        def drawn(corners, *ink):
            inside = np.clip(corners, 0, (width, height) * 2).round().astype(int).tolist()
            return apply_edits(edit.before, [(action, inside, *(ink or arguments[1:]))])

        yield (
            "a slightly other box",
            True,
            drawn(box + random.uniform(-0.05, 0.05, 4) * ((box.width, box.height) * 2)),
        )
        places = random.random((20, 2)) * (width - box.width, height - box.height)
        far = [moved for at in places if (moved := box.shifted(*at - box[:2])).share_inside(box) < 0.2]
        if far:
            yield "a box elsewhere", False, drawn(far[0])
        if action != "crop":
            yield "another colour", False, drawn(box, random.choice([i for i in INKS if i != arguments[1]]))


def edits_in(workspace):
    """The last edit of each reference picture of the built items, in a fixed random order."""
    wanted = {}
    for item in views.items(workspace):
        references = {turn.reference_image for turn in item.turns}
        wanted |= {d.name: (item, d) for d in item.drawings if d.name in references and '"photo"' in d.spec}
    for item, drawing in map(wanted.get, sorted(wanted, key=unit_hash)):
        suite = SimpleNamespace(picture=partial(workspace.images.read, drawings=item.drawings))
        if edit := Photographs(suite, item).edit(drawing):
            yield opened(suite.picture(item.photo)), edit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--edits", type=int, default=60)
    parser.add_argument("--skip", type=int, default=0)
    given, random = parser.parse_args(), np.random.default_rng(0)
    found = edits_in(Workspace.open(given.workspace))
    edits = [next(found) for _ in range(given.skip + given.edits)][given.skip :]
    tally = defaultdict(Counter)
    for number, (photo, edit) in enumerate(edits):
        other = next(one for one, _ in edits[number:] + edits if one != photo)
        for name, is_right, reply in replies(edit, other, random):
            for group, changes in (("copied", COPIES), ("remade", REMAKES)):
                verdict = edit.verdict(changes[number % 3](reply))
                outcome = "open" if verdict is None else "settled" if verdict == is_right else "WRONG"
                tally[group, is_right, edit.stroke[0], name][outcome] += 1
                tally[group, is_right, "all", ""][outcome] += 1
    for (group, is_right, action, name), counts in sorted(tally.items()):
        print(group, "right" if is_right else "wrong", action, name, dict(counts))


if __name__ == "__main__":
    main()
