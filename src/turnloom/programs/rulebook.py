"""Today's rules, and those that stored items were built under."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from turnloom.errors import InputError
from turnloom.extensions import Extensions, trusted_extensions
from turnloom.files.atomic import write_atomically
from turnloom.language.wording import shipped_wording
from turnloom.programs.operations import OPERATIONS
from turnloom.programs.rules import Rules
from turnloom.records.domain import Domain
from turnloom.records.rules import Margins, PluginSource, StoredRules
from turnloom.resources import builder_table

FOLDER = "rules"


def todays_rules(extensions: Extensions) -> Rules:
    """What `builders/` says now, with what the extensions add."""
    wording = shipped_wording()
    wording["prompts"] = extensions.added_to(wording["prompts"], "template")
    wording["rubrics"] = extensions.added_to(wording["rubrics"], "rubric")
    try:
        margins = msgspec.convert(builder_table("margins.toml"), Margins)
    except msgspec.ValidationError as error:
        raise InputError(f"builders/margins.toml: {error}. Mend that key.") from error
    plugins = tuple(extensions.operation_sources)
    stored = StoredRules(builder_table("lexicon.toml"), margins, wording, plugins, jpeg_edits=True)
    return Rules(msgspec.json.encode(stored), extensions.added_to(OPERATIONS, "operation"))


def domain_rules(todays: Rules, domain: Domain, wording: dict[str, dict[str, Any]]) -> Rules:
    """Each domain has rules of its own, so that an edit to one renames no other's."""
    stored = StoredRules(builder_table("lexicon.toml"), todays.margins, wording, domain=domain)
    return Rules(msgspec.json.encode(stored), OPERATIONS)


class Rulebook:
    """The rules in a workspace, a release or an export, by the names that items give."""

    def __init__(self, root: Path) -> None:
        self._folder = root / FOLDER
        self._opened: dict[str, Rules] = {}

    def __getitem__(self, name: str) -> Rules:
        if not name:
            return _format_1_rules()
        if name not in self._opened:
            content, operations = self.content(name), dict(OPERATIONS)
            for plugin in plugins_in(self._path(name)):
                operations |= trusted_extensions(plugin, self._path(name)).added_to({}, "operation")
            self._opened[name] = Rules(content, operations)
        return self._opened[name]

    def content(self, name: str) -> bytes:
        path = self._path(name)
        content = path.read_bytes() if re.fullmatch(r"[0-9a-f]{20}", name) and path.is_file() else b""
        if hashlib.sha256(content).hexdigest()[:20] != name:
            raise InputError(f"{path} is missing or was changed. Restore it, or build the items again.")
        return content

    def add(self, rules: Rules) -> None:
        write_atomically(self._path(rules.name), rules.content)

    def copy(self, names: Iterable[str], root: Path) -> list[Path]:
        """Put these rules beside items that are written elsewhere."""
        copies = {name: Rulebook(root)._path(name) for name in sorted(names) if name}
        for name, path in copies.items():
            write_atomically(path, self.content(name))
        return list(copies.values())

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.json"


def plugins_in(path: Path) -> tuple[PluginSource, ...]:
    try:
        return msgspec.json.decode(path.read_bytes(), type=StoredRules).plugins
    except msgspec.MsgspecError as error:
        raise InputError(f"{path} holds no rules ({error}). Name a file in a `{FOLDER}` folder.") from error


@cache
def _format_1_rules() -> Rules:
    """Items of format 1 name no rules. These are the ones that built them, and never change."""
    return Rules((files(__package__) / "format-1-rules.json").read_bytes(), OPERATIONS)
