"""The roles that a model can be opened for. All but `Chat` run in batches, and keep what they read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from turnloom.errors import InputError
from turnloom.models.cache import ReadingCache
from turnloom.models.chat import Chat
from turnloom.models.hosting import Host, LocalHost, ModelName
from turnloom.models.pixels import PICTURES_AT_ONCE, Pictures
from turnloom.models.readings import (
    WHOLE,
    Captions,
    Chances,
    Detection,
    Found,
    Loader,
    Nouns,
    Outline,
    Prepared,
    Probe,
    Query,
    Reading,
    Result,
    Size,
    Sizing,
    View,
)
from turnloom.models.specs import Role, parse_spec
from turnloom.progress import track
from turnloom.records.base import digest
from turnloom.records.scene import Box
from turnloom.workspace import Workspace

T = TypeVar("T")

READING_VERSION = 4
"""Raise it when a back end's result for the same query would mean something else."""
_QUERIES_PER_VIEW = 256


@dataclass(frozen=True)
class Runtime:
    """Where models run, and the workspace that caches their readings."""

    workspace: Workspace
    device: str | None = None
    quiet: bool = False
    """Show no progress, since the caller shows its own."""
    load: Loader | None = None
    """For pictures that are not the workspace's."""
    shared_host: Host | None = None
    """Unset, this runtime loads models of its own."""

    @cached_property
    def host(self) -> Host:
        return self.shared_host or LocalHost(self.device)

    @cached_property
    def pictures(self) -> Pictures:
        return Pictures(self.load or self.workspace.images.load)

    def in_groups(self, things: Iterable[T], picture: Callable[[T], str], doing: str) -> Iterable[list[T]]:
        """Groups whose pictures stay decoded together. Take each through every model before the next."""
        groups = by_pictures(things, picture, PICTURES_AT_ONCE)
        return groups if self.quiet or len(groups) < 2 else track(groups, doing, len(groups))


