"""The filter's speed on the premises of a real build, against plain ways to run the same models.

    python benchmarks/filter_speed.py DATA [--device D] [--corpus NAME] [--rounds N] [--pictures N]

Every path is charged for the same distinct probes, so sharing a premise among items earns nothing,
except in the one line that says so. Loading the models is left out, and reading the pictures is counted.
The paths take turns in each round, so a busy machine slows them alike. The plain paths are timed on a
sample of each round's probes and scaled up.
"""

import argparse
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from filter_planting import CORPORA, scenes_of
from torch.utils.flop_counter import FlopCounterMode, sdpa_flop_count
from transformers import AutoProcessor, BlipForQuestionAnswering

from turnloom import progress
from turnloom.build.stage import build
from turnloom.filter.backends import load_backend
from turnloom.filter.backends.hardware import find_hardware
from turnloom.filter.engine import Worker, run_probes
from turnloom.filter.page import percent
from turnloom.filter.panel import DEFAULT_MODEL, MODEL, Panel, probes_by_role
from turnloom.filter.stage import subjects
from turnloom.filter.thresholds import DEFAULT_THRESHOLDS
from turnloom.records.filtering import FilterSettings
from turnloom.records.recipe import Recipe
from turnloom.statistics.cluster_robust import numbered, share_estimate
from turnloom.workspace.executor import IN_PROCESS

TUNED, ONE_CALL = "tuned", "one float32 call per probe"
UNSHARED = "the same, with each item's probes asked afresh"
PLAIN_BATCH = 2


class Stock:
    """BLIP-VQA through transformers alone."""

    def __init__(self, hardware, load):
        self.hardware, self.load = hardware, load
        self.processor = AutoProcessor.from_pretrained(DEFAULT_MODEL)
        self.model = BlipForQuestionAnswering.from_pretrained(DEFAULT_MODEL)
        hardware.place(self.model)

    def generate(self, picture, probes):
        """As on the model card."""
        inputs = self.processor(self.load(picture), probes[0].question, return_tensors="pt")
        return self.model.generate(**inputs.to(self.hardware.device), max_new_tokens=6).cpu()

    def batch(self, picture, probes, shared=False):
        """The first token's chances. With `shared`, the picture is encoded once and not for each probe."""
        pictures = [self.load(picture)] * (1 if shared else len(probes))
        inputs = self.processor(
            pictures, [probe.question for probe in probes], padding=True, return_tensors="pt"
        )
        pixels, ids, mask = (
            self.hardware.send(inputs[key]) for key in ("pixel_values", "input_ids", "attention_mask")
        )
        seen = self.model.vision_model(pixels)[0].expand(len(probes), -1, -1)
        asked = self.model.text_encoder(ids, attention_mask=mask, encoder_hidden_states=seen)[0]
        start = torch.full_like(ids[:, :1], self.model.decoder_start_token_id)
        reply = self.model.text_decoder(start, encoder_hidden_states=asked, encoder_attention_mask=mask)
        return reply.logits[:, 0].float().softmax(-1).cpu()


def timed(function, *arguments):
    """Wall and processor seconds."""
    start = np.array([time.perf_counter(), time.process_time()])
    function(*arguments)
    return np.array([time.perf_counter(), time.process_time()]) - start


def workers_on(panel, role, device, precision):
    found = find_hardware(device, precision)[:1]
    return [Worker(load_backend(panel.checkpoint(role), hardware), hardware.batch) for hardware in found]


def time_model(panel, role, rounds, device, load):
    """For each path, its wall and processor seconds in each round; and the operations for one picture."""
    tuned, exact = (workers_on(panel, role, device, precision) for precision in ("auto", "float32"))

    def run(workers, probes):
        return list(run_probes(workers, probes, load))

    if role == MODEL:
        full, half = (Stock(find_hardware(device, one)[0], load) for one in ("float32", "bfloat16"))
        one_call = full.generate
    else:
        one_call = lambda picture, probes: run(exact, {picture: probes})  # noqa: E731
    picture, probes = next(iter(rounds[0].items()))
    run(tuned, {picture: probes}), one_call(picture, probes[:1])
    times = defaultdict(list)
    for number, asked in enumerate(progress.track(rounds, f"Timing {panel.checkpoint(role).name}")):
        total = sum(map(len, asked.values()))
        picture, probes = min(asked.items(), key=lambda pair: abs(len(pair[1]) - total / len(asked)))
        times[TUNED].append(timed(run, tuned, asked))
        times[ONE_CALL].append(timed(one_call, picture, probes[:1]) * total)
        if role == MODEL:
            times["float32, picture encoded once"].append(
                timed(full.batch, picture, probes, True) * len(asked)
            )
            # Where bfloat16 is emulated, these take minutes.
            if number == 0 or find_hardware(device)[0].precision != "int8":
                few = probes[:PLAIN_BATCH]
                times["plain bfloat16 batches"].append(timed(half.batch, picture, few) * total / len(few))
                times["bfloat16, picture encoded once"].append(
                    timed(half.batch, picture, probes, True) * len(asked)
                )
    attention = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    counter = FlopCounterMode(
        display=False, custom_mapping={attention: lambda q, k, v, *_, **__: sdpa_flop_count(q, k, v)}
    )
    with counter:
        run(exact, rounds[0])
    per_picture = counter.get_total_flops() / len(rounds[0])
    return {path: np.array(rows) for path, rows in times.items()}, per_picture


