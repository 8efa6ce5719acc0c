"""The speed of `ground` and `filter`, from files to stored outcomes, on COCO val repeated under new names.

    python -m benchmarks.filter_speed DATA [--device D] [--pictures N] [--stand-ins] [--folder F]

Each command runs in a new process with no readings stored, and is set beside two other ways to get the
same readings: the ceiling, which is the same networks alone on ready tensors in full batches, and plain
batched transformers, timed on a sample and scaled up. Then decisions are compared with float32's.

With --stand-ins the networks cost nothing, which shows what the host side can carry, on one core and on
two. Starting up is then stated apart. Wall times need a quiet machine.
"""

import argparse
import json
import shutil
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import psutil

import turnloom
from turnloom.models.hosting import LocalHost, ModelName
from turnloom.models.readings import Prepared
from turnloom.models.roles import Answerer, Detector, Matcher, Runtime
from turnloom.records.filtering import FilterSettings
from turnloom.stages.filter.scorer import DEFAULT_MODEL, PremiseScorer
from turnloom.stages.filter.shards import item_shards, read_premises
from turnloom.stages.filter.thresholds import DEFAULT_THRESHOLDS
from turnloom.workspace import Workspace, views
from turnloom.workspace.executor import IN_PROCESS, Engine
from turnloom.workspace.tables import GROUNDED, OUTCOMES

SPECS = {Answerer: DEFAULT_MODEL, Detector: FilterSettings().detector, Matcher: FilterSettings().matcher}
IMPORTED_AT_FIRST_USE = (
    "torch",
    "pandas",
    "inflect",
    "turnloom.stages.filter",
    "turnloom.stages.ground.stage",
)
VIEWS_IN_MEMORY = 2048


def make_workspace(data, root, size):
    source = json.loads((data / "coco/annotations/instances_val2017.json").read_bytes())
    boxes, images, annotations = defaultdict(list), [], []
    for box in source["annotations"]:
        boxes[box["image_id"]].append(box)
    with TemporaryDirectory() as scratch:
        for number in range(size or len(source["images"])):
            image = source["images"][number % len(source["images"])]
            # Bytes after a JPEG's end give it another name, and the same pixels.
            content = (data / "coco/val2017" / image["file_name"]).read_bytes() + b"%d" % number
            Path(scratch, f"{number}.jpg").write_bytes(content)
            images.append({"id": number, "file_name": f"{number}.jpg"})
            annotations += [box | {"image_id": number} for box in boxes[image["id"]]]
        annotations = [box | {"id": number} for number, box in enumerate(annotations)]
        corpus = {"categories": source["categories"], "images": images, "annotations": annotations}
        Path(scratch, "instances.json").write_text(json.dumps(corpus))
        turnloom.ingest(root, Path(scratch, "instances.json"), exhaustive=True)
    turnloom.build(root)


def forget(root):
    shutil.rmtree(root / "readings", ignore_errors=True)
    shutil.rmtree(root / "tables" / GROUNDED.name, ignore_errors=True)
    workspace = Workspace(root)
    workspace.commit({(GROUNDED, part): [] for part in workspace.parts(GROUNDED)})


def clocks():
    """Wall seconds, this process's processor seconds, and those of it and its workers."""
    workers = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))
    return np.array([time.perf_counter(), time.process_time(), time.process_time() + workers])


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def stop_workers():
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def run_command(command, root, device):
    """Its seconds since the process began."""
    getattr(turnloom, command)(root, device=device)
    seconds = clocks()
    stop_workers()
    return np.array([time.time() - psutil.Process().create_time(), *seconds[1:]])


def run_with_stand_ins(command, root, cores):
    """The seconds of starting up, and of the command."""
    psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:cores])
    start = clocks()
    from benchmarks.stand_ins import stand_ins

    with stand_ins():
        host = LocalHost("cpu")
        for role, spec in SPECS.items():
            host.load(ModelName(role.role, spec, "auto"))
        for engine in (IN_PROCESS, Engine(workers=cores)):
            engine.run(lambda _: all(map(import_module, IMPORTED_AT_FIRST_USE)), range(cores), "")
        started = clocks()
        with patch("turnloom.models.actors.LocalHost", lambda device: host):
            getattr(turnloom, command)(root, workers=cores)
    seconds = started - start, clocks() - started
    stop_workers()
    return seconds


