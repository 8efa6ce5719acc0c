"""COCO instances and captions, and other corpora saved in their layout."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.json_stream import json_items
from turnloom.files.masks import mask_of_polygons
from turnloom.files.spool import Groups
from turnloom.files.text import tidy
from turnloom.formats.format import Entry, Format, Id, keys, text_id, typed_row, typed_rows
from turnloom.formats.objects import (
    SAMPLED_BOXES,
    Categories,
    Category,
    StatedBox,
    are_fractions,
    as_xywh,
    refuse_doubtful,
)
from turnloom.progress import notice
from turnloom.records.funnel import Drop
from turnloom.records.recipe import BoxLayout
from turnloom.records.scene import Box, LimitedText, Mask, Scene, SceneObject, Source

_COCO_NAME = re.compile(r"(?:.*[/_])?(\d{12})\.jpg")
_COCO_URL = re.compile(r"https?://(?:images\.cocodataset\.org|mscoco\.org)/")
_COCO_TITLE = re.compile(r"COCO (20\d\d )?dataset", re.IGNORECASE)
_SMALLEST_MASKED = 0.005
_MASK_SLACK = 0.04
_COCO_CATEGORIES = 80
_NO_CROWDS = "coco-no-crowds"
# In COCO's own files this is about the mean number of boxes on a picture, and its standard deviation too.
_COCO_BOXES = 7
_NOT_ONE_THING = re.compile(
    r"(is_?)?(crowd|group_?of|ignored?|difficult|fake|reflected|depiction)|is_?group", re.IGNORECASE
)
_DOUBTS = {
    "unknown": "may leave things unlabelled, so nothing is counted and only kinds in the lexicon are named",
    "thinned": "has COCO's pictures and categories with far fewer boxes than COCO, so nothing is named",
}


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

    @property
    def size(self) -> tuple[float, float] | None:
        return (self.width, self.height) if self.width and self.height else None

    @property
    def has_coco_id(self) -> bool:
        named = _COCO_NAME.fullmatch(self.file_name or "")
        return str(int(named[1])) == text_id(self.id) if named else bool(_COCO_URL.match(self.coco_url or ""))


class _Licence(Struct):
    id: Id
    name: str
    url: str | None = None


class _Instance(Struct):
    image_id: Id
    category_id: Id
    bbox: Box
    id: Any = None
    area: float | None = None
    iscrowd: Any = None
    segmentation: Any = None
    mask: Any = None


class _Caption(Struct):
    image_id: Id
    caption: LimitedText
    id: Any = None


def read_instances(
    path: Path, exhaustive: bool = False, boxes: BoxLayout | None = None, reads_iscrowd: bool = True
) -> Iterator[Entry | Drop]:
    drops: list[Drop] = []
    pictures = _Pictures(path, drops)
    used: Counter[str] = Counter()
    incomplete, sample, all_outlined = set(), list[StatedBox](), True
    by_image, crowds = Groups(_Instance), 0
    for position, raw in enumerate(json_items(path, "annotations.item"), start=1):
        if instance := typed_row(raw, _Instance, f"annotation {position}", drops):
            if len(sample) < SAMPLED_BOXES and (image := pictures.images.get(text_id(instance.image_id))):
                sample.append(StatedBox(instance.bbox, image.size, instance.area, _outline(instance)))
            if not reads_iscrowd:
                raw.pop("iscrowd", None)
            crowds += instance.iscrowd in (1, "1") and reads_iscrowd
            instance.mask = _mask(instance, pictures.images.get(text_id(instance.image_id)), boxes)
            instance.segmentation, instance.iscrowd = bool(instance.segmentation), _is_flagged(raw)
            all_outlined &= instance.segmentation and "score" not in raw
            used[text_id(instance.category_id)] += 1
            by_image.add(text_id(instance.image_id), instance)
        elif isinstance(raw, dict):
            incomplete.add(text_id(raw.get("image_id", "")))
    _doubt_crowds(path, crowds, used.total())
    if not boxes:
        refuse_doubtful(sample, path, "--boxes ")
    in_fractions = are_fractions(sample)
    categories = Categories(
        typed_rows(json_items(path, "categories.item"), Category, "category", drops), used
    )
    drops += categories.unusable(path, used)
    coverage = "complete" if exhaustive else _coverage(path, pictures, categories, by_image)
    if coverage == "complete" and not (exhaustive or all_outlined):
        coverage = "unknown"
    if coverage != "complete" and all(i.neg_category_ids is None for i in pictures.images.values()):
        notice(f"{path.name} {_DOUBTS[coverage]}. If every instance has a box, add --exhaustive.")

    ids, repeats = set(), 0
    for image_id, image in pictures.images.items():
        instances = by_image[image_id]
        for annotation_id in (str(instance.id) for instance in instances if instance.id is not None):
            repeats += annotation_id in ids
            ids.add(annotation_id)
        found = _objects(instances, image, categories, boxes, in_fractions)
        if coverage == "thinned":
            found = [replace(thing, crowd=True) for thing in found]
        unnamed = {key for each in instances if not categories.labels.get(key := text_id(each.category_id))}
        # A picture with no boxes, or with one that we could not read or name, may hold anything.
        is_known = found and image_id not in incomplete and unnamed <= categories.background
        labels = _exhaustive(image, found, categories, coverage == "complete") if is_known else ()
        yield pictures.entry(image, in_fractions, objects=tuple(found), exhaustive=labels)
    yield from drops
    yield from pictures.orphans(by_image)
    if repeats:
        notice(
            f"{path.name} repeats {repeats:,} annotation ids. Each annotation is kept with its own picture."
        )


def _outline(instance: _Instance) -> Box | None:
    try:
        across, down = ([float(n) for part in instance.segmentation for n in part[at::2]] for at in (0, 1))
        return min(across), min(down), max(across) - min(across), max(down) - min(down)
    except (TypeError, ValueError, KeyError):
        return None


def _mask(instance: _Instance, image: _Image | None, layout: BoxLayout | None) -> Mask:
    """Only polygons that reach all sides of the box, of an object that is large enough to be edited."""
    box = as_xywh(instance.bbox, layout)
    if not (image and image.size) or not box[2] * box[3] > _SMALLEST_MASKED * math.prod(image.size):
        return ()
    outline = _outline(instance)
    if not outline or not all(abs(outline[at] - box[at]) < _MASK_SLACK * box[2 + at % 2] for at in range(4)):
        return ()
    try:
        return mask_of_polygons(instance.segmentation, box)
    except (TypeError, ValueError):
        return ()


def _is_flagged(annotation: dict[str, Any]) -> bool:
    """Whether it is marked as a group, or as something to ignore. Exporters each have their own word."""
    parts = (annotation, annotation.get("attributes"), annotation.get("extra"))
    flags = (part[key] for part in parts if isinstance(part, dict) for key in _flags_among(tuple(part)))
    return any(str(flag).strip().lower() in ("1", "1.0", "true", "yes") for flag in flags)


@lru_cache(maxsize=256)
def _flags_among(keys: tuple[str, ...]) -> list[str]:
    return list(filter(_NOT_ONE_THING.fullmatch, keys))


def _doubt_crowds(path: Path, crowds: int, boxes: int) -> None:
    """Brush tools set `iscrowd` on every mask, since COCO stores only its crowds as run lengths."""
    mend = f"If each is a single object, as brush tools export them, add --format {_NO_CROWDS} to ignore it."
    if crowds == boxes > 0:
        raise InputError(f"{path}: every annotation has the flag `iscrowd`, and no crowd is named. {mend}")
    if 2 * crowds > boxes:
        notice(f"{path.name}: most annotations have the flag `iscrowd`, and no crowd is named. {mend}")


def _coverage(path: Path, pictures: "_Pictures", categories: Categories, by_image: Groups[Any]) -> str:
    """Only COCO's own file is "complete". Others copy its header, and some keep only a part of its boxes."""
    images, counts = pictures.images.values(), by_image.sizes().values()
    if len(categories.labels) != _COCO_CATEGORIES or not (counts and all(i.has_coco_id for i in images)):
        return "unknown"
    if fmean(counts) < _COCO_BOXES * (1 - 3 / math.sqrt(len(counts))):
        return "thinned"
    title = str(next(json_items(path, "info.description"), ""))
    return "complete" if _COCO_TITLE.search(title) and all(i.coco_url for i in images) else "unknown"


