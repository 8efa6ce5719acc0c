"""A run's folder: making it, resuming it, and reading it back."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from turnloom.errors import InputError
from turnloom.evaluate.calls import call_log
from turnloom.evaluate.judging import Judge
from turnloom.evaluate.models import open_model
from turnloom.evaluate.playing import Player, Setup
from turnloom.evaluate.prompts import prompts
from turnloom.evaluate.suites import open_suite
from turnloom.files.atomic import write_atomically
from turnloom.files.schemas import read_versioned, validate
from turnloom.files.text import read_json_lines
from turnloom.records.item import Item
from turnloom.records.run import ABLATIONS, RUN_FORMAT, RunHeader, RunOptions, TurnScore

HEADER = "run.json"
SCORES = "scores.jsonl"


@dataclass(frozen=True)
class Run:
    header: RunHeader
    scores: list[TurnScore]


@dataclass(frozen=True)
class Outcome:
    run: Run
    calls_made: int
    failures: Counter[str]


def evaluate(
    benchmark: Path,
    out: Path,
    options: RunOptions,
    *,
    key: Path | None = None,
    workers: int | None = None,
    retries: int = 4,
    rescore: bool = False,
) -> Outcome:
    """Scores are a function of the stored replies, so running again resumes, and rescores."""
    options = _completed(options)
    suite = open_suite(benchmark, key, options.split, options.limit)
    model = open_model(options.model, options.image_model, options.tile_images)
    judge = open_model(options.judge, tile_images=options.tile_images) if options.judge else None
    judge = model if judge and judge.name == model.name else judge
    draws = model.draws and not options.text_only
    header = RunHeader(
        RUN_FORMAT, suite.name, suite.fingerprint, options, draws, len(suite.items), prompts(), suite.notes
    )
    _refuse_other_contents(out, header)
    with call_log(out, retries) as log:
        if not (out / HEADER).is_file():
            _write_header(out, header)
        ask = partial(log.ask, model, stored_only=rescore)
        setup = Setup(suite, options, ask, draws, Judge(partial(log.ask, judge)) if judge else None)
        donors = _donors(suite.items) if "other_history" in options.histories else {}
        played = log.each(
            lambda item: list(Player(setup, item, donors.get(item.id)).scores()),
            suite.items,
            workers or model.workers,
            "Running items",
        )
        run = Run(replace(header, finished=True), [score for scores in played for score in scores])
        _write_header(out, header)  # Unfinished, so that a kill cannot pair new scores with old options.
        write_atomically(out / SCORES, msgspec.json.Encoder().encode_lines(run.scores))
        _write_header(out, run.header)
    if log.failures and not any(score.reply or score.picture for score in run.scores):
        raise InputError(f"Every call to {options.model} failed, the first with: {log.failures[0]}")
    return Outcome(run, log.made, Counter(log.failures))


def is_run(folder: Path) -> bool:
    return (folder / HEADER).is_file()


def read_run(folder: Path) -> Run:
    header = _read_header(folder)
    if not header.finished:
        raise InputError(f"The run in {folder} is unfinished. Give the same `turnloom eval` command again.")
    scores = []
    for number, document in read_json_lines(folder / SCORES):
        try:
            scores.append(msgspec.convert(document, TurnScore))
        except msgspec.ValidationError as error:
            raise InputError(
                f"{folder / SCORES}, line {number}: {error}. Run `turnloom eval --rescore` to write it again."
            ) from error
    return Run(header, scores)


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


def _refuse_other_contents(out: Path, header: RunHeader) -> None:
    if is_run(out):
        old = _read_header(out)
        if (old.options.model, old.benchmark) != (header.options.model, header.benchmark):
            raise InputError(
                f"{out} holds a run of {old.options.model} on {old.benchmark}. Choose another --out."
            )
    elif out.is_file() or (out / SCORES).exists():
        raise InputError(f"{out} holds something that is not a run. Name another folder with --out.")


def _read_header(folder: Path) -> RunHeader:
    path = folder / HEADER
    if not path.is_file():
        raise InputError(f"{folder} is not a run: it has no {HEADER}. Name the --out of `turnloom eval`.")
    document = read_versioned(path, "run", RUN_FORMAT)
    return msgspec.convert(document, RunHeader, strict=False)


def _write_header(out: Path, header: RunHeader) -> None:
    validate("run", header, str(out / HEADER))
    write_atomically(out / HEADER, msgspec.json.format(msgspec.json.encode(header), indent=1) + b"\n")
