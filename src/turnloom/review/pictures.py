"""Gets pictures to reviewers by uploading them, which needs no access to the server's disk."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from turnloom import progress
from turnloom.errors import InputError
from turnloom.files.pictures import decode_picture
from turnloom.records.item import Drawing
from turnloom.review.rounds import Assignment
from turnloom.review.studio import Studio
from turnloom.workspace import Workspace

STORE_CONFIG = '<View><Image name="picture" value="$picture"/></View>'
"""Label Studio takes uploads only in a project that has a single data key."""

_FILES_A_REQUEST = 100
_LONGEST_SIDE = 1600
_SMALL_PNG_BYTES = 150_000
_FETCHED = 12
# The quote before each keeps users' text, whose quotes are escaped, from matching.
_NAMED = re.compile(r'(?<==\\")picture:images/([0-9a-f]+\.[a-z]+)')
_UPLOADED = re.compile(r'(?<==\\")[^"\s]*/data/upload/\d+/[0-9a-f]+-([0-9a-f]+)_([a-z]+)\.(?:jpg|png)')


def addressed(screen: str, addresses: Mapping[str, str], server: str) -> Any:
    """A screen as task data, with each picture's address in place of its name."""
    root = urlsplit(server).path
    return json.loads(_NAMED.sub(lambda match: f"{root}/{addresses[match[1]]}", screen))


def unaddressed(data: Any) -> str:
    """The screen that task data shows: equal to the stored one unless someone altered the task."""
    return _UPLOADED.sub(r"picture:images/\1.\2", json.dumps(data, sort_keys=True))


def upload_pictures(
    workspace: Workspace, studio: Studio, store: int, assignments: Iterable[Assignment]
) -> dict[str, str]:
    """Upload what the project `store` lacks, check that it is served, and return addresses by name."""
    needed = {name: task.item.drawings for task in assignments for name in _NAMED.findall(task.screen)}
    addresses = _addresses(studio, store)
    if missing := sorted(needed.keys() - addresses.keys()):
        _upload(workspace, studio, store, [(name, needed[name]) for name in missing])
        addresses = _addresses(studio, store)
    if absent := needed.keys() - addresses.keys():
        raise InputError(f"{studio.url} did not keep {len(absent)} uploaded pictures. Check its disk space.")
    for name in sorted(needed)[:: len(needed) // _FETCHED + 1]:
        decode_picture(studio.fetch(addresses[name]), f"{studio.url}/{addresses[name]}")
    return addresses


def _addresses(studio: Studio, store: int) -> dict[str, str]:
    found = {}
    for address in sorted(studio.uploads(store)):
        if match := re.search(r"-([0-9a-f]+)_([a-z]+)\.(?:jpg|png)$", address):
            found[f"{match[1]}.{match[2]}"] = address
    return found


def _upload(
    workspace: Workspace, studio: Studio, store: int, pictures: Sequence[tuple[str, Sequence[Drawing]]]
) -> None:
    """Each batch is prepared while the server stores the one before."""
    with ThreadPoolExecutor(1) as sender:
        sending: Future[None] | None = None
        batch: dict[str, bytes] = {}
        for count, (name, drawings) in enumerate(progress.track(pictures, "Uploading pictures"), start=1):
            content, extension = _for_browsers(workspace, f"images/{name}", drawings)
            batch[f"{name.replace('.', '_')}.{extension}"] = content
            if len(batch) == _FILES_A_REQUEST or count == len(pictures):
                if sending:
                    sending.result()
                sending, batch = sender.submit(studio.upload, store, batch), {}
        if sending:
            sending.result()


def _for_browsers(workspace: Workspace, name: str, drawings: Sequence[Drawing]) -> tuple[bytes, str]:
    """Upright and without metadata, as the outlines assume. Flat drawings keep their exact colours."""
    path = workspace.images.path(name, drawings)
    drawn = any(drawing.name == name for drawing in drawings)
    if drawn and PurePosixPath(name).suffix == ".png" and path.stat().st_size <= _SMALL_PNG_BYTES:
        return path.read_bytes(), "png"
    picture = workspace.images.load(name)
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=90, subsampling=0)
    return buffer.getvalue(), "jpg"
