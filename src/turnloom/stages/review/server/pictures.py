"""Gets pictures to reviewers by uploading them, which needs no access to the server's disk."""

import io
import json
import os
import re
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from turnloom import progress
from turnloom.drawing import draw
from turnloom.errors import InputError
from turnloom.files.pictures import decode_picture
from turnloom.stages.review.rounds import Assignment
from turnloom.stages.review.server.studio import Studio
from turnloom.workspace import Workspace

STORE_CONFIG = '<View><Image name="picture" value="$picture"/></View>'
"""Label Studio takes uploads only in a project that has a single data key."""

_FILES_A_REQUEST = 100
_LONGEST_SIDE = 1600
_FETCHED = 12
_SCREEN_KEYS = ("task", "summary", "panel", "turns", "facts")
# The quote before each keeps users' text, whose quotes are escaped, from matching.
_NAMED = re.compile(r'(?:(?<==\\")|(?<="url": "))picture:images/([0-9a-f]+\.[a-z]+)')
_RETURNED = re.compile(r'<p class=\\"tl-returned\\">.*?</p>')
_UPLOADED = re.compile(r'(?<==\\")[^"\s]*/data/upload/\d+/[0-9a-f]+-([0-9a-f]+)_([a-z]+)\.jpg')


def addressed(screen: str, addresses: Mapping[str, str], server: str) -> Any:
    """A screen as task data, with each picture's address in place of its name."""
    root = urlsplit(server).path
    return json.loads(_NAMED.sub(lambda match: f"{root}/{addresses[match[1]]}", screen))


def unaddressed(data: Any) -> str:
    """The screen that task data shows: equal to the stored one unless someone altered the task."""
    shown = {key: data[key] for key in _SCREEN_KEYS if key in data}  # People may add columns of their own.
    return _UPLOADED.sub(r"picture:images/\1.\2", _RETURNED.sub("", json.dumps(shown, sort_keys=True)))


def upload_pictures(
    workspace: Workspace, studio: Studio, store: int, assignments: Iterable[Assignment]
) -> dict[str, str]:
    """Upload what the project `store` lacks, check that it is served, and return addresses by name."""
    needed: dict[str, str | None] = {}
    for task in assignments:
        specs = {drawing.name: drawing.spec for drawing in task.item.drawings}
        needed |= {name: specs.get(f"images/{name}") for name in _NAMED.findall(task.screen)}
    addresses = _addresses(studio, store)
    if missing := sorted(needed.keys() - addresses.keys()):
        _upload(workspace, studio, store, {name: needed[name] for name in missing})
        addresses = _addresses(studio, store)
    if absent := needed.keys() - addresses.keys():
        raise InputError(f"{studio.url} did not keep {len(absent)} uploaded pictures. Check its disk space.")
    for name in sorted(needed)[:: len(needed) // _FETCHED + 1]:
        decode_picture(studio.fetch(addresses[name]), f"{studio.url}/{addresses[name]}")
    return addresses


def _addresses(studio: Studio, store: int) -> dict[str, str]:
    found = {}
    for address in sorted(studio.uploads(store)):
        if match := re.search(r"-([0-9a-f]+)_([a-z]+)\.jpg$", address):
            found[f"{match[1]}.{match[2]}"] = address
    return found


def _upload(workspace: Workspace, studio: Studio, store: int, specs: Mapping[str, str | None]) -> None:
    """Each batch is prepared while the server stores the one before."""
    load = lru_cache(maxsize=8)(workspace.images.load)

    def for_browsers(name: str) -> tuple[str, bytes]:
        # A drawing is made in memory: storing it as a PNG first would take several times as long.
        spec = specs[name]
        picture = draw(spec, load) if spec else load(f"images/{name}").copy()
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        buffer = io.BytesIO()
        picture.convert("RGB").save(buffer, "JPEG", quality=90, subsampling=0)
        return f"{name.replace('.', '_')}.jpg", buffer.getvalue()

    names = sorted(specs, key=lambda name: specs[name] or "")  # Edits of one photograph come together.
    with ThreadPoolExecutor(1) as sender, ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as painters:
        sending: Future[None] = sender.submit(lambda: None)
        for start in progress.track(
            range(0, len(names), _FILES_A_REQUEST), "Uploading pictures, 100 at a time"
        ):
            batch = dict(painters.map(for_browsers, names[start : start + _FILES_A_REQUEST]))
            sending.result()
            sending = sender.submit(studio.upload, store, batch)
        sending.result()
