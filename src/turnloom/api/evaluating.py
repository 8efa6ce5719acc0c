"""Measuring benchmarks, and models on them."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, TypedDict, TypeVar, Unpack

import msgspec
from msgspec import Meta

from turnloom.api.arguments import (
    DEFAULT_WORKSPACE,
    AnyPath,
    Count,
    Help,
    Key,
    Plugins,
    WorkspacePath,
    public,
)
from turnloom.errors import GateError, InputError, nearest
from turnloom.records.auditing import CODES, Audit, AuditSettings
from turnloom.records.base import Record
from turnloom.records.reporting import Report, RunComparison
from turnloom.records.run import ABLATIONS, HISTORIES, STRATEGIES, IllustrationSummary, RunOptions
from turnloom.records.selfplay import CategoryResult, SelfPlayOptions

Name = TypeVar("Name", bound=str)

Benchmark = Annotated[
    AnyPath | None, Help("A workspace, a release, an export or another benchmark. Default: the workspace.")
]
Spec = Annotated[
    str, Help("hf:NAME, openai:NAME, openai:NAME@URL, imug:URL or python:MODULE:OBJECT.", "--model")
]


class AccessOptions(TypedDict, total=False):
    api_key_env: Annotated[str | None, Help("The environment variable that holds the model's key.")]
    judge_api_key_env: Annotated[str | None, Help("The same for the judge.")]
    workers: Annotated[
        Annotated[int, Meta(ge=1, le=256)] | None, Help("Calls at a time. Default: 4 for a server.")
    ]
    retries: Annotated[int, Meta(ge=0, le=20), Help("Further tries after a passing failure. Default: 4.")]
    device: Annotated[
        str | None, Help("For hf: models: cpu, mps, cuda or cuda:N. Default: the best there is.")
    ]


class ModelOptions(AccessOptions, total=False):
    image_model: Annotated[str | None, Help("What draws, on an openai: model's server.")]
    judge: Annotated[str | None, Help("A model that grades pictures, written like --model.")]
    max_tokens: Annotated[Count | None, Help("The longest text reply, with reasoning. Default: up to 8,192.")]
    judge_max_tokens: Annotated[Count | None, Help("The same for the judge.")]
    reasoning_effort: Annotated[str | None, Help("For an openai: model that reasons, such as low.")]


class RunChoices(ModelOptions, total=False):
    judge_reasoning_effort: Annotated[str | None, Help("The judge's reasoning effort.")]
    best_of: Annotated[int, Meta(ge=2, le=64), Help("Candidates for best_of_n. Default: 4.")]
    split: Annotated[str | None, Help("One split of the release. Default: all.")]
    limit: Annotated[Count | None, Help("Run a fixed sample of this many items.")]
    text_only: Annotated[bool, Help("Ask for no pictures, and show the reference ones.")]
    tile_images: Annotated[bool, Help("Let an hf: model cut pictures into tiles, which is slower.")]
    imug_scoring: Annotated[bool, Help("Score choices as IMUG-Bench does, defects included.")]


class SelfPlayChoices(ModelOptions, total=False):
    prompts: Annotated[Count, Help("Prompts in each round. Default: 5,000.")]
    candidates: Annotated[int, Meta(ge=1, le=64), Help("Pictures for each prompt. Default: 8.")]
    min_score: Annotated[float, Meta(ge=0, le=10), Help("What a prompt's best must reach. Default: 7.")]
    seed: Annotated[int, Help("Fixes the examples that are shown. Default: 0.")]


class AuditResult(Audit, frozen=True):
    """An audit, and the files that were written of it. It shows itself in a notebook."""

    files: dict[str, Path] = msgspec.field(default_factory=dict)
    failure: str | None = None
    """Why it fails `fail_on`, if it does."""

    def _repr_html_(self) -> str:
        from turnloom.pages import framed
        from turnloom.stages.audit.report import render_page

        return framed(render_page(self))


class ReportResult(Report, frozen=True):
    """A report, and the files that were written of it. It shows itself in a notebook."""

    files: dict[str, Path] = msgspec.field(default_factory=dict)

    def _repr_html_(self) -> str:
        from turnloom.pages import framed
        from turnloom.stages.evaluate.reporting.page import report_page

        return framed(report_page(self))


class ComparisonResult(RunComparison, frozen=True):
    """A comparison of runs, and the files that were written of it. It shows itself in a notebook."""

    files: dict[str, Path] = msgspec.field(default_factory=dict)

    def _repr_html_(self) -> str:
        from turnloom.pages import framed
        from turnloom.stages.evaluate.comparing.files import comparison_page

        return framed(comparison_page(self))


class ProfileSummary(Record, frozen=True):
    profile: Path
    dialogues: int
    strata: int
    edges: str


class EvaluationSummary(Record, frozen=True):
    run: Path
    items: int
    calls: int
    """Those that were not stored already."""
    failed_calls: int
    turns: dict[str, int]
    """By status, over all histories."""
    notes: list[str]


class SelfPlaySummary(Record, frozen=True):
    """The last round."""

    dataset: Path
    versions: list[str]
    rows: dict[str, int]
    dropped: dict[str, int]
    categories: dict[str, CategoryResult]
    failed_calls: int
    notes: list[str]


@public
def audit(
    path: Benchmark = None,
    *,
    reference: Annotated[
        str | None, Help("Dialogues or a profile to be like, visdial or magicbrush.")
    ] = None,
    out: Annotated[AnyPath | None, Help("A folder for audit.html, audit.json and any weights.jsonl.")] = None,
    fail_on: Annotated[
        list[str] | None, Help("Exit with 1 on these findings: codes, any or release.")
    ] = None,
    scenes: Annotated[AnyPath | None, Help("CLEVR-Dialog's scenes, if not beside it.")] = None,
    run: Annotated[
        list[AnyPath] | None, Help("A run of `eval --ablations`, to show what a model loses.")
    ] = None,
    plugins: Plugins = None,
    workspace: WorkspacePath = DEFAULT_WORKSPACE,
) -> AuditResult:
    """Look for artificial dependencies and shortcuts in a multi-turn benchmark."""
    from turnloom.extensions import load_extensions
    from turnloom.stages.audit.report import apply_gates
    from turnloom.stages.audit.sources import audit_opened, open_benchmark, open_reference, write_report
    from turnloom.stages.evaluate.reporting.ablations import ablations_in
    from turnloom.workspace import Workspace, views

    path = path or Workspace.open(workspace).root
    settings = views.leading_recipe(Workspace.open(path)).audit if Workspace.exists(path) else AuditSettings()
    meanings = {"any": CODES, "release": settings.fail_on} | {code: (code,) for code in CODES}
    gates = {code for name in _names("--fail-on", fail_on or [], tuple(meanings)) for code in meanings[name]}
    extensions = load_extensions(plugins or ())
    other = None if reference is None else open_reference(reference, extensions)
    benchmark = open_benchmark(path, scenes, extensions)
    ablations, losses = ablations_in(run or [], benchmark)
    found, weights = audit_opened(path, benchmark, other, losses)
    found = msgspec.structs.replace(found, ablations=ablations)
    result = AuditResult(
        **msgspec.structs.asdict(found), files=write_report(found, weights, out) if out else {}
    )
    try:
        apply_gates(found, gates)
    except GateError as error:
        return msgspec.structs.replace(result, failure=str(error))
    return result


@public
def profile(
    path: Benchmark = None,
    *,
    out: Annotated[AnyPath, Help("The JSON file to write; the profile is named after it.")],
    about: Annotated[str, Help("Whose dialogues these are, and what they stand for.")] = "",
    fixed_length: Annotated[bool, Help("A task's rule set their lengths, so never compare those.")] = False,
    workspace: WorkspacePath = DEFAULT_WORKSPACE,
) -> ProfileSummary:
    """Summarise the structure of dialogues, for `audit --reference` or a recipe's `select.profile`."""
    from turnloom.dialogues.profiles import is_profile, profile_of, profile_text
    from turnloom.files.atomic import write_atomically
    from turnloom.stages.audit.sources import open_benchmark
    from turnloom.workspace import Workspace

    if out.exists() and not is_profile(out):
        raise InputError(f"{out} exists and is not a profile. Name another file with --out.")
    made = profile_of(open_benchmark(path or Workspace.open(workspace).root), out.stem, about, fixed_length)
    write_atomically(out, profile_text(made))
    return ProfileSummary(out, sum(stratum[-1] for stratum in made.strata), len(made.strata), made.edges)


