"""The lexicon, margins, wording, operations and any domain under which a program runs."""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from turnloom.errors import Names
from turnloom.language.lexicon import Lexicon
from turnloom.language.wording import Wording
from turnloom.programs.domains.setup import setups_of
from turnloom.records.rules import StoredRules

Operation = Callable[..., Any]


class Rules:
    """`content` is a `StoredRules` as JSON, and `name` is what items call it by."""

    def __init__(self, content: bytes, operations: Mapping[str, Operation]) -> None:
        stored = msgspec.json.decode(content, type=StoredRules)
        self.content = content
        self.name = hashlib.sha256(content).hexdigest()[:20]
        self.lexicon = Lexicon(stored.lexicon)
        self.margins = stored.margins
        self.jpeg_edits = stored.jpeg_edits
        self.wording = Wording(stored.wording)
        self.domain = stored.domain or None
        self.setups = setups_of(self.domain) if self.domain else {}
        self.operations = Names("operation", operations)
