"""JSON Schemas: generated from the records into `schemas/`, and enforced from there."""

import json
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from turnloom.errors import InputError, nearest, refuse_later_format
from turnloom.files.text import read_json
from turnloom.resources import data_folder

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

SCHEMA_RECORDS = {
    "audit": "auditing.Audit",
    "profile": "auditing.Profile",
    "comparison": "reporting.RunComparison",
    "domain": "domain.Domain",
    "item": "item.Item",
    "manifest": "manifest.Manifest",
    "picture": "manifest.PictureEntry",
    "patch": "patch.Patch",
    "question": "filtering.QuestionRow",
    "recipe": "recipe.Recipe",
    "report": "reporting.Report",
    "run": "run.RunHeader",
    "run_call": "run.Call",
    "run_score": "run.TurnScore",
    "scene": "scene.Scene",
    "selfplay": "selfplay.SelfPlayRound",
    "shared_verdict": "manifest.SharedVerdict",
    "verdict": "reviewing.Verdict",
}

_PATTERNS = {
    r"\S": "text that is not blank",
    r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$": "up to 64 letters from A to Z, digits, dots, hyphens and "
    "underscores, with a letter or digit first",
    r"^[a-z0-9][a-z0-9_]{0,39}$": "up to 40 lower-case letters from a to z, digits and underscores, "
    "with a letter or digit first",
    r"^[0-9a-f]{64}$": "a SHA-256 hash of 64 hexadecimal digits",
    r"^(\w[\w.-]*/)?\w[\w.-]*$": "a file's name, in one folder at most",
    r"^pictures/[0-9a-f]+\.[a-z0-9]+$": "a file in the folder pictures that is named by its hash",
}


def schema_text(name: str) -> str:
    """What `schemas/<name>.schema.json` must hold, given today's records."""
    schema = msgspec.json.schema(_record(name))
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=1) + "\n"


def schema_problem(name: str, document: Any) -> str | None:
    """The first way in which a record, or plain JSON data, breaks the schema `name`, or None."""
    # The schema is made from the record, so msgspec passes what is sound, far faster than jsonschema.
    with suppress(msgspec.ValidationError):
        if isinstance(document, msgspec.Struct):
            msgspec.json.decode(msgspec.json.encode(document), type=_record(name))
        else:
            msgspec.convert(document, _record(name), str_keys=True)
        return None
    if isinstance(document, msgspec.Struct):
        document = msgspec.json.decode(msgspec.json.encode(document))
    from jsonschema.exceptions import best_match

    error = best_match(_validator(name).iter_errors(document))
    return None if error is None else _explain(error)


def validate(name: str, document: object, where: str) -> None:
    """Refuse a record, or plain JSON data, that breaks its schema. `where` names the file and record."""
    if problem := schema_problem(name, document):
        raise InputError(f"{where}: {problem}")


def fault_in_words(error: Exception) -> str:
    """What msgspec says, with words in place of a regular expression."""
    return re.sub(
        r"`str` matching regex '(.*)'", lambda said: _in_words(said[1].replace("\\\\", "\\")), str(error)
    )


def _in_words(pattern: str) -> str:
    return _PATTERNS.get(pattern, "text of the form that the reference gives")


def read_versioned(path: Path, name: str, newest: int) -> Any:
    """Read a JSON file with a `format` number. A later format is told apart from a broken file."""
    document = read_json(path)
    stated = document.get("format") if isinstance(document, dict) else None
    refuse_later_format(path, stated, newest)
    validate(name, document, str(path))
    return document


@cache
def _validator(name: str) -> "Validator":
    from jsonschema import Draft202012Validator

    return Draft202012Validator(read_json(data_folder("schemas") / f"{name}.schema.json"))


@cache
def _record(name: str) -> Any:
    module, record = SCHEMA_RECORDS[name].split(".")
    return getattr(import_module(f"turnloom.records.{module}"), record)


def _explain(error: "ValidationError") -> str:
    place = ".".join(str(step) for step in error.absolute_path)
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties" and "properties" in schema:
        valid = list(schema["properties"])
        unknown = next(key for key in instance if key not in valid)
        return f"unknown key '{place + '.' if place else ''}{unknown}'. {nearest(unknown, valid)}"
    if error.validator == "enum":
        return f"'{place}' cannot be {instance!r}. {nearest(str(instance), list(map(str, schema['enum'])))}"
    if error.validator == "pattern":
        return f"'{place}' cannot be {instance!r:.80}. It must be {_in_words(schema['pattern'])}."
    message = error.message if len(error.message) < 200 else f"{error.message[:90]} ... {error.message[-90:]}"
    return f"'{place}': {message}." if place else f"{message}."


if __name__ == "__main__":
    for schema_name in SCHEMA_RECORDS:
        Path(sys.argv[1], f"{schema_name}.schema.json").write_text(schema_text(schema_name), encoding="utf-8")
