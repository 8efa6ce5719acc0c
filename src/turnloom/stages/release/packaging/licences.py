"""Each picture's origin and licence, and whether they let it be made public."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cache

import msgspec

from turnloom.errors import InputError, nearest
from turnloom.records.item import Item
from turnloom.records.manifest import Manifest, PictureEntry
from turnloom.records.releasing import ReleaseSettings
from turnloom.records.scene import Photo

_CC_URL = re.compile(r"creativecommons\.org/licenses/(by(?:-nc)?(?:-sa|-nd)?)(?:/|$)")
_CC_CLAUSES = {"noncommercial": "nc", "sharealike": "sa", "noderivs": "nd", "noderivatives": "nd"}
_CC_FILLER = {"creative", "commons", "cc", "license", "licence", "international", "generic", "unported"}
_FREE = {
    "cc0": r"(creative commons )?cc0( 1 0)?( universal)?|.*creativecommons org publicdomain zero.*",
    "public-domain": r"public domain( mark| dedication)?( 1 0)?|no known copyright restrictions"
    r"|united states government work|.*creativecommons org publicdomain mark.*",
}


_HUB_LICENCES = """
afl-3.0 agpl-3.0 apache-2.0 apple-amlr apple-ascl artistic-2.0 bigcode-openrail-m bigscience-bloom-rail-1.0
bigscience-openrail-m bsd bsd-2-clause bsd-3-clause bsd-3-clause-clear bsl-1.0 c-uda cc cc-by-2.0 cc-by-2.5
cc-by-3.0 cc-by-4.0 cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0
cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 cc-by-nd-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc0-1.0 cdla-permissive-1.0
cdla-permissive-2.0 cdla-sharing-1.0 creativeml-openrail-m deepfloyd-if-license ecl-2.0 epl-1.0 epl-2.0
etalab-2.0 eupl-1.1 eupl-1.2 fair-noncommercial-research-license gemma gfdl gpl gpl-2.0 gpl-3.0
grok2-community h-research intel-research isc lgpl lgpl-2.1 lgpl-3.0 lgpl-lr llama2 llama3 llama3.1 llama3.2
llama3.3 llama4 lppl-1.3c mit mpl-2.0 ms-pl ncsa odbl odc-by ofl-1.1 openmdw-1.0 openrail openrail++ osl-3.0
other pddl postgresql unknown unlicense wtfpl zlib
"""


def check_hub_licence(stated: ReleaseSettings | Manifest) -> None:
    """Refuse what the Hub would: it takes only the ids of its list."""
    known, mend = _HUB_LICENCES.split(), "Set it under [release] in the recipe, and build that again."
    if stated.licence not in known:
        guess = nearest("-".join(stated.licence.lower().split()), known)
        raise InputError(
            f"The Hub has no licence id {stated.licence!r}. {guess} For one that it does not list, use "
            f'"other" with licence_name and licence_link. {mend}'
        )
    is_named = re.fullmatch(r"[a-z0-9.-]+", stated.licence_name or "")
    is_linked = re.fullmatch(r"https://[^\s<>]+", stated.licence_link or "")
    if stated.licence == "other" and not (is_named and is_linked):
        raise InputError(
            'The licence "other" needs a licence_name of lower-case letters, digits, dots and hyphens, and a '
            f"licence_link that starts with https://. {mend}"
        )


@cache
def licence_id(name: str | None, url: str | None = None) -> str | None:
    """The licence that a corpus names. Wording with any further condition is unknown.

    >>> licence_id("Attribution-NonCommercial-NoDerivs License"), licence_id("CC BY 4.0")
    ('cc-by-nc-nd', 'cc-by')
    >>> licence_id("Research use only, with attribution") is None
    True
    """
    for text in (url or "", name or ""):
        if match := _CC_URL.search(text.lower()):
            return f"cc-{match[1]}"
        words = re.findall(
            r"[a-z0-9]+", re.sub(r"\b(non|no|share)[ -](?=commercial|deriv|alike)", r"\1", text.lower())
        )
        if free := next((id_ for id_, form in _FREE.items() if re.fullmatch(form, " ".join(words))), None):
            return free
        clauses = {_CC_CLAUSES.get(w, w) for w in words if not w.isdigit()} - _CC_FILLER
        if clauses & {"by", "attribution"} and clauses <= {"by", "attribution", "nc", "sa", "nd"}:
            return "-".join(["cc-by", *(clause for clause in ("nc", "sa", "nd") if clause in clauses)])
    return None


def picture_entries(
    item: Item, split: str, photos: Mapping[str, Photo], settings: ReleaseSettings
) -> Iterator[PictureEntry]:
    """An entry for each picture that the item names, and for each source picture that those were made of."""
    models = {turn.reference_image: turn.illustrator for turn in item.turns}
    for name, made_of in made_from(item).items():
        if made_of is None:
            yield PictureEntry(name, "drawn", split, settings.licence, illustrator=models.get(name))
            continue
        yield (source := _source_entry(made_of, split, photos, settings))
        if made_of != name:
            yield PictureEntry(
                name, "edited", split, source.licence, edited_from=made_of, illustrator=models.get(name)
            )


def made_from(item: Item) -> dict[str, str | None]:
    """For each of the item's pictures, the source picture that it is or edits. None for a mere drawing."""
    drawn = {drawing.name: msgspec.json.decode(drawing.spec).get("photo") for drawing in item.drawings}
    source = item.photo or next((name for turn in item.turns for name in turn.images), None)
    drawn |= {
        turn.reference_image: source for turn in item.turns if turn.illustrator and turn.reference_image
    }
    return {name: drawn.get(name, name) for name in item.picture_names}


def is_allowed(
    pictures: Mapping[str, str | None], photos: Mapping[str, Photo], settings: ReleaseSettings
) -> bool:
    """Whether `picture_licences` admit what `made_from` gave. One that bars derivatives admits no edit."""
    for name, source in pictures.items() if settings.picture_licences else ():
        licence = source and _source_entry(source, "", photos, settings).licence
        if source and (licence not in settings.picture_licences or (name != source and _bars_edits(licence))):
            return False
    return True


def obstacles(entries: Iterable[PictureEntry], manifest: Manifest) -> dict[str, int]:
    """Why the pictures that a release holds cannot be made public, with how many each reason covers."""
    reasons = (_obstacle(entry, manifest.licence) for entry in entries if entry.shard)
    return dict(Counter(reason for reason in reasons if reason).most_common())


def _obstacle(entry: PictureEntry, release_licence: str) -> str | None:
    if entry.origin == "drawn":
        return None
    if entry.licence is None:
        return "their licence is unknown"
    if entry.origin == "edited" and _bars_edits(entry.licence):
        return "they are edits of a picture whose licence forbids derivatives"
    if "-nc" in entry.licence and "-nc" not in release_licence:
        return "their licence is non-commercial, and the release's is not"
    return None


def _bars_edits(licence: str | None) -> bool:
    return (licence or "").endswith("-nd")


def _source_entry(
    name: str, split: str, photos: Mapping[str, Photo], settings: ReleaseSettings
) -> PictureEntry:
    photo = photos.get(name) or Photo(name, 0, 0)
    stated = photo.licence or photo.licence_url
    return PictureEntry(
        name=name,
        origin="source",
        split=split,
        licence=licence_id(photo.licence, photo.licence_url) if stated else settings.assumed_picture_licence,
        licence_name=photo.licence,
        licence_url=photo.licence_url,
        url=photo.url,
        file_name=photo.file_name,
        fingerprint=photo.fingerprint,
    )
