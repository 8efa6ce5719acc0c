"""Puts the pictures back into a release by reference, from the user's own copy of the corpus."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec.structs import replace
from PIL import Image

from turnloom.drawing import draw
from turnloom.errors import GateError, InputError
from turnloom.files.atomic import scratch_beside
from turnloom.files.metadata import without_metadata
from turnloom.files.pictures import decode_picture, drawn_bytes, load_picture, png_bytes, upright_rgb
from turnloom.files.text import file_sha256
from turnloom.progress import track
from turnloom.records.auditing import Audit
from turnloom.records.item import Drawing, Item
from turnloom.records.manifest import Manifest, PictureEntry
from turnloom.stages.release.packaging import placing
from turnloom.stages.release.packaging.files import AUDIT, AUDIT_PAGE, packing_jobs, pixel_hash, write_release
from turnloom.stages.release.packaging.material import Material, Row, in_stored_order, scenes_by_key
from turnloom.stages.release.verification import refuse_damaged
from turnloom.workspace.packaged import Release

_NAMED_IN_ERRORS = 5


def restore(folder: Path, images: Sequence[Path], out: Path) -> Manifest:
    """Write a whole copy of the release to `out`. Nothing is written unless every picture matches."""
    refuse_damaged(folder)
    release = Release(folder)
    if not release.manifest.by_reference:
        raise InputError(f"{folder} already holds its pictures, so there is nothing to restore.")
    placing.refuse_occupied(out)
    sources = _find([entry for entry in release.pictures.values() if entry.origin == "source"], images)

    @lru_cache(maxsize=4)
    def load(name: str) -> Image.Image:
        return upright_rgb(decode_picture(sources[name](), name))

    def picture(name: str, drawings: Sequence[Drawing]) -> bytes:
        entry = release.pictures[name]
        if entry.origin != "edited":
            return without_metadata(sources[name]() if name in sources else release.picture_bytes(name))
        spec = next(drawing.spec for drawing in drawings if drawing.name == name)
        edited = drawn_bytes(draw(spec, lambda source: load(source).copy()), name)
        if pixel_hash(upright_rgb(decode_picture(edited, name))) != entry.pixels:
            versions = ", ".join(f"{tool} {version}" for tool, version in release.manifest.made_with.items())
            raise GateError(f"Drawing {name} again gave other pixels. Restore it with {versions}.")
        return edited

    def row_of(item: Item, split: str) -> Row:
        entries = [release.pictures[name] for name in item.picture_names]
        return Row(
            item, split, [*entries, *(release.pictures[e.edited_from] for e in entries if e.edited_from)]
        )

    manifest = replace(release.manifest, by_reference=False, restored_from=release.manifest.seal)
    audit = msgspec.json.decode((folder / AUDIT).read_bytes(), type=Audit)
    with scratch_beside(out) as scratch, scratch_beside(out) as work:
        parts = in_stored_order((row_of(*pair).placed() for pair in release.public_items()), work / "items")
        scenes = scenes_by_key(release.scenes())
        material = Material(parts, scenes, picture, release.rules, release.rule_names, release.review)
        shards = [pack() for pack in track(packing_jobs(scratch, manifest, material), "Packing")]
        page = (folder / AUDIT_PAGE).read_bytes().decode()
        manifest = write_release(scratch, manifest, material, shards, audit, page)
        if not placing.is_in_place(out, manifest):
            placing.install(scratch, out)
    return manifest


def _find(entries: Sequence[PictureEntry], folders: Sequence[Path]) -> dict[str, Callable[[], bytes]]:
    """A reader for each source picture. Files of the right name are tried first, and then all others."""
    by_name = defaultdict(list)
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Name the one that holds the corpus's pictures.")
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            by_name[path.name].append(path)
    found: dict[str, Callable[[], bytes]] = {}
    for entry in track(entries, "Finding pictures"):
        readers = (_reader(entry, path) for path in by_name.get(Path(entry.file_name).name, ()))
        if reader := next(filter(None, readers), None):
            found[entry.name] = reader
    missing = {Path(entry.name).stem: entry for entry in entries if entry.name not in found}
    for path in track([path for paths in by_name.values() for path in paths], "Hashing") if missing else ():
        if renamed := missing.pop(file_sha256(path)[:32], None):
            found[renamed.name] = path.read_bytes
        if not missing:
            break
    if missing:
        examples = "".join(
            f"\n- {entry.file_name or entry.name}: "
            + ("differs" if Path(entry.file_name).name in by_name else "not found")
            + (f" ({entry.url})" if entry.url else "")
            for entry in list(missing.values())[:_NAMED_IN_ERRORS]
        )
        raise InputError(
            f"{len(missing):,} of {len(entries):,} pictures have no matching file. Add the folder of the "
            f"corpus's original files with --images. Nothing was written.{examples}"
        )
    return found


def _reader(entry: PictureEntry, path: Path) -> Callable[[], bytes] | None:
    """A picture that ingest converted, for a rotation tag or an odd format, matches by its pixels."""
    if file_sha256(path).startswith(Path(entry.name).stem):
        return path.read_bytes
    try:
        same = pixel_hash(load_picture(path)) == entry.pixels
    except InputError:
        return None
    if not same:
        return None
    return (lambda: png_bytes(load_picture(path))) if entry.name.endswith(".png") else path.read_bytes
