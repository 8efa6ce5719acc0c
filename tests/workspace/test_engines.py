import json
import os
import signal
import subprocess
import sys
from random import Random

import psutil
import pytest
from PIL import Image

from tests.workspace.nodes import two_nodes, write_sabotaged_recipe
from turnloom.errors import InputError
from turnloom.workspace import Workspace, views
from turnloom.workspace.executor import Engine
from turnloom.workspace.tables import ITEMS

LABELS = ("dog", "cat", "horse", "sheep")
PICTURES = 600


def write_corpus(folder, shuffle_seed=None):
    """Animals in a row, on enough pictures for several shards."""
    folder.mkdir(exist_ok=True)
    random, images, boxes = Random(0), [], []
    for number in range(PICTURES):
        Image.frombytes("L", (6, 4), random.randbytes(24)).resize((300, 200)).save(folder / f"{number}.jpg")
        images.append({"id": number, "file_name": f"{number}.jpg", "width": 300, "height": 200})
        for place, category in enumerate(random.sample(range(len(LABELS)), 2)):
            box = [20 + 170 * place, random.randrange(10, 120), 70, 70]
            boxes.append({"id": len(boxes), "image_id": number, "category_id": category, "bbox": box})
    if shuffle_seed is not None:
        Random(shuffle_seed).shuffle(images)
        Random(shuffle_seed).shuffle(boxes)
    categories = [{"id": number, "name": label} for number, label in enumerate(LABELS)]
    document = {"images": images, "annotations": boxes, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(document))
    return folder / "instances.json"


@pytest.fixture
def make(cli, tmp_path):
    """Ingest and build, and return the items."""
    recipe = write_sabotaged_recipe(tmp_path / "recipe", candidates=2)

    def run(name, *flags, shuffle_seed=None, kill=False):
        corpus, root = write_corpus(tmp_path / "corpus", shuffle_seed), tmp_path / name
        assert cli("ingest", corpus, "-w", root, *flags).code == 0
        if kill:
            (recipe.parent / "trap").touch()
        result = cli("build", recipe, "-w", root, *flags, "--json")
        assert result.code == 0 and result.json["items"], result.err
        assert not (recipe.parent / "trap").exists()
        assert len(Workspace(root).parts(ITEMS)["chains"]) > 2
        return list(views.items(Workspace(root)))

    return run


def test_workers_order_ray_and_a_killed_worker_leave_the_items_as_they_are(make, tmp_path):
    alone = make("alone", "--workers", 1)
    assert len(alone) > PICTURES
    assert make("shuffled", "--workers", 2, shuffle_seed=1, kill=True) == alone
    with two_nodes() as cluster:
        assert make("ray", "--engine", "ray", "--address", cluster.address, kill=True) == alone
    assert len(list((tmp_path / "recipe").glob("ran on [0-9]*"))) == 2


def refuse(job):
    raise InputError(f"Job {job} is bad.")


def test_a_private_ray_listens_on_loopback_alone_and_passes_errors_on():
    engine = Engine("ray", workers=1)
    with engine.connected():
        assert engine.run(abs, [-3, 1, -2], "") == [3, 1, 2]
        with pytest.raises(InputError, match=r"^Job 7 is bad\.$"):
            engine.run(refuse, [7], "")
        family = psutil.Process().children(recursive=True)
        ray = [each for each in family if each.status() != "zombie" and "ray" in " ".join(each.cmdline())]
        heard = {c.laddr.ip for each in ray for c in each.net_connections() if c.status == "LISTEN"}
        assert {address.removeprefix("::ffff:") for address in heard} == {"127.0.0.1"}
        assert not any("dashboard.py" in " ".join(each.cmdline()) for each in ray)


def die(job):
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_job_that_kills_every_worker_ends_in_a_message():
    with pytest.raises(InputError, match="fewer --workers"):
        Engine(workers=2).run(die, [1, 2], "")


def test_the_workers_of_a_killed_command_end_too():
    program = (
        "import os, time; from turnloom.workspace.executor import Engine\n"
        "Engine(workers=2).run(lambda _: (print(os.getpid(), flush=True), time.sleep(600)), [1, 2], '')"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as command:
        workers = [psutil.Process(int(command.stdout.readline())) for _ in range(2)]
        command.kill()
        # The pipe closes only once every process that holds it has ended.
        command.communicate(timeout=60)
    assert all(not worker.is_running() or worker.status() == "zombie" for worker in workers)


def test_an_address_without_ray_and_ray_without_the_extra_are_explained(cli, tmp_path, monkeypatch):
    result = cli("build", "worlds", "--address", "127.0.0.1:1", "-w", tmp_path / "ws")
    assert result.code == 2 and "--engine ray" in result.err
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.delitem(sys.modules, "turnloom.workspace.cluster")
    result = cli("build", "worlds", "--engine", "ray", "-w", tmp_path / "ws")
    assert result.code == 2 and "`ray` extra" in result.err
