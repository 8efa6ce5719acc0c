"""What describes a release: its dataset card and its Croissant metadata.

Every figure comes from the manifest or the audit. The Hub makes its own Croissant, but a release must stand
alone.
"""

import re
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Template

from turnloom.pages import templates
from turnloom.records.auditing import Audit
from turnloom.records.base import digest
from turnloom.records.item import Item
from turnloom.records.manifest import Manifest
from turnloom.stages.release.packaging.material import Parts, Row

_EXAMPLES_WEIGHED = 200
_SIZES = ((10**3, "n<1K"), (10**4, "1K<n<10K"), (10**5, "10K<n<100K"), (10**6, "100K<n<1M"))


class _Verbatim(str):
    """Text that the template must not escape."""


def card_text(manifest: Manifest, audit: Audit, example: Row) -> str:
    configs = shards_by_config(manifest)
    config, splits = next(iter(configs.items()))
    leading = manifest.provenance.recipes[-1] if manifest.provenance.recipes else {}
    body = _template().render(
        m=manifest,
        contents=manifest.contents,
        audit=audit,
        config=_Verbatim(config),
        split=_Verbatim("test" if "test" in splits else next(iter(splits))),
        version=_Verbatim(manifest.version),
        canary=_Verbatim(manifest.canary),
        example=example,
        citation=_Verbatim(_fenced(manifest.citation or _bibtex(manifest), "bibtex")),
        withdrawn=[each for each in manifest.withdrawn if each.version == manifest.version],
        shipped=sorted(
            Path(f.path).stem.replace("_", " ") for f in manifest.files if f.path.startswith("review/")
        ),
        has_rules=any(file.path.startswith("rules/") for file in manifest.files),
        credits=sorted({source.credit for source in manifest.provenance.sources if source.credit}),
        assumed=leading.get("release", {}).get("assumed_picture_licence"),
    )
    return f"---\n{_front_matter(manifest)}---\n\n{body}"


def example_of(parts: Parts, manifest: Manifest) -> Row:
    """A short item that mixes texts and pictures, with its answers where any are open."""

    def appeal(item: Item) -> tuple[int, ...]:
        kinds = {edge.kind for turn in item.turns for edge in turn.depends_on}
        return len({turn.output for turn in item.turns}), min(len(kinds), 2), -len(item.turns)

    hidden = manifest.withheld and manifest.withheld.split
    rows = islice(parts[min(parts, key=lambda part: part[1] == hidden)], _EXAMPLES_WEIGHED)
    return max(rows, key=lambda row: appeal(row.item))


def _bibtex(manifest: Manifest) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[&%$#_]", r"\\\g<0>", re.sub(r"[{}\\]", "", " ".join(text.split())))

    fields = {
        "title": f"{{{plain(manifest.title)}}}",
        "author": " and ".join(map(plain, manifest.authors)),
        "note": f"Version {manifest.version}",
    }
    name = "_".join(re.findall(r"[a-z0-9]+", f"{manifest.title} {manifest.version}".lower()))
    return "".join([f"@misc{{{name},\n", *(f"  {k} = {{{v}}},\n" for k, v in fields.items() if v), "}"])


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.strip()}\n{fence}"


def shards_by_config(manifest: Manifest) -> dict[str, dict[str, list[str]]]:
    """The paths of each split of each config. The first config is the default."""
    configs: dict[str, dict[str, list[str]]] = {}
    for shard in sorted(manifest.shards, key=lambda shard: shard.path):
        configs.setdefault(shard.config or "", {}).setdefault(shard.split or "", []).append(shard.path)
    return configs


def markdown_text(value: object) -> str:
    r"""A value as one line of plain text.

    >>> print(markdown_text("a|b <i>\n*c* two_words"))
    a\|b &lt;i&gt; \*c\* two_words
    """
    if isinstance(value, _Verbatim):
        return value
    if isinstance(value, int):
        return f"{value:,}"
    text = " ".join(str(value).split()).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*\[\]|#~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def _front_matter(manifest: Manifest) -> str:
    # `datasets` keys its cache on this entry and not on the files, so the entry must change with them.
    description = f"Version {manifest.version}, data {digest([s.sha256 for s in manifest.shards])}"
    configs = [
        {
            "config_name": config,
            "description": description,
            **({"default": True} if position == 0 else {}),
            "data_files": [{"split": split, "path": paths} for split, paths in splits.items()],
        }
        for position, (config, splits) in enumerate(shards_by_config(manifest).items())
    ]
    matter = {
        "pretty_name": manifest.title,
        "license": manifest.licence,
        **(
            {"license_name": manifest.licence_name, "license_link": manifest.licence_link}
            if manifest.licence == "other"
            else {}
        ),
        "language": ["en"],
        "task_categories": ["visual-question-answering"],
        "tags": ["benchmark", "multi-turn", "turnloom"],
        "size_categories": [
            next((name for top, name in _SIZES if manifest.contents.items < top), "1M<n<10M")
        ],
        "configs": configs,
    }
    return yaml.safe_dump(matter, sort_keys=False, allow_unicode=True)


