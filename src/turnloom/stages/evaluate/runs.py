"""A run's folder: making it, resuming it, and reading it back."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.files.atomic import write_atomically
from turnloom.files.logs import read_record_lines
from turnloom.files.schemas import read_versioned, validate
from turnloom.models.chat import Request
from turnloom.models.roles import open_chat
from turnloom.records.base import indented_json
from turnloom.records.item import Item
from turnloom.records.run import (
    ABLATIONS,
    RUN_FORMAT,
    Call,
    RunHeader,
    RunOptions,
    Status,
    TurnScore,
    is_too_few,
)
from turnloom.stages.evaluate.calls import (
    NOT_STORED,
    Caller,
    CallLog,
    call_log,
    failures_of,
    is_cut_off,
    stored_calls,
)
from turnloom.stages.evaluate.grading.judging import Judge
from turnloom.stages.evaluate.playing import Player, Setup
from turnloom.stages.evaluate.strategies import prompts
from turnloom.stages.evaluate.suites import Suite, open_suite
from turnloom.workspace.packaged import is_release

_NOTE = (
    "An earlier turnloom scored this run. It did not record which replies were cut off, so only empty ones "
    "count as failed here. `turnloom eval --rescore` applies today's reading of replies and pictures."
)


def from_format_1(
    folder: Path, header: RunHeader, scores: list[TurnScore]
) -> tuple[RunHeader, list[TurnScore]]:
    """Format 1 scored a failure as 0, and went on without the reply.

    Failed turns, and those that rest on one, lose their score. Nothing on disk changes.
    """
    migrated: list[TurnScore] = []
    broken: set[tuple[str, str, str]] = set()
    for row in scores:
        status: Status | None = row.status if row.status in ("failed", "judge_failed") else None
        conversation = (row.item, row.history, row.strategy)
        if conversation in broken and row.calls:
            status = "after_failure"
        elif row.calls and is_cut_off(Call("", row.reply, row.picture)):
            status = "failed"
        if status == "failed" and (row.kind, row.history) == ("chain", "own"):
            broken.add(conversation)
        migrated.append(replace(row, status=status, score=None, follow_through=None) if status else row)
    failed = []
    if migrated != scores:
        # The log does not show a judge's reply that could not be read.
        calls = stored_calls(folder).values()
        failed = [
            replace(c, error=c.error or "The reply was cut off or empty.")
            for c in calls
            if c.error or is_cut_off(c)
        ]
        turns = {(row.item, row.turn) for row in migrated if row.status in ("failed", "judge_failed")}
        failed += [Call("", error="No usable reply came.")] * (len(turns) - len(failed))
    failures = tuple(replace(failure, lasting=True) for failure in failures_of(failed))
    return replace(header, notes=(*header.notes, _NOTE), failures=failures), migrated


HEADER = "run.json"
SCORES = "scores.jsonl"

_OF_THE_MODEL = ("model", "image_model", "reasoning_effort", "tile_images")


@dataclass(frozen=True)
class Run:
    """One model's scores on one benchmark."""

    header: RunHeader
    scores: list[TurnScore]
    calls_made: int = 0


@dataclass(frozen=True)
class Access:
    """How models are reached and where they run. None of it is stored."""

    workers: int | None = None
    retries: int = 4
    api_key_env: str | None = None
    judge_api_key_env: str | None = None
    device: str | None = None


def evaluate(
    benchmark: Path,
    out: Path,
    options: RunOptions,
    access: Access,
    *,
    key: Path | None = None,
    rescore: bool = False,
    same_model: bool = False,
) -> Run:
    """Scores are a function of the stored replies, so running again resumes, and rescores."""
    options = _completed(options)
    suite = open_suite(benchmark, key, options.split, options.limit)
    if out.is_file() or ((out / SCORES).exists() and not is_run(out)):
        raise InputError(f"{out} holds something that is not a run. Name another folder with --out.")
    model = open_chat(
        options.model,
        options.image_model,
        options.tile_images,
        reasoning_effort=options.reasoning_effort,
        key_variable=access.api_key_env,
        retries=access.retries,
        device=access.device,
    )
    draws = model.draws and not options.text_only
    header = RunHeader(
        RUN_FORMAT, suite.name, suite.fingerprint, options, draws, len(suite.items), prompts(), suite.notes
    )
    with call_log(out) as log:
        old = _read_header(out) if is_run(out) and log.has_replies else None
        if old:
            _refuse_other_run(out, old, header, is_release(benchmark))
            _refuse_fewer_scores(out, old, header, suite)
        elif rescore:
            raise InputError(f"{out} lacks a reply to score. Leave out --rescore.")
        fingerprint = old.model_fingerprint if old and (rescore or same_model) else model.fingerprint
        if old and fingerprint != old.model_fingerprint:
            raise InputError(
                f"The replies in {out} may be from other code, weights or another address than today's "
                f"{options.model}. Choose another --out, or add --same-model if it is the same."
            )
        ask = Caller(log, model, fingerprint, "model", options.max_tokens, rescore)
        judge = _judge(ask, options, access, old, rescore, same_model)
        header = replace(
            header, model_fingerprint=fingerprint, judge_fingerprint=judge.fingerprint if judge else ""
        )
        if not old:
            _write_header(out, header)
        setup = Setup(suite, options, ask, draws, Judge(judge) if judge else None)
        scores = _played(setup, log, access.workers or model.workers)
        # With the run's own options, a reply is lacking only where scoring takes a new path.
        is_repeated = old and old.finished and _asked(old) == _asked(header)
        if not is_repeated and any(failure.error == NOT_STORED for failure in log.failures):
            raise InputError(f"{out} lacks a reply that these options need. Leave out --rescore to get it.")
        _write_header(out, header)  # Unfinished, so that a kill cannot pair new scores with old options.
        write_atomically(out / SCORES, msgspec.json.Encoder().encode_lines(scores))
        header = replace(header, finished=True, failures=log.failures, dropped_settings=log.dropped_settings)
        _write_header(out, header)
    return Run(header, scores, log.made)


