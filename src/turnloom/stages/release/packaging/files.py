"""Writes a release's files into an empty folder."""

import hashlib
import heapq
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from msgspec.structs import asdict, replace
from PIL import Image

from turnloom.errors import InputError
from turnloom.files.pictures import decode_picture, upright_rgb
from turnloom.files.schemas import validate
from turnloom.files.spool import Portion
from turnloom.files.text import file_sha256
from turnloom.records.auditing import Audit
from turnloom.records.manifest import Manifest, PictureEntry, ReleaseFile
from turnloom.stages.release.packaging import shards
from turnloom.stages.release.packaging.card import card_text, croissant_of, example_of
from turnloom.stages.release.packaging.material import Material, Pictures, Row
from turnloom.workspace.packaged import MANIFEST, PICTURES, REVIEW, SCENES, seal_of

CARD = "README.md"
CROISSANT = "croissant.json"
AUDIT = "audit.json"
AUDIT_PAGE = "audit.html"
UNSEALED = "0" * 64

# A shard is one worker's job. The Hub advises up to about 100 files in a commit.
_SHARDS = 64
_FEWEST_ROWS, _MOST_ROWS = 500, 4_000


def packing_jobs(folder: Path, manifest: Manifest, material: Material) -> list[Callable[[], ReleaseFile]]:
    """Each draws and writes one shard. The items alone decide where they are cut, never the workers."""
    size = min(max(sum(map(len, material.parts.values())) // _SHARDS, _FEWEST_ROWS), _MOST_ROWS)
    pack = partial(_pack, folder, material.picture, manifest.canary, manifest.by_reference)
    return [
        partial(pack, config, split, number, rows)
        for (config, split), part in material.parts.items()
        for number, rows in enumerate(part.cut(size))
    ]


def write_release(
    folder: Path,
    manifest: Manifest,
    material: Material,
    packed: Sequence[ReleaseFile],
    audit: Audit,
    page: str,
) -> Manifest:
    """Write the files beside the `packed` shards, and return `manifest` with their hashes and its seal."""
    # The recipes' names become file names, and may come from another person's manifest.
    for recipe in manifest.provenance.recipes:
        if not re.fullmatch(r"\w[\w.-]*", str(recipe.get("name", ""))):
            raise InputError(f"Version {manifest.version} has a recipe with no valid name. Fetch it again.")
    licences: Counter[str] = Counter()
    files = [
        *packed,
        _write_lines(folder, PICTURES, _merged_entries([folder / shard.path for shard in packed], licences)),
        _write_lines(folder, SCENES, (material.scenes[key] for key in sorted(material.scenes))),
        _write(folder, AUDIT, _json(audit)),
        _write(folder, AUDIT_PAGE, page.encode()),
        *(
            _write(folder, f"recipes/{recipe['name']}.toml", tomli_w.dumps(_without_nulls(recipe)).encode())
            for recipe in manifest.provenance.recipes
        ),
        *(
            _write_lines(folder, f"{REVIEW}/{name}.jsonl", lines)
            for name, lines in asdict(material.review).items()
            if lines
        ),
        *(_listed(folder, path) for path in material.rules.copy(material.rule_names, folder)),
    ]
    manifest = replace(
        manifest, seal=UNSEALED, files=tuple(files), picture_licences=dict(sorted(licences.items()))
    )
    files.append(_write(folder, CROISSANT, _json(croissant_of(manifest))))
    files.append(
        _write(folder, CARD, card_text(manifest, audit, example_of(material.parts, manifest)).encode())
    )
    manifest = replace(manifest, files=tuple(sorted(files, key=lambda file: file.path)))
    manifest = replace(manifest, seal=seal_of(_json(manifest), UNSEALED))
    validate("manifest", manifest, str(folder / MANIFEST))
    _write(folder, MANIFEST, _json(manifest))
    return manifest


def pixel_hash(picture: Image.Image) -> str:
    """Names a picture whatever library compressed it."""
    return hashlib.sha256(f"{picture.width}x{picture.height}".encode() + picture.tobytes()).hexdigest()


def _pack(
    folder: Path,
    picture: Pictures,
    canary: str,
    by_reference: bool,
    config: str,
    split: str,
    number: int,
    rows: Portion[Row],
) -> ReleaseFile:
    """Beside the shard it leaves its pictures' entries, complete with their hashes and places."""
    if not folder.is_dir():
        raise InputError(f"A worker cannot see {folder.parent}. Put the release on shared storage.")
    path = folder / config / f"{split}-{number:05}.parquet"
    path.parent.mkdir(exist_ok=True)
    entries: dict[str, PictureEntry] = {}

    def filled() -> Iterator[shards.Row]:
        held: dict[str, bytes | None] = {}
        for row in rows:
            before, held = held, {}
            for entry in row.pictures:
                held[entry.name] = before[entry.name] if entry.name in before else content_of(row, entry)
            yield shards.row_of(row.item, held.__getitem__, canary=canary)

    def content_of(row: Row, entry: PictureEntry) -> bytes | None:
        content = picture(row.originals.get(entry.name, entry.name), row.item.drawings)
        omitted = by_reference and entry.origin != "drawn"
        pixels = pixel_hash(upright_rgb(decode_picture(content, entry.name))) if omitted else ""
        entries[entry.name] = replace(
            entry, sha256=hashlib.sha256(content).hexdigest(), pixels=pixels, shard=None
        )
        return None if omitted else content

    groups = shards.write_shard(filled(), shards.item_schema("canary", decode=not by_reference), path)
    file = _listed(folder, path)
    for name, group in groups.items():
        entries[name] = replace(entries[name], shard=file.path, row_group=group)
    lines = msgspec.json.Encoder().encode_lines(entries[name] for name in sorted(entries))
    path.with_suffix(".jsonl").write_bytes(lines)
    return replace(file, config=config, split=split, rows=len(rows))


def _merged_entries(packed: Sequence[Path], licences: Counter[str]) -> Iterator[PictureEntry]:
    """Each picture once, in the first shard that holds it. Counts the source pictures' `licences`."""
    decode = msgspec.json.Decoder(PictureEntry).decode
    with ExitStack() as stack:
        streams = []
        for path in (shard.with_suffix(".jsonl") for shard in packed):
            stack.callback(path.unlink)
            streams.append(map(decode, stack.enter_context(path.open("rb"))))
        for _, alike in groupby(
            heapq.merge(*streams, key=lambda entry: entry.name), lambda entry: entry.name
        ):
            entry = min(alike, key=lambda entry: entry.shard is None)
            if entry.origin == "source":
                licences[entry.licence or "unknown"] += 1
            yield entry


def _write(folder: Path, name: str, content: bytes) -> ReleaseFile:
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(content)
    return _listed(folder, folder / name)


def _write_lines(folder: Path, name: str, records: Iterable[object]) -> ReleaseFile:
    (folder / name).parent.mkdir(exist_ok=True)
    with (folder / name).open("wb") as file:
        file.writelines(msgspec.json.encode(record) + b"\n" for record in records)
    return _listed(folder, folder / name)


def _listed(folder: Path, path: Path) -> ReleaseFile:
    return ReleaseFile(path.relative_to(folder).as_posix(), path.stat().st_size, file_sha256(path))


def _without_nulls(node: Any) -> Any:
    """TOML says null by leaving a key out."""
    if isinstance(node, dict):
        return {key: _without_nulls(value) for key, value in node.items() if value is not None}
    return [_without_nulls(value) for value in node] if isinstance(node, list) else node


def _json(document: object) -> bytes:
    return json.dumps(msgspec.to_builtins(document), indent=1, ensure_ascii=False).encode() + b"\n"