def _counts(counts: dict[str, int], most: int | None = None) -> str:
    named = dict(list(counts.items())[:most])
    if len(named) < len(counts):
        named["other reasons"] = sum(counts.values()) - sum(named.values())
    return ", ".join(f"{name} {count:,}" for name, count in named.items()) or "none"


@cache
def _template() -> Template:
    markdown = templates().overlay(autoescape=False, finalize=markdown_text, keep_trailing_newline=True)
    markdown.filters = markdown.filters | {"percent": "{:.1%}".format, "counts": _counts}
    return markdown.get_template("stages/release/packaging/card.md.jinja")


_CROISSANT = "http://mlcommons.org/croissant/"
_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key "
    "md5 parentField path recordSet references regex repeated replace samplingRate separator source subField "
    "transform equivalentProperty"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": _CROISSANT,
    "rai": f"{_CROISSANT}RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_PARQUET = "application/x-parquet"
_MEDIA_TYPES = {
    "parquet": _PARQUET,
    "jsonl": "application/jsonlines",
    "json": "application/json",
    "toml": "application/toml",
    "html": "text/html",
}
_ITEM_FIELDS = {
    "id": "Names the item's pictures, wording, options and gold.",
    "kind": "chain, concept or cycle.",
    "family": "A chain's class.",
    "task": "The task type.",
    "canary": "Marks benchmark data, to keep it out of training corpora.",
}
_TURN_FIELDS = {
    "turn": ("sc:Integer", "The turn's position, from 1."),
    "output": ("sc:Text", "What the model must return: text or image."),
    "prompt": ("sc:Text", "The question or instruction, without its options."),
    "dynamic": ("sc:Boolean", "The turn has no fixed gold."),
    "standalone": ("sc:Text", "The same turn, worded to need no history."),
}
_TURN_LISTS = {
    "options": ("sc:Text", "Letters follow from position."),
    "answers": ("sc:Text", "The right option texts, or the accepted answers where there are no options."),
    "rubric": ("sc:Text", "What an image turn's picture must show."),
}
# Croissant's reader keeps only the first match of a path, and casts it only in a repeated field.
_FIRST_IMAGE = ("sc:ImageObject", "The first of the turn's `images`, if it has any.")


def croissant_of(manifest: Manifest) -> dict[str, Any]:
    contents, configs = manifest.contents, shards_by_config(manifest)
    files = [
        {
            "@type": "cr:FileObject",
            "@id": file.path,
            "name": file.path,
            "contentUrl": file.path,
            "contentSize": f"{file.size} B",
            "encodingFormat": _MEDIA_TYPES[file.path.rpartition(".")[2]],
            "sha256": file.sha256,
        }
        for file in manifest.files
    ]
    parts = [(config, split) for config, splits in configs.items() for split in splits]
    file_sets = [
        {
            "@type": "cr:FileSet",
            "@id": f"{config}-{split}-files",
            "name": f"{config}-{split}-files",
            "encodingFormat": _PARQUET,
            "includes": f"{config}/{split}-*.parquet",
        }
        for config, split in parts
    ]
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": f"{_CROISSANT}1.0",
        "name": manifest.title,
        "description": f"A benchmark for multimodal models: {contents.items:,} items with {contents.turns:,} "
        f"turns, of which people verified {manifest.review.verified:,} items. {manifest.canary}",
        "version": manifest.version,
        "license": manifest.licence_link or manifest.licence,
        "citeAs": manifest.citation or _bibtex(manifest),
        **(
            {"creator": [{"@type": "sc:Person", "name": n} for n in manifest.authors]}
            if manifest.authors
            else {}
        ),
        "keywords": ["benchmark", "multi-turn", "multimodal"],
        "distribution": [*files, *file_sets],
        "recordSet": [_record_set(f"{config}-{split}", manifest.by_reference) for config, split in parts],
    }


def _record_set(name: str, by_reference: bool) -> dict[str, Any]:
    def field(path: str, data_type: str, description: str, *, repeated: bool = False) -> dict[str, Any]:
        column, _, member = path.partition("/")
        source: dict[str, Any] = {"fileSet": {"@id": f"{name}-files"}, "extract": {"column": column}}
        if member:
            source["transform"] = {"jsonPath": "images[0].bytes" if member == "first_image" else member}
        described = {"@type": "cr:Field", "@id": f"{name}/{path}", "description": description}
        return (
            described | {"dataType": data_type, "source": source} | ({"repeated": True} if repeated else {})
        )

    lists = _TURN_LISTS if by_reference else _TURN_LISTS | {"first_image": _FIRST_IMAGE}
    turns = {
        "@type": "cr:Field",
        "@id": f"{name}/turns",
        "description": "The item's turns, in order.",
        "repeated": True,
        "subField": [
            *(field(f"turns/{member}", *about) for member, about in _TURN_FIELDS.items()),
            *(field(f"turns/{member}", *about, repeated=True) for member, about in lists.items()),
        ],
    }
    return {
        "@type": "cr:RecordSet",
        "@id": name,
        "name": name,
        "key": {"@id": f"{name}/id"},
        "field": [*(field(column, "sc:Text", about) for column, about in _ITEM_FIELDS.items()), turns],
    }
