"""IMUG-Bench's declared links, and tallies of them in its own terms."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec

from turnloom.dialogues.model import MAX_TURNS
from turnloom.dialogues.readers.records import Id, Records
from turnloom.errors import InputError

Key = tuple[str, str, str]
"""Domain, task and sample id. Ids restart in each task."""

_Turn = Annotated[int, msgspec.Meta(ge=1, le=MAX_TURNS)]


class Keyed(msgspec.Struct):
    domain: str
    subdomain: str
    sample_id: Id

    @property
    def key(self) -> Key:
        return self.domain, self.subdomain, str(self.sample_id)


class _Ref(msgspec.Struct):
    ref_turn: _Turn
    ref_type: Literal["input", "output"]


class _ImageTurn(msgspec.Struct):
    turn_idx: _Turn
    refs: list[_Ref]


class _ImageLine(Keyed):
    reference_links: list[_ImageTurn]


class _DynamicLine(Keyed):
    turn_idx: _Turn
    ref_turn_idxs: list[_Turn]


@dataclass
class SampleLinks:
    image: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    """For each image turn, the turns whose `input` or `output` picture its judge sees."""
    dynamic: dict[int, list[int]] = field(default_factory=dict)
    """For each dynamic turn, the turns that settle its answer."""

    @property
    def last_turn(self) -> int:
        return max([*self.image, *self.dynamic], default=0)


def read_links(image_file: Records | None, dynamic_file: Records | None) -> dict[Key, SampleLinks]:
    links: dict[Key, SampleLinks] = defaultdict(SampleLinks)
    if image_file:
        for number, line in image_file.typed(_ImageLine):
            turns = {t.turn_idx: [(r.ref_turn, r.ref_type) for r in t.refs] for t in line.reference_links}
            for turn, refs in turns.items():
                _refuse_later(turn, [at for at, _ in refs], image_file.where(number))
            links[line.key].image |= {turn: sorted(refs) for turn, refs in turns.items() if refs}
    if dynamic_file:
        for number, dynamic in dynamic_file.typed(_DynamicLine):
            _refuse_later(dynamic.turn_idx, dynamic.ref_turn_idxs, dynamic_file.where(number))
            links[dynamic.key].dynamic[dynamic.turn_idx] = sorted(dynamic.ref_turn_idxs)
    return dict(links)


def link_counts(links: dict[Key, SampleLinks]) -> dict[str, int]:
    samples = links.values()
    image = [(turn, refs) for sample in samples for turn, refs in sample.image.items()]
    patterns = defaultdict(set)
    for key, sample in links.items():
        patterns[key[:2]].add(repr((sorted(sample.image.items()), sorted(sample.dynamic.items()))))
    nearest = Counter(turn - used[-1] for sample in samples for turn, used in sample.dynamic.items() if used)
    return {
        "image_turns_with_references": len(image),
        "image_turns_citing_a_model_output": sum(_cites_output(refs) for _, refs in image),
        "image_turns_citing_only_turn_1": sum({at for at, _ in refs} == {1} for _, refs in image),
        "image_turns_citing_only_their_own_input": sum(refs == [(turn, "input")] for turn, refs in image),
        "image_turns_with_nearest_reference_3_or_more_back": sum(
            turn - refs[-1][0] >= 3 for turn, refs in image
        ),
        "samples_without_image_links": sum(not sample.image for sample in samples),
        "samples_without_output_link_or_dynamic_turn": sum(
            not sample.dynamic and not any(map(_cites_output, sample.image.values())) for sample in samples
        ),
        "tasks": len(patterns),
        "tasks_with_one_link_pattern": sum(len(found) == 1 for found in patterns.values()),
        "dynamic_turns": sum(len(sample.dynamic) for sample in samples),
        "samples_with_dynamic_turns": sum(bool(sample.dynamic) for sample in samples),
        "tasks_with_dynamic_turns": len({key[:2] for key, sample in links.items() if sample.dynamic}),
    } | {f"dynamic_turns_with_nearest_reference_{back}_back": nearest[back] for back in sorted(nearest)}


def _cites_output(refs: list[tuple[int, str]]) -> bool:
    return any(kind == "output" for _, kind in refs)


def _refuse_later(turn: int, cited: list[int], where: str) -> None:
    if any(at > turn for at in cited):
        raise InputError(f"{where}: turn {turn} cites a later turn. Mend that record.")
