"""From files to a back end and back, with one that tells what it was shown."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import numpy as np
import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.stand_ins import stand_ins
from tests.filter.samples import BLIP, commit, item, outcomes, photo, stored, use_settings
from turnloom.errors import InputError
from turnloom.models import actors, hosting, pixels
from turnloom.models.batching import Batcher
from turnloom.models.devices import Hardware
from turnloom.models.hosting import LocalHost, ModelName
from turnloom.models.pixels import Pictures, edges, square, unchanged
from turnloom.models.readings import WHOLE, YES_NO, Prepared, Probe, Reading, View
from turnloom.models.roles import Answerer, Matcher, Runtime
from turnloom.models.serving import RemoteHost, serving
from turnloom.models.specs import load_backend
from turnloom.records.base import digest
from turnloom.records.filtering import FilterSettings
from turnloom.records.scene import Premise
from turnloom.stages.filter import filter_items
from turnloom.stages.filter.scorer import PicturePremise, PremiseScorer
from turnloom.workspace.executor import IN_PROCESS, Engine
from turnloom.workspace.tables import ITEMS

CPU = Hardware(torch.device("cpu"), "float32")
NAME = ModelName("answerer", BLIP, "float32")


class Echo:
    """Says yes as far as the picture is bright, and runs out of memory past `room` probes."""

    sizing = staticmethod(unchanged)

    def __init__(self):
        self.room, self.batches, self.before = 1000, [], lambda: None

    def read(self, views):
        if sum(len(view.queries) for view in views) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        self.batches.append(len(views))
        self.before()
        return [[echoed(view, probe) for probe in view.queries] for view in views]


def echoed(view, probe):
    yes = float(view.pixels.mean()) / 255
    return Reading((yes, 1 - yes), YES_NO, reply=probe.question)


def grey(level, probes=1, side=4):
    return Prepared(np.full((side, 4, 3), level, np.uint8), [Probe(f"q{n}") for n in range(probes)])


def expected(views):
    return [[echoed(view, probe) for probe in view.queries] for view in views]


@pytest.fixture
def echo(monkeypatch, loads):
    backend = Echo()
    monkeypatch.setattr(hosting, "load_backend", lambda *_: backend)
    return backend


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 3)), min_size=1, max_size=12), st.integers(1, 12))
def test_each_probe_gets_its_own_reading_however_little_memory_there_is(forms, room):
    batcher, views = Batcher(lambda _: Echo(), CPU), [grey(at, *form) for at, form in enumerate(forms)]
    batcher.backend.room = room
    assert [results for _, results in sorted(batcher.read(views))] == expected(views)


def test_a_batch_that_ran_out_of_memory_stays_smaller_and_no_room_at_all_is_explained():
    batcher = Batcher(lambda _: Echo(), CPU)
    batcher.backend.room = 2
    list(batcher.read([grey(0)] * 8))
    assert batcher.batch == 2
    batcher.backend.room = 0
    with pytest.raises(InputError, match="ran out of memory"):
        list(batcher.read([grey(0)]))


def ask(address, views):
    host = RemoteHost(address)
    host.load(NAME)
    return host.read(NAME, views[:1]), host.read(NAME, views)


def test_two_devices_work_at_the_same_time_and_a_worker_s_memory_grows_with_its_views(echo, monkeypatch):
    host, echo.before = LocalHost("cpu,cpu"), partial(threading.Barrier(2).wait, 20)
    monkeypatch.setattr(hosting.HostedModel, "takes_turns", False)
    asked = [[grey(10 * worker + n, side=99) for n in range(8)] for worker in range(2)]
    with serving(host) as address, ThreadPoolExecutor(2) as workers:
        assert list(workers.map(partial(ask, address), asked)) == [
            (expected(one[:1]), expected(one)) for one in asked
        ]


def test_views_that_wait_are_joined_and_each_worker_gets_its_own(echo, monkeypatch):
    arrived, submit = threading.Semaphore(0), ThreadPoolExecutor.submit

    def counted(threads, function, *arguments):
        if function.__name__ == "_run_waiting":
            arrived.release()
        return submit(threads, function, *arguments)

    def read(level):
        host = RemoteHost(address)
        host.load(NAME)
        return host.read(NAME, [grey(level)])

    monkeypatch.setattr(ThreadPoolExecutor, "submit", counted)
    echo.before = lambda: len(echo.batches) > 1 or [arrived.acquire(timeout=20) for _ in range(4)]
    with serving(LocalHost("cpu")) as address, ThreadPoolExecutor(4) as workers:
        assert list(workers.map(read, range(4))) == [expected([grey(level)]) for level in range(4)]
    assert len(echo.batches) <= 2


@pytest.fixture
def greys(workspace):
    """Four shards of pictures from dark to bright."""
    use_settings(workspace, FilterSettings(detector="", matcher=""))
    names = [stored(workspace, Image.new("RGB", (40, 30), (level,) * 3)) for level in range(0, 256, 16)]
    shards = ([item(name, name, Premise("visible", "cat")) for name in names[at::4]] for at in range(4))
    commit(workspace, ITEMS, "all", *shards)
    return workspace


def test_workers_give_the_same_outcomes_after_one_is_killed_and_memory_runs_out(greys, echo):
    alone, first = filter_items(greys, device="cpu", engine=IN_PROCESS), outcomes(greys)
    assert alone.kept and alone.rejected
    shutil.rmtree(greys.root / "readings")

    def after_the_first_shard():
        if len(echo.batches) == 2:
            next(
                one for one in psutil.Process().children() if "LokyProcess" in " ".join(one.cmdline())
            ).kill()
        if len(echo.batches) == 5:
            echo.room = 0

    echo.batches, echo.before, echo.room = [], after_the_first_shard, 3
    with pytest.raises(InputError, match="ran out of memory"):
        filter_items(greys, device="cpu", engine=Engine(workers=2))
    echo.room = 1
    assert filter_items(greys, device="cpu", engine=Engine(workers=2)).kept == alone.kept
    assert outcomes(greys) == first


def test_an_actor_with_a_gpu_feeds_it_from_workers_of_its_own(workspace, monkeypatch):
    monkeypatch.setattr(actors.ActorPlan, "workers", 2)
    done = actors.run_with_models(
        lambda runtime, job: (job, type(runtime.host)),
        range(10),
        Runtime(workspace, "cpu"),
        Engine("ray", 1),
        "",
    )
    assert done == [(job, RemoteHost) for job in range(10)]


def test_a_picture_is_decoded_once_for_all_models_and_views(workspace, monkeypatch, loads):
    decoded, box = [], (5.0, 5.0, 20.0, 20.0)
    runtime = Runtime(workspace, "cpu", load=lambda name: decoded.append(name) or Image.new("RGB", (40, 30)))
    premises = [Premise("visible", "cat", box), Premise("count", "person", value="2")]
    monkeypatch.setattr(hosting, "load_backend", load_backend)
    with stand_ins():
        scorer = PremiseScorer(FilterSettings(), runtime)
        scorer.score(PicturePremise(str(n), one) for one in premises for n in range(40))
    assert decoded == [str(n) for n in range(40)]
    assert (len(scorer.revisions), scorer.probes_run) == (3, 40 * 5)


def test_views_are_what_pillow_would_give():
    picture, box = photo("astronaut"), (100.0, 50.0, 200.0, 100.0)
    pictures = Pictures(lambda _: picture)
    for view, part in (
        (WHOLE, picture),
        (View(box), picture.crop((80, 40, 320, 160))),
        (View(mirrored=True), picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
    ):
        theirs = np.asarray(part.resize((224, 224), Image.Resampling.BICUBIC), int)
        assert np.abs(pictures.pixels("", view, partial(square, 224)) - theirs).mean() < 0.2
        assert pictures.frame("", view) == part.size


def test_a_large_picture_is_held_smaller_and_keeps_its_frame(monkeypatch):
    monkeypatch.setattr(pixels, "MOST_PIXELS", 100 * 50)
    picture = Image.new("RGB", (400, 200))
    picture.paste("white", (200, 100, 400, 200))
    pictures = Pictures(lambda _: picture)
    assert (pictures.pixels("", WHOLE, unchanged).shape, pictures.frame("", WHOLE)) == (
        (50, 100, 3),
        (400, 200),
    )
    assert pictures.pixels("", View((250, 130, 100, 50)), unchanged).min() == 255


@given(st.tuples(*[st.floats(-500, 500)] * 2, *[st.floats(0, 500)] * 2))
def test_a_crop_is_never_empty_nor_larger_than_the_picture(box):
    left, top, right, bottom = edges(box, (100, 50))
    assert 0 <= left < right <= 100 and 0 <= top < bottom <= 50


def test_readings_are_written_in_packs_and_a_damaged_one_is_made_again(workspace, echo):
    def run():
        answerer = Answerer(BLIP, Runtime(workspace, load=lambda name: Image.new("RGB", (2, 2), int(name))))
        return answerer.answer((str(n), Probe("q")) for n in range(40)), answerer.queries_run

    readings, _ = run()
    small, _ = sorted(workspace.root.rglob("*.pack"), key=lambda file: file.stat().st_size)
    for length in (-3, 5, 0):
        small.write_bytes(small.read_bytes()[:length])
        assert [run(), run()] == [(readings, 8), (readings, 0)]


def test_readings_that_were_stored_a_picture_to_a_file_are_found(workspace, loads):
    spec = FilterSettings().matcher
    matcher = Matcher(spec, Runtime(workspace, "cpu"), "float32")
    key, name = digest("matcher", matcher.checkpoint.revision, "cpu float32 torch.float32", 4), digest("p")
    file = workspace.root / "readings" / key / name[:2] / f"{name}.msgpack"
    file.parent.mkdir(parents=True)
    file.write_bytes(msgspec.msgpack.encode([[[[None, False], ["a", "b"]], [0.25, 0.75]]]))
    matcher = Matcher(spec, Runtime(workspace, "cpu"), "float32")
    assert (matcher.match([("p", WHOLE, ("a", "b"))]), loads) == ([(0.25, 0.75)], [])