def is_run(folder: Path) -> bool:
    return (folder / HEADER).is_file()


def read_run(folder: Path) -> Run:
    header = _read_header(folder)
    if not header.finished:
        raise InputError(f"The run in {folder} is unfinished. Give the same `turnloom eval` command again.")
    mend = "Run `turnloom eval --rescore` to write it again."
    scores = list(read_record_lines(folder / SCORES, TurnScore, mend))
    return Run(*from_format_1(folder, header, scores)) if header.format == 1 else Run(header, scores)


def _judge(
    ask: Caller, options: RunOptions, access: Access, old: RunHeader | None, rescore: bool, same_model: bool
) -> Caller | None:
    """A judge that has changed is asked afresh. One that format 1 left unidentified can still rescore."""
    if options.judge is None:
        return None
    judge = open_chat(
        options.judge,
        tile_images=options.tile_images,
        reasoning_effort=options.judge_reasoning_effort,
        key_variable=access.judge_api_key_env
        or (access.api_key_env if options.judge == options.model else None),
        retries=access.retries,
        device=access.device,
    )
    judge = ask.model if judge.name == ask.model.name else judge
    if old and old.options.judge == options.judge and (same_model or (rescore and not old.judge_fingerprint)):
        return Caller(ask.log, judge, old.judge_fingerprint, "judge", options.judge_max_tokens)
    return Caller(ask.log, judge, judge.fingerprint, "judge", options.judge_max_tokens)


def _played(setup: Setup, log: CallLog, workers: int) -> list[TurnScore]:
    items = setup.suite.items
    donors = _donors(items) if "other_history" in setup.options.histories else {}
    played = log.each(
        lambda item: list(Player(setup, item, donors.get(item.id)).scores()), items, workers, "Running items"
    )
    return _without_unsettled_edits([score for scores in played for score in scores])


def _without_unsettled_edits(scores: list[TurnScore]) -> list[TurnScore]:
    """Pixels settle wrong edits more often than right ones. Where they settle few, all wait for a judge."""
    counts = Counter((row.scorer, row.status) for row in scores)
    unsettled = [
        kind
        for kind in ("exact_edit", "open_edit")
        if is_too_few(counts[kind, "scored"], counts[kind, "unreadable"])
    ]
    return [
        replace(row, status="no_judge", score=None, follow_through=None, scorer=None)
        if row.scorer in unsettled
        else row
        for row in scores
    ]


def _asked(header: RunHeader) -> tuple[object, ...]:
    """What decides the requests of a run."""
    options = header.options
    length = options.max_tokens or Request.max_tokens
    return header.items, header.draws, {*options.histories, *options.strategies}, options.best_of, length


def _completed(options: RunOptions) -> RunOptions:
    """Add the history that each strategy or ablation is compared with."""
    histories = list(options.histories)
    if options.strategies:
        histories.append("own")
    if set(histories) & set(ABLATIONS):
        histories.append("oracle")
    return replace(
        options,
        histories=tuple(dict.fromkeys(histories)),
        strategies=tuple(dict.fromkeys(options.strategies)),
    )


def _donors(items: list[Item]) -> dict[str, Item]:
    """For each chain, the next one about another picture, of the same task if there is one."""
    chains = [item for item in items if item.kind == "chain"]
    by_task = defaultdict(list)
    for item in chains:
        by_task[item.task].append(item)
    donors: dict[str, Item] = {}
    for pool in (chains, *by_task.values()):
        for at, item in enumerate(pool):
            others = (pool[(at + step) % len(pool)] for step in range(1, len(pool)))
            if donor := next((other for other in others if other.group != item.group), None):
                donors[item.id] = donor
    return donors


def _refuse_other_run(out: Path, old: RunHeader, new: RunHeader, is_sealed: bool) -> None:
    if old.benchmark != new.benchmark or (is_sealed and old.fingerprint != new.fingerprint):
        raise InputError(f"{out} holds a run on another benchmark, {old.benchmark}. Choose another --out.")
    for name in _OF_THE_MODEL:
        if (was := getattr(old.options, name)) != getattr(new.options, name):
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"{out} holds a run of a model whose {flag} is {was}. Choose another --out.")


def _refuse_fewer_scores(out: Path, old: RunHeader, new: RunHeader, suite: Suite) -> None:
    if not old.finished:
        return
    before, now = old.options, new.options
    dropped: list[str] = sorted({*before.histories, *before.strategies} - {*now.histories, *now.strategies})
    if items := {row.item for row in read_run(out).scores} - {item.id for item in suite.items}:
        dropped.append(f"{len(items):,} of its {old.items:,} items (--limit, --split, --key)")
    if before.judge and not now.judge:
        dropped.append(f"--judge {before.judge}")
    if old.draws and not new.draws:
        dropped.append("the model's pictures")
    if dropped:
        raise InputError(
            f"{out} holds a finished run, and would lose the scores of: {', '.join(dropped)}. "
            "Keep those in the command, or choose another --out."
        )


def _read_header(folder: Path) -> RunHeader:
    path = folder / HEADER
    if not path.is_file():
        raise InputError(f"{folder} is not a run: it has no {HEADER}. Name the --out of `turnloom eval`.")
    document = read_versioned(path, "run", RUN_FORMAT)
    return msgspec.convert(document, RunHeader, strict=False)


def _write_header(out: Path, header: RunHeader) -> None:
    validate("run", header, str(out / HEADER))
    write_atomically(out / HEADER, indented_json(header))
