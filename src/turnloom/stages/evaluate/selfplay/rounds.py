"""Rounds of self-play. Each is a version, `v1`, `v2` and so on, that never changes once it is written."""

import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import msgspec

from turnloom import progress
from turnloom.errors import GateError, InputError
from turnloom.files.schemas import validate
from turnloom.files.text import file_sha256, read_json
from turnloom.models.roles import open_chat
from turnloom.records.base import indented_json
from turnloom.records.run import is_too_few
from turnloom.records.selfplay import CategoryResult, SelfPlayOptions, SelfPlayRound
from turnloom.stages.evaluate.calls import Caller, call_log, failure_notes
from turnloom.stages.evaluate.reporting.consistency import concept_facts, consistency_of
from turnloom.stages.evaluate.runs import Access, read_run
from turnloom.stages.evaluate.selfplay.overlap import PromptIndex, benchmark_prompts
from turnloom.stages.evaluate.selfplay.roles import Solved, propose, solve, wording
from turnloom.stages.evaluate.selfplay.training import card_of, training_rows, write_set

_FORMAT = 1
_ROUND = "round.json"
_WORK = "calls"
_FIRST_AIMS = ("counting", "negation")
_OTHER_AIMS = 3
_CATEGORY_OF_SLICE = {
    "object": "general_object",
    "attribute": "general_object",
    "relation": "spatial_reasoning",
}


def self_play(
    out: Path,
    options: SelfPlayOptions,
    access: Access,
    *,
    rounds: int = 1,
    avoid: Sequence[Path] = (),
    aim: Path | None = None,
) -> list[SelfPlayRound]:
    """Play until `out` has `rounds` versions. `aim` is a run on a concept suite."""
    model = open_chat(
        options.model,
        options.image_model,
        reasoning_effort=options.reasoning_effort,
        key_variable=access.api_key_env,
        retries=access.retries,
        device=access.device,
    )
    if not model.draws:
        raise InputError(f"{options.model} cannot draw. Add --image-model, or name a model that can.")
    judge = model
    if options.judge:
        judge = open_chat(
            options.judge, key_variable=access.judge_api_key_env, retries=access.retries, device=access.device
        )
    avoided: dict[str, set[str]] = {}
    for path in avoid:
        avoided.setdefault(path.resolve().name, set()).update(benchmark_prompts(path))
    measured = _measured_weakness(aim) if aim else {}
    with call_log(out / _WORK) as log:
        played = _played(out)
        _refuse_leaks(out, played, rounds, avoided)
        ask = Caller(log, model, model.fingerprint, "model", options.max_tokens)
        grade = Caller(log, judge, judge.fingerprint, "judge", options.judge_max_tokens)
        if len(played) >= rounds:
            progress.notice(
                f"{out} has {len(played)} rounds already. Give --rounds {len(played) + 1} for more."
            )
        while len(played) < rounds:
            game = _Game(ask, grade, options, access.workers or model.workers)
            quotas = _quotas(options.prompts, _weakness(played) | measured, is_aimed=bool(played or aim))
            played.append(game.play(out, quotas, avoided, played))
    return played


class _Game:
    def __init__(self, ask: Caller, judge: Caller, options: SelfPlayOptions, workers: int) -> None:
        self._ask, self._judge, self._options, self._workers = ask, judge, options, workers
        self._log = ask.log
        self._dropped = Counter[str]()

    def play(
        self, out: Path, quotas: Mapping[str, int], avoided: Mapping[str, set[str]], past: list[SelfPlayRound]
    ) -> SelfPlayRound:
        version, options = f"v{len(past) + 1}", self._options
        self._log.used.clear()
        solved = self._log.each(
            lambda job: solve(self._ask, self._judge, job[0], job[1], options.candidates),
            self._prompts(version, quotas, avoided, past),
            self._workers,
            "Drawing and judging",
        )
        failures = self._log.failures
        failed = sum(failure.calls for failure in failures)
        # A version is never rewritten, so it must not be thinned by an outage.
        if is_too_few(len(self._log.used) - failed, failed) or not all(one.lasting for one in failures):
            raise GateError(
                "\n".join([f"{version} is not written; no reply is lost.", *failure_notes(failures)])
            )
        kept = [one for one in solved if one.candidates and one.candidates[0].score >= options.min_score]
        self._dropped["best_below_min_score"] = sum(bool(one.candidates) for one in solved) - len(kept)
        dropped = dict(sum((one.dropped for one in solved), +self._dropped))
        if not kept:
            raise GateError(f"None of {len(solved):,} prompts was kept; dropped: {dropped}.")
        sets, draft = training_rows(kept), out / _WORK / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        files = {f"{name}/train.parquet": rows for name, rows in sets.items() if rows}
        for name, rows in files.items():
            write_set(rows, out / _WORK, draft / name)
        round_ = SelfPlayRound(
            *(_FORMAT, version, options, {name: len(prompts) for name, prompts in avoided.items()}),
            categories={name: _result(name, asked, solved, kept) for name, asked in quotas.items()},
            dropped=dropped,
            rows={name: len(rows) for name, rows in sets.items()},
            files={name: file_sha256(draft / name) for name in files},
            prompts=tuple(one.prompt for one in solved),
            failures=failures,
            dropped_settings=self._log.dropped_settings,
        )
        validate("selfplay", round_, version)
        (draft / _ROUND).write_bytes(indented_json(round_))
        (draft / "README.md").write_text(card_of(round_), encoding="utf-8")
        draft.rename(out / version)
        return round_

    def _prompts(
        self,
        version: str,
        quotas: Mapping[str, int],
        avoided: Mapping[str, set[str]],
        past: list[SelfPlayRound],
    ) -> list[tuple[str, str]]:
        benchmarks = PromptIndex(prompt for prompts in avoided.values() for prompt in prompts)
        proposals = self._log.each(
            lambda name: propose(
                self._ask, name, quotas[name], f"{self._options.seed} {version}", benchmarks
            ),
            list(quotas),
            self._workers,
            f"Proposing for {version}",
        )
        seen, jobs = PromptIndex(prompt for round_ in past for prompt in round_.prompts), []
        for category, (prompts, dropped) in zip(quotas, proposals, strict=True):
            self._dropped += dropped
            for prompt in prompts:
                if seen.overlaps(prompt):
                    self._dropped["repeated_prompt"] += 1
                else:
                    seen.add(prompt)
                    jobs.append((category, prompt))
        return jobs