def stored_queries(workspace, device, names):
    """For each role, the picture, view and queries of each view that has readings."""
    asked = {}
    for role, spec in SPECS.items():
        by_view = defaultdict(list)
        for picture, known in role(spec, Runtime(workspace, device)).cache.read(names).items():
            for view, query in known:
                by_view[picture, view].append(query)
        asked[role] = [(*shown, queries) for shown, queries in by_view.items()]
    return asked


def describe(asked, pictures):
    return "; ".join(
        f"{role.role} {len(own) / pictures:.2f} views, {sum(len(q) for *_, q in own) / pictures:.1f} queries"
        for role, own in asked.items()
        if own
    )


def measure_host(workspace, names, probed):
    for command, pictures in (("filter", probed), ("ground", len(names))):
        print(f"{command}, on {pictures:,} pictures")
        walls = []
        for cores in (1, 2):
            forget(workspace.root)
            start, (wall, main, total) = in_new_process(run_with_stand_ins, command, workspace.root, cores)
            walls.append(wall)
            print(
                f"  {cores} core(s): {pictures / wall:.0f} pictures a second,"
                f" {pictures / total:.0f} a processor-second;"
                f" the main process {main / pictures * 1000:.2f} ms a picture, {main / total:.1%} of all;"
                f" {start[2]:.0f} processor-seconds to start up",
                flush=True,
            )
        print(f"  two cores against one: {walls[0] / walls[1]:.2f} times")
        print("  for each picture:", describe(stored_queries(workspace, "cpu", names), pictures))


@contextmanager
def timing(seconds, hardware):
    """Adds to `seconds` the wall and processor time that the block and the device take."""
    import torch

    wait = torch.cuda.synchronize if hardware.device.type == "cuda" else lambda _: None
    wait(hardware.device)
    start = np.array([time.perf_counter(), time.process_time()])
    yield
    wait(hardware.device)
    seconds += np.array([time.perf_counter(), time.process_time()]) - start


def ceiling(role, asked, workspace, hardware):
    from turnloom.models.batching import Batcher
    from turnloom.models.specs import find_checkpoint, load_backend

    batcher = Batcher(lambda one: load_backend(find_checkpoint(SPECS[role], role.role), one), hardware)
    backend, pictures, seconds = batcher.backend, Runtime(workspace).pictures, np.zeros(2)

    for start in range(0, len(asked), VIEWS_IN_MEMORY):
        ready = [
            Prepared(pictures.pixels(name, view, backend.sizing), queries)
            for name, view, queries in asked[start : start + VIEWS_IN_MEMORY]
        ]
        if hardware.device.type == "cuda":  # It chooses its kernels when it first meets a shape.
            list(batcher.read(ready))
        with ExitStack() as patches:
            for name in (name for name in vars(type(backend)) if name.startswith("run")):
                timed = timing(seconds, hardware)(getattr(backend, name))
                patches.enter_context(patch.object(backend, name, timed))
            list(batcher.read(ready))
    return seconds


def plain(role, asked, workspace, hardware):
    """As the model cards do it, in batches: the stock processor and model, and a row for each question."""
    import torch
    import transformers

    from turnloom.models.backends.detr import without_timm
    from turnloom.models.pixels import edges
    from turnloom.models.specs import find_checkpoint, load_model, load_part

    checkpoint, on_gpu = find_checkpoint(SPECS[role], role.role), hardware.device.type == "cuda"
    dtype = hardware.dtype if on_gpu else torch.float32
    kind = {Answerer: "BlipForQuestionAnswering", Detector: "DetrForObjectDetection", Matcher: "SiglipModel"}
    options = without_timm(checkpoint) if role is Detector else {}
    model = load_model(getattr(transformers, kind[role]), checkpoint, **options).to(hardware.device, dtype)
    processor = load_part(transformers.AutoProcessor, checkpoint)

    def run(rows):
        pictures = [workspace.images.load(name) for name, _, _ in rows]
        pictures = [one.crop(edges(row[1].crop, one.size)) for one, row in zip(pictures, rows, strict=True)]
        if role is Answerer:
            given = {"text": [probe.question for *_, probe in rows], "padding": True}
        elif role is Matcher:
            given = {"text": sorted({one for *_, own in rows for one in own}), "padding": "max_length"}
        else:
            given = {"size": {"shortest_edge": 480, "longest_edge": 640}}
        inputs = processor(images=pictures, return_tensors="pt", **given).to(hardware.device, dtype)
        return model.generate(**inputs, max_new_tokens=1) if role is Answerer else model(**inputs)

    rows = [(name, view, query) for name, view, queries in asked for query in queries]
    size, seconds = (32 if on_gpu else 4), np.zeros(2)
    batches = [Random(seed).choices(rows, k=size) for seed in range(8 if on_gpu else 1)]
    with torch.inference_mode():
        if on_gpu:
            run(batches[0])
        with timing(seconds, hardware):
            for batch in batches:
                run(batch)
    return seconds * len(rows) / (size * len(batches))