def _objects(
    instances: list[_Instance],
    image: _Image,
    categories: Categories,
    layout: BoxLayout | None,
    in_fractions: bool,
) -> list[SceneObject]:
    """Keys are ours, since exporters repeat annotation ids."""
    instances.sort(key=lambda each: (_id_order(each.id), text_id(each.category_id), -each.bbox[3], each.bbox))
    keys = [text_id(instance.category_id) for instance in instances]
    doubtful = categories.not_single(keys)
    doubtful |= set(map(text_id, image.not_exhaustive_category_ids or ()))
    return [
        SceneObject(
            key=f"o{number}",
            label=label,
            box=as_xywh(instance.bbox, layout),
            area=instance.area if instance.segmentation and not in_fractions else None,
            crowd=instance.iscrowd or key in doubtful,
            aliases=tuple(sorted(categories.also[label])),
            mask=tuple(instance.mask),
        )
        for number, (instance, key) in enumerate(zip(instances, keys, strict=True))
        if (label := categories.labels.get(key))
    ]


def _id_order(annotation_id: Any) -> tuple[int, str]:
    """COCO's own order, however the file was shuffled."""
    text = text_id(annotation_id)
    return len(text), text


def read_captions(path: Path) -> Iterator[Entry | Drop]:
    drops: list[Drop] = []
    by_image = Groups(_Caption)
    for row in typed_rows(json_items(path, "annotations.item"), _Caption, "annotation", drops):
        if row.caption.strip():
            by_image.add(text_id(row.image_id), row)
        else:
            detail = "The caption has no text."
            drops.append(Drop("ingest", "empty_caption", f"image {row.image_id}", detail))
    pictures = _Pictures(path, drops)
    pictures.images = pictures.images or {image_id: _Image(image_id) for image_id in by_image.sizes()}
    for image_id, image in pictures.images.items():
        rows = sorted(by_image[image_id], key=lambda row: (_id_order(row.id), row.caption))
        yield pictures.entry(image, captions=tuple(tidy(row.caption) for row in rows))
    yield from drops
    yield from pictures.orphans(by_image)


