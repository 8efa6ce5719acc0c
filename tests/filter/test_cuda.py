"""Run by `make test-cuda`. The other tests take the same code through the CPU."""

import pytest
import torch

from tests.filter.samples import BLIP, DETR, SIGLIP, SMOL, commit, item, outcomes, photo, prepared, stored
from turnloom.models.batching import Batcher
from turnloom.models.devices import find_hardware
from turnloom.models.readings import Found, Probe
from turnloom.records.scene import Premise
from turnloom.stages.filter import filter_items
from turnloom.stages.filter.probes import presence
from turnloom.workspace.executor import Engine
from turnloom.workspace.tables import ITEMS

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]


def first_score(result):
    return result.rows[:, 1].max() if isinstance(result, Found) else result and result.chances[0]


@pytest.mark.parametrize("name", [BLIP, DETR, SIGLIP, SMOL])
def test_every_gpu_agrees_with_the_cpu(backend, name):
    probes, cpu = (
        [None] if name == DETR else [presence("cat"), Probe("what is this?")],
        backend(name, "float32"),
    )
    views = [prepared(cpu, photo(one), probes) for one in ("chelsea", "astronaut", "coffee")]
    expected = cpu.read(views)
    for hardware in find_hardware("cuda"):
        gpu = Batcher(lambda one: backend(name, device=str(one.device)), hardware)
        for at, results in gpu.read(views * 8):
            for result, exact in zip(results, expected[at % len(views)], strict=True):
                assert first_score(result) == pytest.approx(first_score(exact), abs=0.05)


def test_the_batch_shrinks_to_fit_the_memory(backend):
    batcher = Batcher(lambda _: backend(BLIP, device="cuda:0"), find_hardware("cuda:0")[0])
    views = [prepared(batcher.backend, photo("chelsea"), [presence("cat")])] * 128
    torch.cuda.empty_cache()
    room = torch.cuda.memory_reserved(0) + 200 * 2**20
    torch.cuda.set_per_process_memory_fraction(room / torch.cuda.get_device_properties(0).total_memory, 0)
    try:
        chances = [reading.chance("yes") for _, (reading,) in batcher.read(views)]
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0, 0)
    assert batcher.batch < len(chances) == 128 and min(chances) > 0.8


def test_workers_feed_all_three_models_at_once(workspace):
    def pair(number):
        picture = photo("chelsea").resize((400 + number, 300))
        name, box = stored(workspace, picture), (0.0, 0.0, *map(float, picture.size))
        return [item(f"{label} {number}", name, Premise("visible", label, box)) for label in ("cat", "bus")]

    commit(
        workspace,
        ITEMS,
        "all",
        *([one for n in range(start, 200, 8) for one in pair(n)] for start in range(8)),
    )
    assert len(filter_items(workspace, device="cuda", engine=Engine(workers=4)).models) == 3
    assert all(
        (one.outcome == "reject") == name.startswith("bus") for name, one in outcomes(workspace).items()
    )