def _refuse_leaks(
    out: Path, played: Sequence[SelfPlayRound], rounds: int, avoided: Mapping[str, set[str]]
) -> None:
    """What one round kept out stays out, and no round is passed off as free of what it never avoided."""
    before = played[-1].avoided.keys() if played else set()
    if len(played) < rounds and (forgotten := before - avoided.keys()):
        raise InputError(f"The rounds in {out} keep out {min(forgotten)}. Name it with --avoid again.")
    if len(played) >= rounds and (unheeded := avoided.keys() - before):
        raise InputError(f"The rounds in {out} did not keep out {min(unheeded)}. Choose another --out.")


def _quotas(total: int, weakness: Mapping[str, float], is_aimed: bool) -> dict[str, int]:
    """Even over the ten categories. Aimed, half goes to counting and negation, half to the weakest others.

    >>> _quotas(12, {"portrait": 0.6, "stylization": 0.1, "counting": 0.9}, is_aimed=True)
    {'counting': 3, 'negation': 3, 'portrait': 5, 'stylization': 1}
    """
    weights = {name: 1.0 for name in wording()["categories"] if name != "negation"}
    if is_aimed:
        others = sorted(set(weakness) - set(_FIRST_AIMS), key=lambda name: (-weakness[name], name))[
            :_OTHER_AIMS
        ]
        weights = {name: weakness[name] for name in others if weakness[name] > 0}
        weights = dict.fromkeys(_FIRST_AIMS, sum(weights.values()) / len(_FIRST_AIMS) or 1.0) | weights
    exact = {name: total * weight / sum(weights.values()) for name, weight in weights.items()}
    quotas = {name: int(share) for name, share in exact.items()}
    for name in sorted(exact, key=lambda name: quotas[name] - exact[name])[: total - sum(quotas.values())]:
        quotas[name] += 1
    return {name: count for name, count in quotas.items() if count}


def _weakness(played: Sequence[SelfPlayRound]) -> dict[str, float]:
    """How far each category's latest mean score is from full marks, from 0 to 1."""
    results = ((name, result.mean_score) for round_ in played for name, result in round_.categories.items())
    return {name: 1 - score / 10 for name, score in results if score is not None}


def _measured_weakness(run: Path) -> dict[str, float]:
    slices = consistency_of(concept_facts(read_run(run).scores))
    if not slices:
        raise InputError(f"{run} has no concept items that were drawn. Aim with a run on a concept suite.")
    weakest_last = sorted(slices, key=lambda row: -row.g.value)
    return {
        _CATEGORY_OF_SLICE[row.name]: 1 - row.g.value
        for row in weakest_last
        if row.name in _CATEGORY_OF_SLICE
    }


def _result(category: str, asked: int, solved: Sequence[Solved], kept: Sequence[Solved]) -> CategoryResult:
    own = [one for one in solved if one.category == category]
    scores = [candidate.score for one in own for candidate in one.candidates]
    mean = round(fmean(scores), 2) if scores else None
    return CategoryResult(asked, len(own), sum(one.category == category for one in kept), mean)


def _played(out: Path) -> list[SelfPlayRound]:
    played: list[SelfPlayRound] = []
    while (folder := out / f"v{len(played) + 1}").exists():
        document = read_json(folder / _ROUND)
        validate("selfplay", document, str(folder / _ROUND))
        played.append(msgspec.convert(document, SelfPlayRound, strict=False))
    return played
