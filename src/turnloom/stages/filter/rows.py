"""The filter on plain VQA rows."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from turnloom.errors import InputError
from turnloom.files.atomic import refuse_overwrite, write_atomically
from turnloom.files.pictures import load_picture
from turnloom.files.schemas import validate
from turnloom.files.text import file_sha256, read_json_lines
from turnloom.models.actors import run_with_models
from turnloom.models.roles import Runtime, by_pictures
from turnloom.progress import notice
from turnloom.records.base import Record
from turnloom.records.filtering import Check, FilterSettings
from turnloom.records.scene import Premise
from turnloom.stages.filter.checks import CheckScore, sentence
from turnloom.stages.filter.scorer import PicturePremise, PremiseScorer, filter_settings
from turnloom.stages.filter.thresholds import Thresholds, thresholds_for
from turnloom.workspace import Workspace
from turnloom.workspace.executor import LOCAL

_UNKNOWN = 0.5
_PICTURES_PER_JOB = 128


class ScoreSummary(Record, frozen=True):
    """`kept` includes `referred`."""

    out: str
    rows: int
    kept: int
    rejected: int
    referred: int
    probes_run: int
    models: dict[str, str]


def score_rows(
    file: Path,
    out: Path,
    cache_root: Path,
    *,
    images: Path | None = None,
    model: str | None = None,
    device: str | None = None,
    reject_above: float | None = None,
    review_above: float | None = None,
) -> ScoreSummary:
    """Write the rows of `file` to `out`, each with its ambiguity and outcome. Readings go in `cache_root`."""
    # Scored in place, the rows keep all their fields.
    if out.resolve() != file.resolve():
        refuse_overwrite(out, "a file of scored rows", rb'\A\{.*"ambiguity": .*"filter": \{"outcome": ')
    rows, paths = zip(*_rows(file, images), strict=True)
    names = {path: file_sha256(path) for path in dict.fromkeys(paths)}
    path_of = {name: path for path, name in names.items()}
    premises = [_premise(row, names[path]) for row, path in zip(rows, paths, strict=True)]
    workspace = Workspace.open_or_create(cache_root)
    with workspace.locked():
        settings = filter_settings(workspace, model)
        given = FilterSettings(reject_below=_limit(reject_above), review_below=_limit(review_above))
        thresholds = thresholds_for(workspace, settings).with_settings(given)
        groups = by_pictures(premises, lambda one: one.picture, _PICTURES_PER_JOB)
        jobs = [(group, {one.picture: path_of[one.picture].absolute() for one in group}) for group in groups]
        work = partial(_score_job, settings, thresholds)
        done = run_with_models(work, jobs, Runtime(workspace, device), LOCAL, "Scoring")
    verdicts = {premise: verdict for job in done for premise, verdict in job.verdicts.items()}
    scored = [row | verdicts[premise] for row, premise in zip(rows, premises, strict=True)]
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in scored)
    write_atomically(out, lines.encode(errors="backslashreplace"))
    if unprobed := sum(row["filter"]["reason"] == "not_probed" for row in scored):
        notice(f"{settings.model} could not answer for {unprobed:,} rows, which are referred to people.")
    totals = Counter(row["filter"]["outcome"] for row in scored)
    kept = len(scored) - totals["reject"]
    probes_run = sum(job.probes_run for job in done)
    models = {name: revision for job in done for name, revision in job.models.items()}
    return ScoreSummary(str(out), len(scored), kept, totals["reject"], totals["review"], probes_run, models)


class _Scored(NamedTuple):
    verdicts: dict[PicturePremise, dict[str, Any]]
    probes_run: int
    models: dict[str, str]


def _score_job(
    settings: FilterSettings,
    thresholds: Thresholds,
    runtime: Runtime,
    job: tuple[Sequence[PicturePremise], Mapping[str, Path]],
) -> _Scored:
    premises, paths = job
    scorer = PremiseScorer(settings, replace(runtime, load=lambda name: load_picture(paths[name])))
    verdicts = {one: _verdict(scores, thresholds) for one, scores in scorer.score(premises).items()}
    return _Scored(verdicts, scorer.probes_run, scorer.revisions)


def _rows(file: Path, images: Path | None) -> Iterator[tuple[dict[str, Any], Path]]:
    @cache
    def locate(name: str) -> Path | None:
        folders = [images] if images else [file.parent, Path()]
        places = (folder / form for form in (name, PureWindowsPath(name).as_posix()) for folder in folders)
        # Unlike Path.is_file, this takes a name that is too long for a missing file.
        return next((place for place in places if os.path.isfile(place)), None)  # noqa: PTH113

    number = 0
    for number, row in read_json_lines(file):
        where = f"{file}, line {number}"
        if isinstance(row, list):
            raise InputError(f"{where}: a JSON list. Put one object on each line.")
        validate("question", row, where)
        if (path := locate(row["image"])) is None:
            raise InputError(
                f"{where}: there is no picture {row['image'][:200]!r} in {images or file.parent}. "
                "Mend the path, or name its folder with --images."
            )
        yield row, path
    if not number:
        raise InputError(f"{file} has no rows. Each line needs an object with `image` and `question`.")


def _premise(row: dict[str, Any], picture: str) -> PicturePremise:
    premise = Premise("answer", value=_text(row.get("answer")), question=_text(row["question"]))
    return PicturePremise(picture, premise, human_answers=tuple(map(_text, row.get("human_answers") or ())))


def _text(value: object) -> str:
    """
    >>> [_text(value) for value in (None, True, 2.0, 0, " a  dog ")]
    ['', 'yes', '2', '0', 'a dog']
    """
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
    return " ".join(text.encode(errors="replace").decode().split())


def _limit(ambiguity: float | None) -> dict[Check, float] | None:
    return None if ambiguity is None else dict.fromkeys(("answer", "agreement"), round(1 - ambiguity, 9))


def _verdict(scores: Sequence[CheckScore], thresholds: Thresholds) -> dict[str, Any]:
    weakest = thresholds.weakest(scores)
    outcome = thresholds.outcome(weakest)
    clarity = next(one.score for one in scores if one.check in ("answer", "agreement"))
    return {
        "ambiguity": _UNKNOWN if clarity is None else round(1 - clarity, 6),
        "reject": outcome == "reject",
        "filter": {
            "outcome": outcome,
            "reason": "" if outcome == "keep" else weakest.reason,
            "detail": sentence(weakest),
            "score": None if weakest.score is None else round(weakest.score, 6),
        },
    }
