"""Builds one corpus in every way that there is, and compares the items.

    python -m benchmarks.engines DATA [--scenes 1000]

The Ray cluster has two nodes on loopback. In the last run a worker is killed in mid-shard, and then a node.
"""

import argparse
import json
import tempfile
import threading
import time
from pathlib import Path
from random import Random

from benchmarks.measuring import measure
from benchmarks.scale_corpus import write_corpus
from tests.workspace.nodes import two_nodes, write_sabotaged_recipe
from turnloom.records.base import digest
from turnloom.workspace import Workspace, views


def shuffled(files, folder):
    """The same files in another order, each with its records in another order."""
    folder.mkdir()
    random = Random(0)
    for file in files:
        document = json.loads(file.read_text())
        if "images" in document:
            random.shuffle(document["images"])
            random.shuffle(document["annotations"])
        else:
            document = dict(random.sample(list(document.items()), len(document)))
        (folder / file.name).write_text(json.dumps(document))
    return [folder / file.name for file in reversed(files)]


def remove_node_part_way(cluster, root):
    while len(list(root.glob("tables/items/*.parquet"))) < 3:
        time.sleep(0.1)
    cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--scenes", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        files = write_corpus(options.data, folder / "corpus", options.scenes, 160)
        recipe, hashes = write_sabotaged_recipe(folder / "recipe"), set()

        def run(name, *flags, sources=files, kill=False):
            root = folder / name
            measure("ingest", *sources, "--images", files[0].parent, *flags, "-w", root)
            if kill:
                (recipe.parent / "trap").touch()
            built = measure("build", recipe, *flags, "-w", root)
            assert not (recipe.parent / "trap").exists()
            items = digest([digest(item) for item in views.items(Workspace(root))])
            hashes.add(items)
            print(
                f"{name:32} {built.document['items']:,} items, hash {items}, {built.wall:.0f} s", flush=True
            )

        run("one worker", "--workers", 1)
        run("two workers", "--workers", 2)
        run("shuffled, a worker killed", "--workers", 2, sources=shuffled(files, folder / "other"), kill=True)
        with two_nodes() as cluster:
            on_ray = ("--engine", "ray", "--address", cluster.address)
            run("Ray", *on_ray)
            name = "Ray, a worker and a node killed"
            threading.Thread(target=remove_node_part_way, args=(cluster, folder / name), daemon=True).start()
            run(name, *on_ray, kill=True)
            assert not cluster.worker_nodes
    raise SystemExit(len(hashes) != 1)


if __name__ == "__main__":
    main()
