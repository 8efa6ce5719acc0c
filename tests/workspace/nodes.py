"""A real Ray cluster on loopback, and a recipe whose worker can be made to die."""

from contextlib import contextmanager

from turnloom.workspace.cluster import on_loopback

_PLUGIN = '''
import os
import signal
from pathlib import Path

import turnloom

HERE = Path(__file__).parent


@turnloom.task("static_spatial")
def sabotage(chain):
    """Builds nothing. It notes where it ran, and the first worker to find the trap dies."""
    (HERE / f"ran on {os.environ.get('RAY_RAYLET_PID', 'no node')}").touch()
    try:
        (HERE / "trap").unlink()
    except FileNotFoundError:
        chain.add(())
    os.kill(os.getpid(), signal.SIGKILL)
'''


def write_sabotaged_recipe(folder, candidates=24):
    """Once `folder / "trap"` exists, one worker that builds this recipe is killed in mid-shard."""
    folder.mkdir(exist_ok=True)
    (folder / "sabotage.py").write_text(_PLUGIN)
    recipe = folder / "chains.toml"
    recipe.write_text(f'plugins = ["sabotage.py"]\n[chains]\ncandidates_per_image = {candidates}\n')
    return recipe


@contextmanager
def two_nodes():
    """Yield the cluster. Each node has one core."""
    from ray.cluster_utils import Cluster

    with on_loopback():
        cluster = Cluster(shutdown_at_exit=False)
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, include_dashboard=False, object_store_memory=100 * 2**20)
            yield cluster
        finally:
            cluster.shutdown()
