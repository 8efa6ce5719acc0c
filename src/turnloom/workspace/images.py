"""Pictures by name: source photographs stored under their hash, and drawings made when first needed."""

import hashlib
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from PIL import Image

from turnloom.drawing import draw
from turnloom.errors import InputError
from turnloom.files.atomic import write_atomically
from turnloom.files.metadata import without_metadata
from turnloom.files.pictures import drawn_bytes, load_picture
from turnloom.records.item import Drawing

_NAME = re.compile(r"images/([0-9a-f]{16,64}\.[a-z]{3,4})")
# One photograph's edits are drawn one after another.
_decoded = lru_cache(maxsize=2)(load_picture)


class ImageStore:
    """Names look like `images/<hash>.jpg`, the same in workspaces, exports and releases."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        # A worker has another working directory.
        return ImageStore, (self._folder.absolute(),)

    def __contains__(self, name: str) -> bool:
        return self._place(name).is_file()

    def add(self, content: bytes, extension: str) -> str:
        """The name hashes the file as it came, metadata included."""
        name = f"images/{hashlib.sha256(content).hexdigest()[:32]}.{extension}"
        self.put(name, content)
        return name

    def put(self, name: str, content: bytes) -> None:
        if name not in self:
            write_atomically(self._place(name), without_metadata(content))

    def read(self, name: str, drawings: Sequence[Drawing] = ()) -> bytes:
        """The picture's file, fit to leave the workspace. Format 1 stored pictures with their metadata.

        A drawing that is not stored stays so, since storing a small one costs more than drawing it.
        """
        path = self._place(name)
        return without_metadata(path.read_bytes()) if path.is_file() else self._drawn(name, drawings)

    def path(self, name: str, drawings: Sequence[Drawing] = ()) -> Path:
        """The picture's file. Pass the item's `drawings`, so that it can be drawn if it is one of them."""
        path = self._place(name)
        if not path.is_file():
            write_atomically(path, self._drawn(name, drawings))
        return path

    def load(self, name: str, drawings: Sequence[Drawing] = ()) -> Image.Image:
        return load_picture(self.path(name, drawings))

    def _drawn(self, name: str, drawings: Sequence[Drawing]) -> bytes:
        spec = next((drawing.spec for drawing in drawings if drawing.name == name), None)
        if spec is None:
            raise InputError(f"{self._place(name)} is missing. Ingest its corpus again to restore it.")
        return drawn_bytes(draw(spec, lambda photo: _decoded(self.path(photo))), name)

    def _place(self, name: str) -> Path:
        match = _NAME.fullmatch(name)
        if match is None:
            raise InputError(f"{name!r} is not the name of a stored picture (images/<hash>.<extension>).")
        return self._folder / f"{match[1][:2]}/{match[1]}"
