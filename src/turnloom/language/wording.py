"""The sentences in `builders/wording/`: prompts, rubric points and fixed phrases."""

import tomllib
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from turnloom.errors import InputError
from turnloom.language.english import capitalised
from turnloom.resources import data_folder


@cache
def _tables() -> dict[str, dict[str, Any]]:
    tables: dict[str, dict[str, Any]] = {"prompts": {}, "rubrics": {}, "phrases": {}}
    for path in sorted((data_folder("builders") / "wording").glob("*.toml")):
        for name, table in tomllib.loads(path.read_text(encoding="utf-8")).items():
            tables[name].update(table)
    return tables


def all_wordings() -> dict[str, list[str]]:
    return _tables()["prompts"]


def add_wordings(template: str, wordings: Sequence[str]) -> None:
    """Give a new template its wordings, with slots in braces. A chain picks one of them for each turn."""
    if isinstance(wordings, str) or not wordings:
        raise InputError(f"The template '{template}' needs a list of wordings.")
    if all_wordings().setdefault(template, list(wordings)) != list(wordings):
        raise InputError(f"There is a template called '{template}' already. Choose another name.")


def prompt(template: str, variant: int, /, **slots: object) -> str:
    """One wording of a template; any integer picks one. The nameless template is a source's own `text`."""
    wordings = all_wordings()[template] if template else ["{text}"]
    return capitalised(wordings[variant % len(wordings)].format_map(slots))


@lru_cache(maxsize=2**12)
def rubric(name: str, /, **slots: str | int) -> tuple[str, ...]:
    return tuple(capitalised(point.format(**slots)) for point in _tables()["rubrics"][name])


@cache
def phrase(path: str) -> str:
    """The phrase at `table.key`."""
    table, _, key = path.partition(".")
    return _tables()["phrases"][table][key]
