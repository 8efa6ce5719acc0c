"""COCO instances and captions, and other corpora saved in their layout."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from turnloom.corpora.entries import Entry, Format, Id, text_id, tidy, tidy_label, typed_row, typed_rows
from turnloom.files.json_stream import json_items
from turnloom.records.funnel import Drop
from turnloom.records.scene import Box, Scene, SceneObject, Source

CORPUS = "coco"


class _Image(Struct):
    id: Id
    file_name: str | None = None
    width: float | None = None
    height: float | None = None
    license: Id | None = None
    flickr_url: str | None = None
    coco_url: str | None = None
    # LVIS says for each picture which categories it checked.
    neg_category_ids: list[Id] | None = None
    not_exhaustive_category_ids: list[Id] | None = None


class _Named(Struct):
    id: Id
    name: str
    url: str | None = None


class _Instance(Struct):
    image_id: Id
    category_id: Id
    bbox: Box
    area: float | None = None
    iscrowd: bool | float | None = None
    segmentation: Any = None


class _Caption(Struct):
    image_id: Id
    caption: str


def read_instances(path: Path) -> Iterator[Entry | Drop]:
    drops: list[Drop] = []
    categories = typed_rows(json_items(path, "categories.item"), _Named, "category", drops)
    labels = {
        text_id(category.id): tidy_label(category.name)
        for category in categories
        if category.name.strip(" _")
    }
    objects: dict[str, list[SceneObject]] = defaultdict(list)
    incomplete = set()
    for position, raw in enumerate(json_items(path, "annotations.item"), start=1):
        instance = typed_row(raw, _Instance, f"annotation {position}", drops)
        if instance and text_id(instance.category_id) in labels:
            found = objects[text_id(instance.image_id)]
            # Keys are ours, since exporters repeat annotation ids.
            found.append(
                SceneObject(
                    key=f"o{len(found)}",
                    label=labels[text_id(instance.category_id)],
                    box=instance.bbox,
                    area=instance.area if instance.segmentation else None,
                    crowd=bool(instance.iscrowd),
                )
            )
            continue
        if instance:
            detail = f"Category {instance.category_id} is not in the file's categories. Add it."
            drops.append(Drop("ingest", "unknown_category", f"annotation {position}", detail))
        if isinstance(raw, dict):
            incomplete.add(text_id(raw.get("image_id", "")))

    pictures = _Pictures(path, drops)
    for image in pictures.images:
        found = objects.pop(text_id(image.id), [])
        # A picture with no boxes, or one that we could not read, may hold anything.
        complete = found and text_id(image.id) not in incomplete
        exhaustive = _exhaustive(image, found, labels) if complete else ()
        yield pictures.entry(image, objects=tuple(found), exhaustive=exhaustive)
    yield from drops
    yield from _orphans(objects)


def read_captions(path: Path) -> Iterator[Entry | Drop]:
    drops: list[Drop] = []
    captions: dict[str, list[str]] = defaultdict(list)
    for row in typed_rows(json_items(path, "annotations.item"), _Caption, "annotation", drops):
        if row.caption.strip():
            captions[text_id(row.image_id)].append(tidy(row.caption))
        else:
            drops.append(Drop("ingest", "empty_caption", f"image {row.image_id}", "The caption has no text."))
    pictures = _Pictures(path, drops)
    for image in pictures.images or [_Image(image_id) for image_id in captions]:
        yield pictures.entry(image, captions=tuple(captions.pop(text_id(image.id), ())))
    yield from drops
    yield from _orphans(captions)


class _Pictures:
    """The `images` and `licenses` lists, which both kinds of file share."""

    def __init__(self, path: Path, drops: list[Drop]) -> None:
        licences = typed_rows(json_items(path, "licenses.item"), _Named, "licence", [])
        self._licences = {text_id(licence.id): licence for licence in licences}
        by_id: dict[str, list[_Image]] = defaultdict(list)
        for image in typed_rows(json_items(path, "images.item"), _Image, "image", drops):
            by_id[text_id(image.id)].append(image)
        self.images = []
        for image_id, images in by_id.items():
            if len({image.file_name for image in images}) == 1:
                self.images.append(images[0])
            else:
                detail = "Several pictures have this id, so their annotations cannot be told apart."
                drops.append(Drop("ingest", "repeated_image_id", f"image {image_id}", detail, len(images)))

    def entry(self, image: _Image, **facts: Any) -> Entry:
        licence = self._licences.get(text_id(image.license)) if image.license is not None else None
        return Entry(
            Scene("", (Source(CORPUS, text_id(image.id)),), **facts),
            file_name=image.file_name,
            size=(image.width, image.height) if image.width and image.height else None,
            licence=licence.name or None if licence else None,
            licence_url=licence.url or None if licence else None,
            url=image.flickr_url or image.coco_url,
        )


def _exhaustive(image: _Image, found: list[SceneObject], labels: dict[str, str]) -> tuple[str, ...]:
    if image.neg_category_ids is None:
        return tuple(sorted(set(labels.values())))
    checked = {labels.get(text_id(i)) for i in image.neg_category_ids} | {thing.label for thing in found}
    partial = {labels.get(text_id(i)) for i in image.not_exhaustive_category_ids or ()}
    return tuple(sorted(label for label in checked - partial if label))


def _orphans(by_image: dict[str, list[Any]]) -> Iterator[Drop]:
    for image_id, rows in by_image.items():
        detail = "These annotations name an image that is not in the file's images."
        yield Drop("ingest", "unknown_image_id", f"image {image_id}", detail, len(rows))


INSTANCES = Format(
    "coco-instances",
    r"annotations\.item\.bbox",
    read_instances,
    "Boxes in COCO's format; if they are MS COCO's, credit Lin et al. 2014",
)
CAPTIONS = Format(
    "coco-captions",
    r"annotations\.item\.caption",
    read_captions,
    "Captions in COCO's format; if they are MS COCO's, credit Chen et al. 2015",
)