@public
def evaluate(
    release: Annotated[
        AnyPath | None,
        Help("A release, a JSONL of items or IMUG-Bench. Default: the workspace's highest version."),
    ] = None,
    *,
    model: Spec,
    out: Annotated[AnyPath, Help("The run's folder. Name it again to resume.")],
    histories: Annotated[list[str] | None, Help("own, oracle or standalone. Default: all three.")] = None,
    ablations: Annotated[list[str] | None, Help("all, or no_image, no_history, other_history.")] = None,
    strategies: Annotated[list[str] | None, Help("all, or cot, verify, best_of_n.")] = None,
    key: Key = None,
    rescore: Annotated[bool, Help("Use only the model's stored replies.")] = False,
    same_model: Annotated[bool, Help("Keep the stored replies though the code or address changed.")] = False,
    workspace: WorkspacePath = DEFAULT_WORKSPACE,
    **options: Unpack[RunChoices],
) -> EvaluationSummary:
    """Run a model on a benchmark, under its own history, the oracle's, and none.

    No request is sent twice. A run's folder refuses another release, fewer items, and a model whose code,
    weights or address changed. Chat models take no picture from the assistant, so they get their own back in
    the next user message. A `python:` model is passed `seed`, `temperature` and `max_tokens` if it names
    them. Ablations take away the pictures or the history, or swap in another chain's. Strategies compare
    chain-of-thought, self-verification and best-of-N with a direct reply; their wording is in
    `builders/evaluation.toml`. IMUG-Bench's scoring has partial credit, weights for format, and the defect
    that "AC" is never read.
    """
    from turnloom.stages.evaluate import runs
    from turnloom.stages.evaluate.reporting.report import run_notes
    from turnloom.stages.release.versions.ledger import latest_release
    from turnloom.workspace import Workspace

    chosen = _names("--histories", ["all"] if histories is None else histories, HISTORIES)
    chosen += _names("--ablations", ablations or [], ABLATIONS)
    if not chosen:
        raise InputError(f"--histories names none. Use any of: {', '.join(HISTORIES)}.")
    access, others = _access(options)
    asked = RunOptions(
        model, histories=chosen, strategies=_names("--strategies", strategies or [], STRATEGIES), **others
    )
    if release is None or Workspace.exists(release):
        release = latest_release(Workspace.open(release or workspace))
    run = runs.evaluate(release, out, asked, access, key=key, rescore=rescore, same_model=same_model)
    statuses: dict[str, int] = dict(Counter(str(score.status) for score in run.scores).most_common())
    header = run.header
    return EvaluationSummary(
        out, header.items, run.calls_made, header.failed_calls, statuses, list(run_notes(run))
    )


