"""Which pictures of a workspace or a release show the same photograph."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain, compress
from pathlib import Path
from tempfile import TemporaryDirectory

from turnloom.files.atomic import scratch_beside
from turnloom.files.copies import Signature, are_copies, likely_pairs, signature
from turnloom.files.spool import Portion, Spool
from turnloom.records.base import Record, digest
from turnloom.records.scene import Photo, Scene
from turnloom.resources import code_hash
from turnloom.workspace.executor import LOCAL, Engine
from turnloom.workspace.packaged import Release
from turnloom.workspace.store import Workspace
from turnloom.workspace.tables import SCENES, Table


class _Copy(Record, frozen=True):
    picture: str
    original: str


_PAIRS_PER_JOB = 2_000
_COPIES = Table("copies", _Copy)
"""A cache that is never live."""
_SIGNATURES = Table("signatures", Signature)
"""A cache that is never live. Each shard has the key of the scenes that it describes."""

Originals = dict[str, str]
"""For each picture that has copies, the one name that stands for them all."""


def photos_of(scenes: Iterable[Scene]) -> dict[str, Photo]:
    photos = (photo for scene in scenes for photo in (*scene.photos, *(step.photo for step in scene.steps)))
    return {photo.name: photo for photo in photos if photo}


def workspace_originals(
    workspace: Workspace, others: Collection[str] = (), engine: Engine = LOCAL
) -> Originals:
    """Among the scenes' pictures and `others`, which are stored but belong to no scene any more."""
    shards = workspace.parts(SCENES).get("all", [])
    key = digest(code_hash(are_copies.__module__), shards, sorted(others))
    if not workspace.has_shard(_COPIES, key):
        unsigned = [shard for shard in shards if not workspace.has_shard(_SIGNATURES, shard)]
        engine.run(partial(_sign_shard, workspace), unsigned, "Looking for copies")
        signed = (row for shard in shards for row in workspace.read_shard(_SIGNATURES, shard))
        with scratch_beside(workspace.root / "copies") as scratch:
            found = _originals(chain(signed, _signatures(workspace, others)), scratch, engine)
        workspace.write_shard(_COPIES, (_Copy(*pair) for pair in sorted(found.items())), key)
    return {copy.picture: copy.original for copy in workspace.read_shard(_COPIES, key)}


def release_originals(release: Release) -> Originals:
    held = [entry for entry in release.pictures.values() if entry.origin == "source" and entry.shard]
    held.sort(key=lambda entry: (entry.shard, entry.row_group))
    with TemporaryDirectory() as scratch:
        signed = (signature(entry.name, release.picture_bytes(entry.name)) for entry in held)
        return _originals(signed, Path(scratch), LOCAL)


def _sign_shard(workspace: Workspace, shard: str) -> None:
    photos = photos_of(workspace.read_shard(SCENES, shard))
    workspace.write_shard(_SIGNATURES, _signatures(workspace, photos), shard)


def _signatures(workspace: Workspace, names: Collection[str]) -> Iterator[Signature]:
    return (signature(name, workspace.images.path(name).read_bytes()) for name in sorted(names))


def _originals(signatures: Iterable[Signature], scratch: Path, engine: Engine) -> Originals:
    spooled: Spool[Signature] = Spool(Signature, signatures, scratch / "signatures")
    pairs = likely_pairs(spooled)
    firsts, seconds = (spooled.portion(side).cut(_PAIRS_PER_JOB) for side in pairs.T)
    copies = engine.run(_copies_among, list(zip(firsts, seconds, strict=True)), "Comparing pictures")
    return {name: original for names in joined(chain(*copies)) for original in [min(names)] for name in names}


def _copies_among(sides: tuple[Portion[Signature], Portion[Signature]]) -> list[tuple[str, str]]:
    pairs = list(zip(*sides, strict=True))
    return [(one.picture, other.picture) for one, other in compress(pairs, are_copies(pairs))]


def joined(links: Iterable[Collection[str]]) -> list[set[str]]:
    """The unions of the links that touch. A link of one name joins nothing."""
    # Workers need this module, and not this slow import.
    from networkx.utils import UnionFind

    sets = UnionFind()
    for names in links:
        if len(names) > 1:
            sets.union(*names)
    return list(sets.to_sets())