class _Pictures:
    """The `images` and `licenses` lists, which both kinds of file share."""

    def __init__(self, path: Path, drops: list[Drop]) -> None:
        licences = typed_rows(json_items(path, "licenses.item"), _Licence, "licence", [])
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

    def entry(self, image: _Image, in_fractions: bool = False, **facts: Any) -> Entry:
        licence = self._licences.get(text_id(image.license)) if image.license is not None else None
        return Entry(
            Scene("", (Source("coco" if image.has_coco_id else "coco-format", text_id(image.id)),), **facts),
            file_name=image.file_name,
            size=image.size,
            licence=tidy(licence.name) or None if licence else None,
            licence_url=tidy(licence.url or "") or None if licence else None,
            url=image.flickr_url or image.coco_url,
            in_fractions=in_fractions,
        )

    def orphans(self, by_image: Groups[Any]) -> Iterator[Drop]:
        for image_id, count in by_image.sizes().items():
            if image_id not in self.images:
                detail = "These annotations name an image that is not in the file's images."
                yield Drop("ingest", "unknown_image_id", f"image {image_id}", detail, count)


def _exhaustive(
    image: _Image, found: list[SceneObject], categories: Categories, complete: bool
) -> tuple[str, ...]:
    present = {thing.label for thing in found}
    if image.neg_category_ids is None:
        return categories.distinct(categories.checked, present) if complete else ()
    absent, partial = (
        {categories.labels.get(text_id(key), "") for key in keys or ()}
        for keys in (image.neg_category_ids, image.not_exhaustive_category_ids)
    )
    return categories.distinct((absent | present) - partial, present)


FORMATS = (
    Format(
        "coco-instances",
        [keys(r"annotations\.item\.bbox")],
        read_instances,
        "Boxes in COCO's format; if they are MS COCO's, credit Lin et al. 2014",
        options=("exhaustive", "boxes"),
    ),
    Format(
        _NO_CROWDS,
        [],
        partial(read_instances, reads_iscrowd=False),
        "Boxes in COCO's format; credit whoever drew them",
        options=("exhaustive", "boxes"),
    ),
    Format(
        "nocaps-captions",
        [keys(r"annotations\.item\.caption", r"images\.item\.open_images_id")],
        read_captions,
        "Captions in NoCaps's format; if they are NoCaps's, credit Agrawal et al. 2019",
    ),
    Format(
        "coco-captions",
        [keys(r"annotations\.item\.caption")],
        read_captions,
        "Captions in COCO's format; if they are MS COCO's, credit Chen et al. 2015",
    ),
)
