"""Times ingest, build, audit and release at two sizes, and build and release on one worker and two.

    python -m benchmarks.scale DATA FOLDER [--scenes 12000 120000] [--side 160] [--skip-workers]

The recipe is the default one, with no limit on the release's size. The audit is of every built item.
FOLDER needs about 200 kB for each scene, and keeps the corpora for the next run.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.measuring import measure, stand_in_for_filter
from benchmarks.scale_corpus import write_corpus


def run_stages(files, root):
    shutil.rmtree(root, ignore_errors=True)
    commands = {
        "ingest": (("ingest", *files), "scenes"),
        "build": (("build",), "items"),
        "audit": (("audit",), "items"),
        "release": (("release", "1", "--unreviewed", "--override", "audit"), "items"),
    }
    results = {}
    for stage, (command, counted) in commands.items():
        if stage == "release":
            stand_in_for_filter(root)
        result = results[stage] = measure(*command, "-w", root)
        print(
            f"{stage:8} {result.document[counted]:>10,} {counted:7} {result.wall:7.1f} s wall "
            f"{result.processor:7.1f} s processor {result.peak_gb:5.2f} GB",
            flush=True,
        )
    return results


def compare_workers(files, root):
    shutil.rmtree(root, ignore_errors=True)
    measure("ingest", *files, "-w", root)
    release = ("release", "1", "--unreviewed", "--override", "audit")
    for command, made in ((("build",), ["items"]), (release, ["signatures", "copies"])):
        walls = []
        for workers in (1, 2):
            for table in made:
                shutil.rmtree(root / "tables" / table, ignore_errors=True)
            walls.append(measure(*command, "--workers", workers, "-w", root).wall)
        one, two = walls
        print(f"{command[0]}: {one:.0f} s on one worker, {two:.0f} s on two: {one / two:.2f} times")
        stand_in_for_filter(root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scenes", type=int, nargs="+", default=[12_000, 120_000])
    parser.add_argument("--side", type=int, default=160, help="The pictures' longer side, in pixels.")
    parser.add_argument("--skip-workers", action="store_true")
    options = parser.parse_args()
    corpora = {
        size: write_corpus(options.data, options.folder / f"corpus-{size}-{options.side}", size, options.side)
        for size in options.scenes
    }
    if not options.skip_workers:
        compare_workers(corpora[options.scenes[0]], options.folder / "workers")
    runs = []
    for size, files in corpora.items():
        print(f"{size:,} scenes, {sum(file.stat().st_size for file in files) / 1e6:.0f} MB of JSON")
        runs.append(run_stages(files, options.folder / f"workspace-{size}"))
    small, large = runs[0], runs[-1]
    for stage in small:
        wall, processor = (large[stage][at] / small[stage][at] for at in (1, 2))
        print(f"{stage:8} {wall:5.1f} times the wall time, {processor:5.1f} times the processor time")


if __name__ == "__main__":
    main()
