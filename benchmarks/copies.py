"""How many copies of COCO's pictures are found among ever more other pictures, and what the search costs.

python -m benchmarks.copies DATA [--sizes 12000 120000]
"""

import argparse
import io
import time
from itertools import compress
from pathlib import Path
from random import Random

import networkx as nx
from PIL import Image

from tests.release.test_copies import CHANGES
from turnloom.files.copies import are_copies, likely_pairs, signature


def signed(name, picture):
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=70)
    return signature(name, buffer.getvalue())


def other_picture(sources, random):
    """A turned part of another corpus's photograph, with a part of a second one laid over it."""
    parts = []
    for source in random.sample(sources, 2):
        side = random.uniform(0.4, 0.7) * min(source.size)
        left, top = (random.uniform(0, length - side) for length in source.size)
        part = source.resize((96, 96), box=(left, top, left + side, top + side))
        parts.append(part.rotate(random.choice((0, 90, 180, 270))))
    parts[0].paste(parts[1].resize((56, 56)), (random.randrange(40), random.randrange(40)))
    return parts[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[12_000, 120_000])
    arguments, random = parser.parse_args(), Random(0)
    coco = [Image.open(path).convert("RGB") for path in sorted(arguments.data.glob("coco/*2017/*.jpg"))]
    sources = [Image.open(path).convert("RGB").reduce(2) for path in sorted(arguments.data.glob("gqa/*/*"))]
    others = [signed("other", other_picture(sources, random)) for _ in range(max(arguments.sizes))]
    originals = [signed("original", picture) for picture in coco]
    # Each copy is a lone one, so that no other copy can link it to its original.
    for size in arguments.sizes:
        for change in ("mirror", "every-side", "two-sides", "mirror-and-crop"):
            copies = [signed(change, CHANGES[change](picture, random)) for picture in coco]
            started = time.process_time()
            pool = [*originals, *copies, *others[: size - 2 * len(coco)]]
            pairs = likely_pairs(pool).tolist()
            graph = nx.Graph(list(compress(pairs, are_copies((pool[a], pool[b]) for a, b in pairs))))
            seconds = time.process_time() - started
            found = sum(graph.has_edge(at, at + len(coco)) for at in range(len(coco)))
            false = sum(abs(a - b) != len(coco) for a, b in graph.edges if min(a, b) < 2 * len(coco))
            print(
                f"{size:,} pictures, {change}: {found} of {len(coco)} found, {false} false, {seconds:.0f} s"
            )


if __name__ == "__main__":
    main()