def by_pictures(things: Iterable[T], picture: Callable[[T], str], most: int) -> list[list[T]]:
    """Groups of `most` pictures, with all the things of a picture in one.

    >>> by_pictures(["a1", "b1", "c1", "a2"], lambda thing: thing[0], 2)
    [['a1', 'b1', 'a2'], ['c1']]
    """
    numbers: dict[str, int] = {}
    groups = defaultdict(list)
    for thing in things:
        groups[numbers.setdefault(picture(thing), len(numbers)) // most].append(thing)
    return list(groups.values())


class Reader(Generic[Query, Result]):
    """One model with its cache. The model is loaded only when a result is missing, and then stays."""

    role: ClassVar[Role]
    _stored: ClassVar[Any]
    """The type of a picture's readings in the cache."""

    def __init__(self, spec: str, runtime: Runtime, precision: str = "auto") -> None:
        self._name, self._runtime = ModelName(self.role, spec, precision), runtime
        self.checkpoint, arithmetic = runtime.host.describe(self._name)
        self.queries_run = 0
        key = digest(self.role, self.checkpoint.revision, arithmetic, READING_VERSION)
        self.cache = ReadingCache[Query, Result](runtime.workspace.root / "readings" / key, self._stored)

    def read(self, asked: Sequence[tuple[str, View, Query]]) -> list[Result]:
        """The result of each query about a view of a picture. Each distinct one is run once at most."""
        known = self.cache.read({picture for picture, _, _ in asked})
        missing = (one for one in dict.fromkeys(asked) if one[1:] not in known[one[0]])
        for group in self._runtime.in_groups(missing, lambda one: one[0], f"Asking {self.checkpoint.name}"):
            fresh = self._run(group)
            self.cache.add(fresh)
            self.queries_run += len(group)
            for picture, results in fresh.items():
                known[picture] |= results
        return [known[picture][view, query] for picture, view, query in asked]

    def _run(self, asked: Iterable[tuple[str, View, Query]]) -> dict[str, dict[tuple[View, Query], Result]]:
        by_view: dict[tuple[str, View], list[Query]] = defaultdict(list)
        for picture, view, query in asked:
            by_view[picture, view].append(query)
        pictures = self._runtime.pictures
        parts = [
            (picture, view, Prepared(pictures.pixels(picture, view, self._sizing), some))
            for (picture, view), queries in by_view.items()
            for start in range(0, len(queries), _QUERIES_PER_VIEW)
            for some in [queries[start : start + _QUERIES_PER_VIEW]]
        ]
        outputs = self._runtime.host.read(self._name, [prepared for _, _, prepared in parts])
        fresh: dict[str, dict[tuple[View, Query], Result]] = defaultdict(dict)
        for (picture, view, prepared), own in zip(parts, outputs, strict=True):
            frame = pictures.frame(picture, view)
            for query, output in zip(prepared.queries, own, strict=True):
                fresh[picture][view, query] = self._result(output, frame)
        return fresh

    def _result(self, output: Any, frame: Size) -> Result:
        return output

    @cached_property
    def _sizing(self) -> Sizing:
        return self._runtime.host.load(self._name)


class Answerer(Reader[Probe, Reading | None]):
    """Weighs the answers to questions."""

    role = "answerer"
    _stored = list[tuple[tuple[View, Probe], Reading | None]]

    def answer(self, asked: Iterable[tuple[str, Probe]]) -> list[Reading | None]:
        """For each picture and probe, a reading, or None if the model gives no answer of the kind."""
        return self.read([(picture, WHOLE, probe) for picture, probe in asked])


class Detector(Reader[Nouns | None, list[Detection]]):
    """Finds things of the kinds in `checkpoint.labels`, or where it has none, those that it is asked for."""

    role = "detector"
    _stored = list[tuple[tuple[View, Nouns | None], list[Detection]]]

    def detect(
        self, pictures: Iterable[str], *, mirrored: bool = False, nouns: Mapping[str, Nouns] = {}
    ) -> list[list[Detection]]:
        """Likeliest first. With `mirrored` the model sees each flipped, and the boxes are flipped back."""
        prompts = {} if self.checkpoint.labels else nouns
        found = self.read([(picture, View(mirrored=mirrored), prompts.get(picture)) for picture in pictures])
        return [[one.mirrored() for one in detections] for detections in found] if mirrored else found

    def _result(self, output: Found, frame: Size) -> list[Detection]:
        return output.detections(frame)


class Matcher(Reader[Captions, Chances]):
    """Tells which of several captions fits best."""

    role = "matcher"
    _stored = list[tuple[tuple[View, Captions], Chances]]

    def match(self, asked: Iterable[tuple[str, View, Captions]]) -> list[Chances]:
        """For each view of a picture, the chances of its captions, which add up to 1."""
        return self.read(list(asked))


class Segmenter(Reader[Box, Outline]):
    """Outlines the things in boxes."""

    role = "segmenter"
    _stored = list[tuple[tuple[View, Box], Outline]]

    def outline(self, asked: Iterable[tuple[str, Box, Size]]) -> list[Outline]:
        """For each picture, box and picture's size."""
        return self.read(
            [(name, WHOLE, (x / w, y / h, wide / w, tall / h)) for name, (x, y, wide, tall), (w, h) in asked]
        )


def open_chat(
    spec: str,
    image_model: str | None = None,
    tile_images: bool = False,
    *,
    reasoning_effort: str | None = None,
    key_variable: str | None = None,
    retries: int = 4,
    device: str | None = None,
) -> Chat:
    """Weights are loaded, and servers called, only when a reply is first needed."""
    scheme, name = parse_spec(spec)
    if scheme is None:
        raise InputError(
            f"{spec!r} names no model. Write hf:NAME, openai:NAME, imug:URL or python:MODULE:OBJECT."
        )
    if scheme != "openai" and (image_model or reasoning_effort):
        raise InputError(f"--image-model and a reasoning effort go with an openai: model, not with {spec}.")
    if scheme == "hf":
        from turnloom.models.backends.image_text import ImageTextChat

        return ImageTextChat(spec, tile_images, device)
    if scheme == "python":
        from turnloom.models.backends.objects import PythonModel

        return PythonModel(name, retries)
    from turnloom.models.backends.servers import ImugServer, OpenAiServer

    if scheme == "imug":
        return ImugServer(name, key_variable, retries)
    return OpenAiServer(name, image_model, reasoning_effort, key_variable, retries)
