"""The ground stage: a shard of scenes at a time, here or on Ray."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial

from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.extensions import Extensions
from turnloom.language import forms
from turnloom.language.english import indefinite
from turnloom.models.actors import run_with_models
from turnloom.models.readings import Detection, Nouns, View
from turnloom.models.roles import Detector, Matcher, Runtime
from turnloom.models.specs import Checkpoint, find_checkpoint
from turnloom.programs.facts import Facts
from turnloom.programs.rulebook import todays_rules
from turnloom.programs.statements import about_one, statements_of
from turnloom.records.base import Record, digest
from turnloom.records.filtering import FilterSettings
from turnloom.records.funnel import Drop
from turnloom.records.recipe import GroundSettings
from turnloom.records.scene import Finding, Scene, SceneObject, Statement
from turnloom.resources import code_hash
from turnloom.stages.ground.composites import Cutter
from turnloom.stages.ground.findings import Limits, needs_second_look, nouns_in, with_findings
from turnloom.workspace import Workspace
from turnloom.workspace.executor import LOCAL, Engine
from turnloom.workspace.tables import DROPS, GROUNDED, SCENES, Table

_SETTINGS = Table("ground_settings", GroundSettings)
# These weigh each box against "no object". The others score each label apart, and lower.
_SOFTMAX_TYPES = ("detr", "yolos", "table-transformer")
_SURE_OF_COLOR = 0.8
_LEAST_SHARE = 0.02


class GroundSummary(Record, frozen=True):
    scenes: int
    """Those with a photograph."""
    objects: int
    """Things that may be named."""
    doubts: int
    cutouts: int
    """Things whose changes can be drawn as composites."""
    skipped: dict[str, int]
    """Pictures with no boxes in which nothing usable was found, by reason."""
    detector: str
    revision: str


def last_settings(workspace: Workspace) -> GroundSettings | None:
    return next(workspace.read(_SETTINGS), None)


def ground(
    workspace: Workspace, settings: GroundSettings, device: str | None = None, engine: Engine = LOCAL
) -> Checkpoint:
    """Findings replace those of an earlier call, and change nothing that people gave. Gives the model."""
    with workspace.locked():
        shards = workspace.parts(SCENES).get("all", [])
        if not shards:
            raise InputError(f"{workspace.root} has no scenes to ground. Run `turnloom ingest` first.")
        model = find_checkpoint(settings.detector, "detector")
        fixed = digest(code_hash(__name__), todays_rules(Extensions()).name, settings, model.revision)
        keys = {shard: digest(fixed, shard) for shard in shards}
        jobs = [job for job in keys.items() if not workspace.has_shard(GROUNDED, job[1])]
        run_with_models(
            partial(_ground_shard, settings), jobs, Runtime(workspace, device), engine, "Grounding"
        )
        workspace.commit(
            {
                **{(GROUNDED, stale): [] for stale in workspace.parts(GROUNDED)},
                **{(GROUNDED, shard): [key] for shard, key in keys.items()},
                (DROPS, "ground"): list(keys.values()),
                (_SETTINGS, "all"): [workspace.write_shard(_SETTINGS, [settings])],
            }
        )
    return model


def summary_of(workspace: Workspace, model: Checkpoint) -> GroundSummary:
    scenes = objects = doubts = cutouts = 0
    for scene in workspace.read(GROUNDED):
        found = {finding.key for finding in scene.findings}
        are_doubts = [thing.crowd for thing in scene.objects if thing.key in found]
        scenes += _is_photograph(scene)
        objects += are_doubts.count(False)
        doubts += sum(are_doubts)
        cutouts += len(scene.cutouts)
    skipped = Counter(drop.reason for drop in workspace.read(DROPS, "ground"))
    return GroundSummary(
        scenes, objects, doubts, cutouts, dict(skipped.most_common()), model.name, model.revision
    )


def _ground_shard(settings: GroundSettings, runtime: Runtime, job: tuple[str, str]) -> None:
    (shard, key), workspace = job, runtime.workspace
    scenes = {scene.key: scene for scene in workspace.read_shard(SCENES, shard)}
    grounded = list(Grounder(settings, runtime).grounded(filter(_is_photograph, scenes.values())))
    drops = [
        Drop(
            "ground",
            "only_doubts" if any(each.score for each in scene.findings) else "nothing_found",
            scene.key,
        )
        for scene in grounded
        if all(thing.crowd for thing in scene.objects)
    ]
    # The scenes' shard marks the job as done, so it is written last.
    workspace.write_shard(DROPS, drops, key)
    workspace.write_shard(GROUNDED, (scenes | {scene.key: scene for scene in grounded}).values(), key)


class Grounder:
    def __init__(self, settings: GroundSettings, runtime: Runtime) -> None:
        self._settings, self._runtime, self._rules = settings, runtime, todays_rules(Extensions())
        self._detector = Detector(settings.detector, runtime)
        usual = (
            Limits(0.9, 0.5) if self._detector.checkpoint.model_type in _SOFTMAX_TYPES else Limits(0.5, 0.2)
        )
        self._limits = Limits(settings.sure_above or usual.sure, settings.doubt_above or usual.doubt)

    def grounded(self, photographs: Iterable[Scene]) -> Iterator[Scene]:
        known = (Facts(scene, self._rules) for scene in photographs)
        for group in self._runtime.in_groups(known, lambda facts: facts.view.photo, "Grounding"):
            scenes = list(self._with_statements(self._facts(self.with_findings(group))))
            if self._settings.composites:
                models = self._settings.segmenter, self._detector, self._matcher
                scenes = Cutter(*models, self._limits, self._runtime).with_cutouts(self._facts(scenes))
            yield from scenes

    def _facts(self, scenes: Iterable[Scene]) -> list[Facts]:
        return [Facts(scene, self._rules) for scene in scenes]

    def with_findings(self, scenes: Sequence[Facts]) -> list[Scene]:
        model, limits = self._detector.checkpoint, self._limits
        nouns = {} if model.labels else {facts.view.photo: nouns_in(facts) for facts in scenes}
        views = {facts: [found] for facts, found in zip(scenes, self._detect(scenes, nouns), strict=True)}
        unsure = [facts for facts in scenes if needs_second_look(facts, views[facts][0], limits)]
        for facts, found in zip(unsure, self._detect(unsure, nouns, mirrored=True), strict=True):
            views[facts].append(found)
        known = frozenset(map(self._label, model.labels)) & self._rules.lexicon.group_of.keys()
        return [
            with_findings(facts, views[facts], frozenset(nouns.get(facts.view.photo, known)), model, limits)
            for facts in scenes
        ]

    def _detect(
        self, scenes: Sequence[Facts], nouns: Mapping[str, Nouns], mirrored: bool = False
    ) -> list[list[Detection]]:
        found = self._detector.detect((facts.view.photo for facts in scenes), mirrored=mirrored, nouns=nouns)
        return [
            [replace(one, label=self._label(one.label)) for one in each if one.score >= self._limits.doubt]
            for each in found
        ]

    def _label(self, label: str) -> str:
        return self._rules.lexicon.synonyms.get(label, label)

    def _with_statements(self, scenes: Sequence[Facts]) -> Iterator[Scene]:
        """What people said of their things, and for a witness the colours that a model sees in the others."""
        colors, plans = list(self._rules.lexicon.choices["color"]), list(map(_said_and_uncolored, scenes))
        captions = tuple(f"a photo of {indefinite(f'{color} object')}" for color in colors)
        asked = [
            (facts.view.photo, View(thing.box), captions)
            for facts, (_, others) in zip(scenes, plans, strict=True)
            for thing in others
        ]
        matched = iter(self._matcher.match(asked) if asked else ())
        for facts, (said, others) in zip(scenes, plans, strict=True):
            findings = list(facts.scene.findings)
            for thing in others:
                chance, color = max(zip(next(matched), colors, strict=True))
                if chance >= _SURE_OF_COLOR:
                    said.append(about_one(forms.COLOR, "model", color, thing.label, facts))
                    model = self._matcher.checkpoint
                    findings.append(Finding(said[-1].in_words, model.name, model.revision, round(chance, 4)))
            yield replace(facts.scene, statements=tuple(said), findings=tuple(findings))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(FilterSettings().matcher, self._runtime)


def _said_and_uncolored(facts: Facts) -> tuple[list[Statement], list[SceneObject]]:
    """What people said of the things that are alone of their kind, and those whose colour is worth a look."""
    words = facts.lexicon
    alone = {
        label: things[0]
        for label, things in facts.by_label.items()
        if len(things) == 1 and not things[0].crowd
    }
    said = [
        each
        for each in statements_of(facts)
        if each.has_subject and not each.several and words.label_of(each.noun) in alone
    ]
    colored = {words.label_of(each.noun) for each in said if each.form == forms.COLOR}
    others = [
        thing
        for label, thing in alone.items()
        if label not in colored and label in words.group_of and not words.is_person(label)
    ]
    others = sorted(
        (thing for thing in others if facts.share(thing) >= _LEAST_SHARE), key=facts.share, reverse=True
    )
    # With no colour from people here, one is enough to pair the picture with another that has one.
    return said, others if colored else others[: bool(facts.scene.questions)]


def _is_photograph(scene: Scene) -> bool:
    return scene.photo is not None and not scene.rendered and not scene.excess()