def measure_models(workspace, names, device):
    import torch

    from turnloom.models.devices import find_hardware

    hardware = find_hardware(device)[0]
    where = torch.cuda.get_device_name(hardware.device) if hardware.device.type == "cuda" else "processor"
    print(f"{where}, {hardware.precision}, {len(names):,} pictures. Seconds of wall and of processor time:")

    def show(what, seconds):
        print(f"  {what:<42}{seconds[0]:8.1f}{seconds[-1]:8.1f}", flush=True)
        return np.array([seconds[0], seconds[-1]])

    forget(workspace.root)
    whole = sum(
        show(one, in_new_process(run_command, one, workspace.root, str(hardware.device)))
        for one in ("ground", "filter")
    )
    print(f"  {len(names) / whole[0]:.2f} pictures a second, {whole[1] / len(names):.3f} processor-s each")
    asked = stored_queries(workspace, str(hardware.device), names)
    print("  for each picture:", describe(asked, len(names)))
    for way in (ceiling, plain):
        other = sum(
            show(f"{way.__name__}: {SPECS[role]}", way(role, own, workspace, hardware))
            for role, own in asked.items()
            if own
        )
        print(
            "  the commands' speed against that: {:.2f} by wall time, {:.2f} by processor time".format(
                *other / whole
            )
        )


def compare_decisions(workspace, items, device):
    scorer = PremiseScorer(FilterSettings(precision="float32"), Runtime(workspace, device))
    scores = scorer.score(one for item in items for one in item.premises)
    ours = {one.item: one.outcome for one in workspace.read(OUTCOMES)}
    pairs = Counter(
        (ours[item.id], DEFAULT_THRESHOLDS.outcome(weakest))
        for item in items
        for weakest in [DEFAULT_THRESHOLDS.weakest(s for one in item.premises for s in scores[one])]
    )
    rejection = sum(count for (a, b), count in pairs.items() if (a == "reject") == (b == "reject"))
    outcome = sum(count for (a, b), count in pairs.items() if a == b)
    print(
        f"Of {len(items):,} chains, float32 agrees on rejecting {rejection:,}, and on the outcome {outcome:,}"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--device")
    parser.add_argument("--pictures", type=int, help="default: each of COCO val's once")
    parser.add_argument("--stand-ins", action="store_true")
    parser.add_argument("--folder", type=Path, help="keeps the built workspace for the next run")
    arguments = parser.parse_args()
    with nullcontext(arguments.folder) if arguments.folder else TemporaryDirectory() as folder:
        root = Path(folder, f"pictures-{arguments.pictures or 'once'}")
        if not Workspace.exists(root):
            make_workspace(arguments.data, root, arguments.pictures)
            stop_workers()
        workspace = Workspace.open(root)
        forget(root)
        names = [scene.photo.name for scene in views.scenes(workspace)]
        items = [
            one for shard in item_shards(workspace) for one in read_premises(workspace, shard) if one.premises
        ]
        if arguments.stand_ins:
            measure_host(workspace, names, len({one.picture for item in items for one in item.premises}))
        else:
            measure_models(workspace, names, arguments.device)
            compare_decisions(workspace, items, arguments.device)


if __name__ == "__main__":
    main()
