"""Finds a corpus's pictures. Only files listed under the named folder can ever be returned."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path, PurePosixPath

from turnloom.errors import InputError
from turnloom.records.base import digest
from turnloom.workspace import Workspace

_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"}
# COCO's 2014 and 2017 releases name the same photograph differently.
_COCO_STEM = re.compile(r"(?:coco_[a-z]+\d{4}_)?(\d{12})")


class PictureFinder:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"The picture folder {folder} does not exist. Check --images.")
        self.folder = folder
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        self._by_coco_id: dict[str, list[str]] = defaultdict(list)
        listing = []
        for name in _picture_names(folder):
            stem = _folded(PurePosixPath(name).stem)
            self._by_stem[stem].append(name)
            if match := _COCO_STEM.fullmatch(stem):
                self._by_coco_id[str(int(match[1]))].append(name)
            status = (folder / name).stat()
            listing.append((name, status.st_size, status.st_mtime_ns))
        self.state = digest(listing)
        """Changes whenever a picture in the folder does."""

    def find(self, file_name: str | None, image_id: str) -> list[str]:
        """The files that best fit a name, or else an id. More than one means that it is ambiguous."""
        wanted = PurePosixPath(_folded(file_name or image_id).replace("\\", "/"))
        stem = wanted.stem if wanted.suffix in _SUFFIXES else wanted.name
        found = self._by_stem.get(stem)
        if not found:
            match = _COCO_STEM.fullmatch(stem)
            return self._by_coco_id.get(str(int(match[1])) if match else "" if file_name else stem, [])
        if file_name in found:
            return [file_name]
        fit = {name: _shared_tail(PurePosixPath(_folded(name)), wanted) for name in found}
        best = max(fit.values())
        return [name for name in found if fit[name] == best]


def default_folder(annotations: Path) -> Path:
    """Where pictures usually are: beside the file, or beside the folder that holds annotations."""
    folder = annotations.absolute().parent
    return folder.parent if folder.name in ("annotations", "scenes", "questions") else folder


def _picture_names(folder: Path) -> list[str]:
    names, visited = [], set()
    for directory, subfolders, files in os.walk(folder, followlinks=True):
        here = Path(directory)
        if here.resolve() in visited or Workspace.exists(here):
            subfolders.clear()
            continue
        visited.add(here.resolve())
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        names += [
            (here / name).relative_to(folder).as_posix()
            for name in sorted(files)
            if Path(name).suffix.lower() in _SUFFIXES and not name.startswith(".") and (here / name).is_file()
        ]
    return names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip()).lower()


def _shared_tail(path: PurePosixPath, other: PurePosixPath) -> int:
    pairs = list(zip(reversed(path.parts), reversed(other.parts), strict=False))
    return next((index for index, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))
