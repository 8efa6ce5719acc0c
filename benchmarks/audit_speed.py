"""Times `turnloom audit` on an export of many chains, from start-up to the written page.

    python -m benchmarks.audit_speed [--chains 100000] [--like EXPORT] [--reference visdial]

The chains are synthetic, or with --like those of a real export, repeated on new images.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tests.audit.synthetic import clean_items, write_export
from turnloom.records.item import Item
from turnloom.records.scene import Source


def repeated(export, count):
    """Each round's prompts and pictures differ, so that no cache sees a text twice."""
    originals = msgspec.json.Decoder(Item).decode_lines(export.read_bytes())
    for number in range(count):
        round_, item = number // len(originals), originals[number % len(originals)]
        turns = tuple(replace(turn, prompt=f"{turn.prompt} (r{round_})") for turn in item.turns)
        source = Source(item.source.corpus, f"{item.group}/{round_}")
        yield replace(item, id=f"{item.id}/{round_}", scene=None, source=source, turns=turns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chains", type=int, default=100_000)
    parser.add_argument("--like", type=Path)
    parser.add_argument("--reference")
    arguments = parser.parse_args()
    items = repeated(arguments.like, arguments.chains) if arguments.like else clean_items(arguments.chains)
    with tempfile.TemporaryDirectory() as folder:
        export = write_export(Path(folder, "chains.jsonl"), items)
        command = [sys.executable, "-m", "turnloom", "audit", export, "--out", folder]
        command += ["--reference", arguments.reference] if arguments.reference else []
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - start
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(
            f"{arguments.chains:,} chains ({export.stat().st_size / 2**20:.0f} MiB): {seconds:.1f} s, "
            f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 2**10:.0f} MiB at the peak"
        )


if __name__ == "__main__":
    main()
