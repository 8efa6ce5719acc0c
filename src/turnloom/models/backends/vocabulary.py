"""From the chances of an answer's first token to readings. Only the few that are used leave the device."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from torch import Tensor

from turnloom.models.devices import Hardware
from turnloom.models.readings import OPEN_ANSWERS, Probe, Reading

_NO_TOKEN = -1


class Weighed(NamedTuple):
    options: Tensor
    """The chance of each option of each probe, end to end."""
    top_chances: Tensor
    top_tokens: Tensor
    """These two have a row for each open question."""


class Weighing(NamedTuple):
    """What a batch of probes needs of the chances."""

    rows: Tensor
    tokens: Tensor
    """For each option, the row of its probe, and the tokens with which it may begin."""
    open_rows: Tensor

    def of(self, chances: Tensor) -> Weighed:
        picked = chances[self.rows[:, None], self.tokens] * (self.tokens != _NO_TOKEN)
        return Weighed(picked.sum(1), *chances[self.open_rows].topk(OPEN_ANSWERS))


class Vocabulary:
    def __init__(
        self, hardware: Hardware, openers: Callable[[str], list[int]], word: Callable[[int], str]
    ) -> None:
        self._hardware, self._openers, self._word = hardware, cache(openers), cache(word)

    def weighing(self, probes: Sequence[Probe]) -> Weighing:
        numbers: dict[str, int] = {}
        options = [numbers.setdefault(option, len(numbers)) for probe in probes for option in probe.options]
        openers = list(map(self._openers, numbers))
        tokens = np.full((len(openers), max(map(len, openers), default=1)), _NO_TOKEN)
        for row, own in zip(tokens, openers, strict=True):
            row[: len(own)] = own
        counts = np.array([len(probe.options) for probe in probes])
        rows = np.repeat(np.arange(len(probes)), counts)
        return Weighing(*map(self._hardware.send, (rows, tokens[options], np.flatnonzero(counts == 0))))

    def readings(self, probes: Sequence[Probe], weighed: Weighed) -> list[Reading]:
        options, top_chances, top_tokens = (self._hardware.fetch(part).tolist() for part in weighed)
        tops, readings, end = zip(top_chances, top_tokens, strict=True), [], 0
        for probe in probes:
            if probe.options:
                start, end = end, end + len(probe.options)
                readings.append(Reading(tuple(options[start:end]), probe.options))
            else:
                chances, tokens = next(tops)
                readings.append(Reading(tuple(chances), tuple(map(self._word, tokens))))
        return readings
