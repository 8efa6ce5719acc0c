"""How much of a release can show exposure bias: its references, its answer edges, and a sample's pairs.

python -m benchmarks.exposure_pairs RELEASE
"""

import sys
from collections import Counter
from pathlib import Path

from benchmarks.evaluate_bias import played
from turnloom.stages.evaluate.reporting.bias import bias_pairs
from turnloom.stages.evaluate.suites import open_suite


def pictures_of(item):
    return [turn for turn in item.turns if turn.output == "image"]


def follows_an_answer(item):
    return any(edge.kind == "answer" for t in item.turns if t.output == "text" for edge in t.depends_on)


def main(release):
    chains = [item for item in open_suite(release, None, None, None).items if item.kind == "chain"]
    size = sum(file.stat().st_size for file in release.rglob("*") if file.is_file())
    print(f"{len(chains)} chains, {size / len(chains) / 1000:.0f} kB each")
    print(f"A text turn has an answer edge in {sum(map(follows_an_answer, chains))}")
    changing = [item for item in chains if item.family != "static_spatial"]
    complete = [item for item in changing if all(turn.reference_image for turn in pictures_of(item))]
    print(
        f"Of {len(changing)} Temporal Causal and Hybrid chains, {len(complete)} lack no reference,", end=" "
    )
    print(f"{sum(not pictures_of(item) for item in complete)} of them as they ask for no picture")
    print(dict(Counter(turn.template for item in complete for turn in pictures_of(item))))
    sample = open_suite(release, None, None, 100)
    histories = ("oracle", "own")
    scores = [row for item in sample.items for each in histories for row in played(sample, item, each, 0)]
    print("Pairs in 100 chains, with no judge:", dict(Counter(p.row.output for p in bias_pairs(scores))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