@public
def report(
    run: Annotated[
        list[AnyPath], Help("The --out of `eval`, or a run in XTC-Bench's layout. Several are compared.")
    ],
    *,
    out: Annotated[
        AnyPath | None,
        Help(
            "A folder for the page and JSON, and a comparison's tables and figures. Default: one run's own."
        ),
    ] = None,
    difference: Annotated[
        Annotated[float, Meta(ge=0.001, lt=1)], Help("Say how many chains this bias needs; 0.05 is 5 points.")
    ] = 0.05,
    conversations: Annotated[AnyPath | None, Help("Test for inflation against a run on real ones.")] = None,
    weights: Annotated[AnyPath | None, Help("Test for inflation under an audit's weights.jsonl.")] = None,
    model: Annotated[str | None, Help("One of several models in XTC-Bench's layout.")] = None,
) -> ReportResult | ComparisonResult:
    """Accuracy, exposure bias and cross-task consistency with their intervals, or a comparison of runs.

    The quadrants count facts with both (AC), neither (AH), only `g` (GD) or only `u` (UD) at 0.6 or more, and
    CIR is AC / (AC + AH). For cycles, soft is the mean share of checks that pass, and hard the share of
    prompts where all do. In XTC-Bench's layout, objects are matched only by the reference's ids.
    """
    from turnloom.stages.evaluate.reporting.page import write_report
    from turnloom.stages.evaluate.reporting.report import report_of
    from turnloom.stages.evaluate.runs import is_run

    if not run:
        raise InputError("Name a run: the --out of `turnloom eval`.")
    if len(run) > 1:
        from turnloom.stages.evaluate.comparing.files import write_comparison
        from turnloom.stages.evaluate.comparing.runs import compare_runs

        if conversations or weights or model:
            raise InputError("--conversations, --weights and --model go with one run. Report each by itself.")
        found = compare_runs(run, difference)
        return ComparisonResult(
            **msgspec.structs.asdict(found), files=write_comparison(found, out) if out else {}
        )
    made = report_of(run[0], difference, conversations, weights, model)
    files = write_report(made, out or run[0]) if out or is_run(run[0]) else {}
    return ReportResult(**msgspec.structs.asdict(made), files=files)


