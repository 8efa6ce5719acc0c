"""COCO instances and captions, and other corpora saved in their layout."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from turnloom.corpora.entries import Entry, Format, Id, text_id, tidy_label, typed_row, typed_rows
from turnloom.files.grouping import Groups, grouping
from turnloom.files.json_stream import json_items
from turnloom.files.text import tidy
from turnloom.progress import notice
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
    id: Any = None
    area: float | None = None
    iscrowd: bool | float | None = None
    segmentation: Any = None


class _Caption(Struct):
    image_id: Id
    caption: str
    id: Any = None


def read_instances(path: Path) -> Iterator[Entry | Drop]:
    drops: list[Drop] = []
    categories = typed_rows(json_items(path, "categories.item"), _Named, "category", drops)
    labels = {
        text_id(category.id): tidy_label(category.name)
        for category in categories
        if category.name.strip(" _")
    }
    incomplete = set()
    with grouping(_Instance) as by_image:
        for position, raw in enumerate(json_items(path, "annotations.item"), start=1):
            instance = typed_row(raw, _Instance, f"annotation {position}", drops)
            if instance and text_id(instance.category_id) in labels:
                instance.segmentation = bool(instance.segmentation)
                by_image.add(text_id(instance.image_id), instance)
                continue
            if instance:
                detail = f"Category {instance.category_id} is not in the file's categories. Add it."
                drops.append(Drop("ingest", "unknown_category", f"annotation {position}", detail))
            if isinstance(raw, dict):
                incomplete.add(text_id(raw.get("image_id", "")))

        pictures = _Pictures(path, drops)
        ids, repeats = set(), 0
        for image_id, image in pictures.images.items():
            instances = by_image[image_id]
            for annotation_id in (str(instance.id) for instance in instances if instance.id is not None):
                repeats += annotation_id in ids
                ids.add(annotation_id)
            found = _objects(instances, labels)
            # A picture with no boxes, or one that we could not read, may hold anything.
            exhaustive = _exhaustive(image, found, labels) if found and image_id not in incomplete else ()
            yield pictures.entry(image, objects=tuple(found), exhaustive=exhaustive)
        yield from drops
        yield from pictures.orphans(by_image)
    if repeats:
        notice(
            f"{path.name} repeats {repeats:,} annotation ids. Each annotation is kept with its own picture."
        )


def _objects(instances: list[_Instance], labels: dict[str, str]) -> list[SceneObject]:
    """Keys are ours, since exporters repeat annotation ids."""
    instances.sort(key=lambda each: (_id_order(each.id), text_id(each.category_id), -each.bbox[3], each.bbox))
    return [
        SceneObject(
            key=f"o{number}",
            label=labels[text_id(instance.category_id)],
            box=instance.bbox,
            area=instance.area if instance.segmentation else None,
            crowd=bool(instance.iscrowd),
        )
        for number, instance in enumerate(instances)
    ]


def _id_order(annotation_id: Any) -> tuple[int, str]:
    """COCO's own order, however the file was shuffled."""
    text = text_id(annotation_id)
    return len(text), text


def read_captions(path: Path) -> Iterator[Entry | Drop]:
    drops: list[Drop] = []
    with grouping(_Caption) as by_image:
        for row in typed_rows(json_items(path, "annotations.item"), _Caption, "annotation", drops):
            if row.caption.strip():
                by_image.add(text_id(row.image_id), row)
            else:
                detail = "The caption has no text."
                drops.append(Drop("ingest", "empty_caption", f"image {row.image_id}", detail))
        pictures = _Pictures(path, drops)
        pictures.images = pictures.images or {image_id: _Image(image_id) for image_id, _ in by_image.sizes()}
        for image_id, image in pictures.images.items():
            rows = sorted(by_image[image_id], key=lambda row: (_id_order(row.id), row.caption))
            yield pictures.entry(image, captions=tuple(tidy(row.caption) for row in rows))
        yield from drops
        yield from pictures.orphans(by_image)


class _Pictures:
    """The `images` and `licenses` lists, which both kinds of file share."""

    def __init__(self, path: Path, drops: list[Drop]) -> None:
        licences = typed_rows(json_items(path, "licenses.item"), _Named, "licence", [])
        self._licences = {text_id(licence.id): licence for licence in licences}
        by_id: dict[str, list[_Image]] = defaultdict(list)
        for image in typed_rows(json_items(path, "images.item"), _Image, "image", drops):
            by_id[text_id(image.id)].append(image)
        self.images: dict[str, _Image] = {}
        for image_id, images in by_id.items():
            if len({image.file_name for image in images}) == 1:
                self.images[image_id] = images[0]
            else:
                detail = "Several pictures have this id, so their annotations cannot be told apart."
                drops.append(Drop("ingest", "repeated_image_id", f"image {image_id}", detail, len(images)))

    def entry(self, image: _Image, **facts: Any) -> Entry:
        licence = self._licences.get(text_id(image.license)) if image.license is not None else None
        return Entry(
            Scene("", (Source(CORPUS, text_id(image.id)),), **facts),
            file_name=image.file_name,
            size=(image.width, image.height) if image.width and image.height else None,
            licence=tidy(licence.name) or None if licence else None,
            licence_url=tidy(licence.url or "") or None if licence else None,
            url=image.flickr_url or image.coco_url,
        )

    def orphans(self, by_image: Groups[Any]) -> Iterator[Drop]:
        for image_id, count in by_image.sizes():
            if image_id not in self.images:
                detail = "These annotations name an image that is not in the file's images."
                yield Drop("ingest", "unknown_image_id", f"image {image_id}", detail, count)


def _exhaustive(image: _Image, found: list[SceneObject], labels: dict[str, str]) -> tuple[str, ...]:
    if image.neg_category_ids is None:
        return tuple(sorted(set(labels.values())))
    checked = {labels.get(text_id(i)) for i in image.neg_category_ids} | {thing.label for thing in found}
    partial = {labels.get(text_id(i)) for i in image.not_exhaustive_category_ids or ()}
    return tuple(sorted(label for label in checked - partial if label))


INSTANCES = Format(
    "coco-instances",
    (r"annotations\.item\.bbox",),
    read_instances,
    "Boxes in COCO's format; if they are MS COCO's, credit Lin et al. 2014",
)
CAPTIONS = Format(
    "coco-captions",
    (r"annotations\.item\.caption",),
    read_captions,
    "Captions in COCO's format; if they are MS COCO's, credit Chen et al. 2015",
)
