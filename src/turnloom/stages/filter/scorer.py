"""Scores premises with three models: one answers questions, one finds boxes, one looks at crops."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from msgspec.structs import replace

from turnloom.models.readings import Detection, Reading, View
from turnloom.models.roles import Answerer, Detector, Matcher, Reader, Runtime
from turnloom.records.filtering import FilterSettings
from turnloom.records.scene import Premise
from turnloom.stages.filter.answers import LEAST_HUMAN_ANSWERS, agreement
from turnloom.stages.filter.checks import CheckScore, Evidence, crop_probe, needs_second_count, scores_of
from turnloom.stages.filter.detections import detector_label
from turnloom.stages.filter.probes import probes_of, rival_names
from turnloom.workspace import Workspace, views

Model = TypeVar("Model", bound=Reader[Any, Any])

DEFAULT_MODEL = "Salesforce/blip-vqa-base"
OBJECT_KINDS = ("visible", "unique", "absent", "count")


@dataclass(frozen=True)
class PicturePremise:
    """A premise about one picture, with what its source adds."""

    picture: str
    premise: Premise
    rendered: bool = False
    """The picture is no photograph, so the models that know only photographs stay out."""
    human_answers: tuple[str, ...] = ()
    is_a_finding: bool = False
    """A detector may have proposed it, so the other models must pass it by themselves too."""

    @property
    def needs_model(self) -> bool:
        return len(self.human_answers) < LEAST_HUMAN_ANSWERS


def filter_settings(workspace: Workspace, model: str | None = None) -> FilterSettings:
    """The leading recipe's, with the answerer named as outcomes and calibrations name it."""
    settings = views.leading_recipe(workspace).filter
    return replace(settings, model=(model or settings.model or DEFAULT_MODEL).removeprefix("hf:"))


class PremiseScorer:
    """Looks a model up only if some premise needs it, and keeps it from one call to the next."""

    def __init__(self, settings: FilterSettings, runtime: Runtime) -> None:
        self._settings, self._runtime = settings, runtime
        self._models: dict[type, Any] = {}

    @property
    def answerer(self) -> Answerer:
        return self._model(Answerer, self._settings.model or DEFAULT_MODEL)

    @property
    def probes_run(self) -> int:
        return sum(model.queries_run for model in self._models.values())

    @property
    def revisions(self) -> dict[str, str]:
        """Of each model that was consulted."""
        return {model.checkpoint.name: model.checkpoint.revision for model in self._models.values()}

    def score(self, premises: Iterable[PicturePremise]) -> dict[PicturePremise, list[CheckScore]]:
        """The scores of each premise. People's answers, where there are enough, settle it with no model."""
        distinct = dict.fromkeys(premises)
        scores = {
            one: [CheckScore(one.premise, "agreement", agreement(one.human_answers, one.premise.value))]
            for one in distinct
            if not one.needs_model
        }
        probed = [one for one in distinct if one.needs_model]
        # First, so that an unusable detector is refused before any model has run.
        labels = self._detector_labels(probed)
        for group in self._runtime.in_groups(probed, lambda one: one.picture, "Probing"):
            evidence = self._answer(group)
            if own := {one: labels[one] for one in group if one in labels}:
                self._detect(evidence, own)
            if self._settings.matcher:
                self._match(evidence)
            scores |= {one: list(scores_of(one.premise, seen)) for one, seen in evidence.items()}
        return scores

    def _model(self, role: type[Model], spec: str) -> Model:
        if role not in self._models:
            self._models[role] = role(spec, self._runtime, self._settings.precision)
        return self._models[role]

    def _answer(self, premises: Sequence[PicturePremise]) -> dict[PicturePremise, Evidence]:
        plans = {one: probes_of(one.premise) for one in premises}
        asked = [
            (one.picture, probe)
            for one, plan in plans.items()
            for probe in (plan.main, *plan.others.values(), plan.count)
            if probe
        ]
        readings = iter(self.answerer.answer(asked))
        evidence = {}
        for one, plan in plans.items():
            main = next(readings)
            others = {name: reading for name in plan.others if (reading := next(readings))}
            # A value cannot be weighed against a rival of which the model said nothing.
            lacks_rival = one.premise.kind != "answer" and len(others) < len(plan.others)
            count = next(readings) if plan.count else None
            evidence[one] = Evidence(
                None if lacks_rival else main, others, count, is_a_finding=one.is_a_finding
            )
        return evidence

    def _detector_labels(self, premises: Sequence[PicturePremise]) -> dict[PicturePremise, str | None]:
        """The premises that go to the detector, each with its word for the label, if it has one."""
        labels = {}
        for one in premises:
            premise = one.premise
            if self._settings.detector and premise.kind in OBJECT_KINDS and not one.rendered:
                known = self._model(Detector, self._settings.detector).checkpoint.labels
                label = detector_label(premise.label, known)
                if label or (premise.kind == "visible" and premise.box):
                    labels[one] = label
        return labels

    def _detect(
        self, evidence: Mapping[PicturePremise, Evidence], labels: Mapping[PicturePremise, str | None]
    ) -> None:
        detector = self._model(Detector, self._settings.detector)
        for one, found in zip(labels, detector.detect(one.picture for one in labels), strict=True):
            evidence[one].everything, evidence[one].found = found, _labelled(found, labels[one])
        doubtful = [one for one in labels if needs_second_count(one.premise, evidence[one])]
        mirrored = detector.detect((one.picture for one in doubtful), mirrored=True)
        for one, found in zip(doubtful, mirrored, strict=True):
            evidence[one].found_mirrored = _labelled(found, labels[one])

    def _match(self, evidence: Mapping[PicturePremise, Evidence]) -> None:
        probes = [
            (one, field, probe)
            for one, seen in evidence.items()
            for field, probe in (
                ("crop", crop_probe(one.premise, seen)),
                ("renamed", rival_names(one.premise)),
            )
            if probe and not one.rendered
        ]
        if probes:
            asked = ((one.picture, View(one.premise.box), probe.captions) for one, _, probe in probes)
            matched = self._model(Matcher, self._settings.matcher).match(asked)
            for (one, field, probe), chances in zip(probes, matched, strict=True):
                setattr(evidence[one], field, Reading(chances, probe.options))


def _labelled(detections: Sequence[Detection], label: str | None) -> list[Detection] | None:
    return None if label is None else [one for one in detections if one.label == label]
