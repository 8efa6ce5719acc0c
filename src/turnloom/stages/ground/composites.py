"""Gives scenes their cutouts, and keeps only those whose composites the models see as they are meant."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from turnloom.drawing.composites import PAINTS
from turnloom.language.english import indefinite
from turnloom.models.readings import Detection, View, overlap
from turnloom.models.roles import Detector, Matcher, Runtime, Segmenter
from turnloom.programs.composites import Shift, copy_stroke, erase_stroke, paint_stroke
from turnloom.programs.facts import Facts
from turnloom.programs.values import Stroke
from turnloom.records.base import unit_hash
from turnloom.records.scene import Box, Cutout, Finding, Scene, SceneObject
from turnloom.stages.ground.cutouts import cutouts_in, editable
from turnloom.stages.ground.findings import Limits

_SURE_OF_OUTLINE = 0.9
_SURE_OF_PAINT = 0.6
_SAME_PLACE, _NEAR = 0.6, 0.2


class Cutter:
    def __init__(
        self, segmenter: str, detector: Detector, matcher: Matcher, limits: Limits, runtime: Runtime
    ) -> None:
        self._segmenter_name, self._runtime = segmenter, runtime
        self._detector, self._matcher, self._limits = detector, matcher, limits

    def with_cutouts(self, scenes: Sequence[Facts]) -> list[Scene]:
        outlined = list(self._with_masks(scenes))
        found = [
            (facts, facts.objects[cutout.key], cutout)
            for facts in outlined
            if any(thing.mask for thing in editable(facts))
            for cutout in cutouts_in(self._runtime.pictures.load(facts.view.photo), facts)
        ]
        pasted = self._checked_pastes([each for each in found if each[2].patch])
        painted = self._checked_paints([each for each in found if each[2].paints])
        cutouts: dict[Facts, list[Cutout]] = {facts: [] for facts in outlined}
        for facts, thing, cutout in found:
            spots, patch = pasted.get((facts, thing.key), ((), None))
            paints = cutout.paints if (facts, thing.key) in painted else ()
            if spots or patch or paints:
                cutouts[facts].append(replace(cutout, spots=spots, patch=patch, paints=paints))
        return [replace(facts.scene, cutouts=tuple(own)) for facts, own in cutouts.items()]

    def _with_masks(self, scenes: Sequence[Facts]) -> Iterator[Facts]:
        bare = [
            [thing for thing in editable(facts) if not thing.mask and self._segmenter_name]
            for facts in scenes
        ]
        asked = [
            (facts.view.photo, thing.box, facts.size)
            for facts, things in zip(scenes, bare, strict=True)
            for thing in things
        ]
        outlines = iter(self._segmenter.outline(asked) if asked else ())
        for facts, things in zip(scenes, bare, strict=True):
            objects, findings = dict(facts.objects), list(facts.scene.findings)
            for thing, outline in zip(things, outlines, strict=False):
                if outline.mask and outline.score >= _SURE_OF_OUTLINE:
                    objects[thing.key], model = replace(thing, mask=outline.mask), self._segmenter.checkpoint
                    findings.append(
                        Finding(f"mask of {thing.key}", model.name, model.revision, round(outline.score, 4))
                    )
            scene = replace(facts.scene, objects=tuple(objects.values()), findings=tuple(findings))
            yield Facts(scene, facts.rules) if things else facts

    def _checked_pastes(
        self, found: Sequence[tuple[Facts, SceneObject, Cutout]]
    ) -> dict[tuple[Facts, str], tuple[tuple[Shift, ...], Shift | None]]:
        """One picture shows all of a cutout: the thing is erased, and stands in each of its spots."""
        asked = []
        for facts, thing, cutout in found:
            assert cutout.patch
            strokes = (
                erase_stroke(thing, cutout.patch),
                *(copy_stroke(thing, spot) for spot in cutout.spots),
            )
            nouns = None if self._detector.checkpoint.labels else (thing.label,)
            asked += [(facts.view.photo, view, nouns) for view in (View(), _edited(strokes))]
        readings, checked = iter(self._detector.read(asked)), {}
        for facts, thing, cutout in found:
            before, after = (self._of_its_kind(next(readings), thing, facts) for _ in range(2))
            places = {spot: _shifted(thing.box, spot) for spot in cutout.spots}
            known = (*places.values(), *(one.box for one in before if overlap(one.box, thing.box) < _NEAR))
            strays = [one for one in after if not any(overlap(one.box, box) > _NEAR for box in known)]
            # Where the detector misses the thing itself, its silence would prove nothing.
            if self._sees(before, thing.box) and not strays:
                spots = tuple(spot for spot, box in places.items() if self._sees(after, box))
                checked[facts, thing.key] = spots, cutout.patch
        return checked

    def _checked_paints(self, found: Sequence[tuple[Facts, SceneObject, Cutout]]) -> set[tuple[Facts, str]]:
        """One colour stands for all, since each covers the same pixels."""
        colors, asked, tried = [*PAINTS, "black", "white", "gray", "brown"], [], []
        for facts, thing, cutout in found:
            tried.append(min(cutout.paints, key=lambda color: unit_hash(thing.box, color)))
            view = _edited((paint_stroke(thing, cutout.tone, tried[-1]),), thing.box)
            captions = (f"a photo of {indefinite(f'{color} object')}" for color in colors)
            asked.append((facts.view.photo, view, tuple(captions)))
        return {
            (facts, thing.key)
            for (facts, thing, _), color, chances in zip(
                found, tried, self._matcher.match(asked), strict=True
            )
            if chances[colors.index(color)] >= _SURE_OF_PAINT
        }

    def _of_its_kind(self, found: Sequence[Detection], thing: SceneObject, facts: Facts) -> list[Detection]:
        label_of = facts.lexicon.label_of
        likely = (one for one in found if one.score >= self._limits.doubt)
        return [one for one in likely if label_of(one.label) == label_of(thing.label)]

    def _sees(self, found: Sequence[Detection], box: Box) -> bool:
        return any(one.score >= self._limits.sure and overlap(one.box, box) > _SAME_PLACE for one in found)

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self._segmenter_name, self._runtime)


def _edited(strokes: Sequence[Stroke], crop: Box | None = None) -> View:
    return View(crop, edits=msgspec.json.encode(strokes).decode())


def _shifted(box: Box, shift: Shift) -> Box:
    return box[0] + shift[0], box[1] + shift[1], box[2], box[3]