@public
def illustrate(
    workspace: WorkspacePath,
    *,
    editor: Annotated[str, Help("What draws: openai:NAME[@URL], imug:URL or python:MODULE:OBJECT.")],
    judge: Annotated[
        str | None, Help("A chat model that checks each rubric. Default: the filter's model, where it can.")
    ] = None,
    image_model: Annotated[str | None, Help("What draws on an openai: server. Default: NAME.")] = None,
    tries: Annotated[int, Meta(ge=1, le=16), Help("Pictures to ask for before one is refused.")] = 2,
    limit: Annotated[Count | None, Help("Illustrate a fixed sample of this many items.")] = None,
    **options: Unpack[AccessOptions],
) -> IllustrationSummary:
    """Have an editing model draw the reference pictures that are missing, and check each.

    It takes the selected chains, or before a selection all that the filter has not rejected. A picture is
    kept if its surroundings are unchanged and it meets its rubric: 4 of 5 on each point from a judge, or else
    by the filter's model, which can check adding, removing, moving, swapping and recolouring, but not whether
    the picture looks natural. An illustrated item has a new id and the origin `model`, and takes its
    original's place once review allows it. A release by reference has the original.
    """
    from turnloom.pipeline import illustrating
    from turnloom.workspace import Workspace

    access, _ = _access(options)
    return illustrating.illustrate(
        Workspace.open(workspace), editor, image_model, judge, access, tries, limit
    )


@public
def selfplay(
    *,
    model: Spec,
    out: Annotated[AnyPath, Help("The folder for v1, v2 and so on. Name it again to resume.")],
    rounds: Annotated[Count, Help("Rounds in all. Later ones aim at weak slices.")] = 1,
    aim: Annotated[AnyPath | None, Help("A run on a concept suite, to tell what is weak.")] = None,
    avoid: Annotated[
        list[AnyPath] | None, Help("A release or a file of prompts not to overlap with.")
    ] = None,
    **options: Unpack[SelfPlayChoices],
) -> SelfPlaySummary:
    """Have a model propose, draw and judge, and write training sets from the result.

    A round has the configs `generation`, `caption`, `judgement` and `reflection`, in proportions of 5, 5, 3
    and 1. Later rounds aim at counting, negation and the weakest categories. `avoid` drops prompts that share
    80% of their words with a benchmark's, but not paraphrases.
    """
    from turnloom.stages.evaluate.calls import failure_notes
    from turnloom.stages.evaluate.selfplay.rounds import self_play

    access, others = _access(options)
    played = self_play(
        out, SelfPlayOptions(model, **others), access, rounds=rounds, avoid=avoid or (), aim=aim
    )
    last, versions = played[-1], [one.version for one in played]
    failed, notes = sum(failure.calls for failure in last.failures), list(failure_notes(last.failures))
    return SelfPlaySummary(
        out / last.version, versions, last.rows, last.dropped, last.categories, failed, notes
    )


def _access(options: Any) -> tuple[Any, dict[str, Any]]:
    """How models are reached, and the other options."""
    from turnloom.stages.evaluate.runs import Access

    own = {name: options.pop(name) for name in Access.__dataclass_fields__ if name in options}
    return Access(**own), options


def _names(option: str, given: list[str], known: tuple[Name, ...]) -> tuple[Name, ...]:
    names = " ".join(given).replace(",", " ").replace("-", "_").split()
    if unknown := [name for name in names if name not in (*known, "all")]:
        raise InputError(f"{option} does not know '{unknown[0]}'. {nearest(unknown[0], known)}")
    return tuple(name for name in known if name in names or "all" in names)