def matrix_rate(device, precision):
    """The best of many products of the size that dominates the image encoder, in operations a second."""
    hardware = find_hardware(device, precision)[0]
    rows = 577 * hardware.batch
    layer = torch.nn.Sequential(torch.nn.Linear(768, 3072))
    hardware.place(layer, layer)
    if hardware.precision == "int8":
        product, inputs = layer[0].multiply, torch.randint(255, (rows, 768), dtype=torch.uint8)
    else:
        product, inputs = layer, hardware.send(torch.randn(rows, 768))
    fastest = np.min([timed(lambda: float(product(inputs)[0, 0])) for _ in range(12)], axis=0)
    return 2 * rows * 768 * 3072 / np.maximum(fastest, 1e-9)


def ratios(slow, fast):
    """Of wall and of processor time, each with a bootstrap interval over the rounds."""
    fast = fast[: len(slow)]
    draws = np.random.default_rng(0).integers(len(slow), size=(2000, len(slow)))
    low, high = np.quantile(slow[draws].sum(1) / fast[draws].sum(1), [0.025, 0.975], axis=0)
    if len(slow) == 1:
        return "wall {:.1f}x   processor {:.1f}x   1 round".format(*slow[0] / fast[0])
    cells = zip(("wall", "processor"), slow.sum(0) / fast.sum(0), low, high, strict=True)
    return (
        "   ".join("{} {:.1f}x ({:.1f} to {:.1f})".format(*cell) for cell in cells) + f"   {len(slow)} rounds"
    )


def compare_decisions(workspace, items, device):
    outcomes = []
    for precision in ("auto", "float32"):
        panel = Panel(workspace, FilterSettings(precision=precision), device)
        found = panel.examine((claim for item in items for claim in item.claims), workspace.images.load)
        weakest = (
            DEFAULT_THRESHOLDS.weakest(f for claim in item.claims for f in found[claim]) for item in items
        )
        outcomes.append(np.array([DEFAULT_THRESHOLDS.outcome(finding) for finding in weakest]))
    pictures, (fast, exact) = numbered(item.group for item in items), outcomes
    print(f"Decisions that equal float32's, on {len(items)} items of {len(set(pictures))} pictures")
    print("  reject or not:", percent(share_estimate((fast == "reject") == (exact == "reject"), pictures)))
    print("  all three outcomes:", percent(share_estimate(fast == exact, pictures)))


def measure(workspace, arguments):
    device, hardware = arguments.device, find_hardware(arguments.device)[0]
    items = [item for item in subjects(workspace) if item.claims]
    pictures = list(dict.fromkeys(item.claims[0].picture for item in items))[: arguments.pictures]
    items = [item for item in items if item.claims[0].picture in pictures]
    panel = Panel(workspace, FilterSettings())
    asked = probes_by_role({claim: panel.plan(claim) for item in items for claim in item.claims})
    size = min(max(hardware.batch, 4), max(1, len(pictures) // arguments.rounds))
    groups = [pictures[start : start + size] for start in range(0, len(pictures), size)][: arguments.rounds]
    claims = sum(len(item.claims) for item in items)
    print(f"{hardware.device}, {hardware.precision}, {torch.get_num_threads()} threads")
    print(f"{len(items)} items on {len(pictures)} pictures rest on {claims} premises, counting repeats")
    together = {path: np.zeros((len(groups), 2)) for path in (TUNED, ONE_CALL, UNSHARED)}
    for role, pairs in asked.items():
        by_picture = defaultdict(list)
        for picture, probe in pairs:
            by_picture[picture].append(probe)
        rounds = [{one: by_picture[one] for one in group if one in by_picture} for group in groups]
        used = [number for number, one in enumerate(rounds) if one]
        rounds = [rounds[number] for number in used]
        times, operations = time_model(panel, role, rounds, device, workspace.images.load)
        each = times[TUNED].sum(0) / sum(map(len, rounds))
        probes = sum(len(one) for group in rounds for one in group.values()) / sum(map(len, rounds))
        print(
            f"{panel.checkpoint(role).name}, for each picture: {probes:.1f} probes, "
            f"{each[0]:.2f} s of wall time and {each[1]:.2f} s of processor time"
        )
        for path, slow in times.items():
            if path != TUNED:
                print(f"  against {path:<32}{ratios(slow, times[TUNED])}")
        precision = (
            "float32"
            if hardware.precision == "int8" and panel.checkpoint(role).labels
            else hardware.precision
        )
        rate, peak = operations / each, matrix_rate(device, precision)
        for clock, ours, best in zip(("wall", "processor"), rate, peak, strict=True):
            print(
                f"  {ours / 1e9:.0f} Gop/s of {clock} time, {ours / best:.0%} of the {precision} matrix rate"
            )
        afresh = sum(
            len(probes_by_role({c: panel.plan(c) for c in item.claims}).get(role, ())) for item in items
        )
        times[UNSHARED] = times[ONE_CALL] * afresh / len(pairs)
        for path, total in together.items():
            total[used] += times[path]
    for path in (ONE_CALL, UNSHARED):
        print(f"These models together, against {path}: {ratios(together[path], together[TUNED])}", flush=True)
    compare_decisions(workspace, items, device)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--device")
    parser.add_argument("--workspace", type=Path, help="keeps the readings whose decisions are compared")
    parser.add_argument("--corpus", choices=CORPORA, default="coco-val")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--pictures", type=int, help="use only the first so many")
    arguments = parser.parse_args()
    progress.enable()
    with TemporaryDirectory() as scratch, torch.no_grad():
        workspace, _ = scenes_of(arguments.data, arguments.workspace or Path(scratch), arguments.corpus)
        build(workspace, Recipe(), Path(), engine=IN_PROCESS)
        measure(workspace, arguments)


if __name__ == "__main__":
    main()
