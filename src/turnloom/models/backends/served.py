"""An answerer on an OpenAI-compatible server that gives token probabilities, such as vLLM."""

import base64
import io
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from math import exp
from typing import Any

from PIL import Image

from turnloom.errors import InputError
from turnloom.models.backends.servers import OpenAiServer
from turnloom.models.chat import CallError
from turnloom.models.pixels import unchanged
from turnloom.models.readings import OPEN_ANSWERS, Prepared, Probe, Reading, spellings
from turnloom.models.specs import Checkpoint

_PICTURES_IN_FLIGHT = 32
_RETRIES = 4
_SHORTEST_OPENER = 3


class ServedAnswerer(OpenAiServer):
    """A picture's probes go one after another, so that the server's prefix cache has it from the first."""

    sizing = staticmethod(unchanged)
    _how_to_give_a_key = "For a server with a key, set OPENAI_BASE_URL and OPENAI_API_KEY."

    def __init__(self, checkpoint: Checkpoint, _hardware: object) -> None:
        super().__init__(checkpoint.server, None, None, None, _RETRIES)

    def read(self, views: Sequence[Prepared[Probe]]) -> list[list[Reading | None]]:
        with ThreadPoolExecutor(_PICTURES_IN_FLIGHT) as threads:
            try:
                return list(threads.map(self._read_view, views))
            except CallError as error:
                raise InputError(
                    f"{error}\nThe server must take pictures, and give {OPEN_ANSWERS} `top_logprobs`. "
                    "Mend it and run this again; what was finished is kept."
                ) from error

    def _read_view(self, view: Prepared[Probe]) -> list[Reading | None]:
        file = io.BytesIO()
        Image.fromarray(view.pixels).save(file, "JPEG", quality=95, subsampling=0)
        url = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
        return [_reading(probe, self._first_words(url, probe)) for probe in view.queries]

    def _first_words(self, picture: str, probe: Probe) -> dict[str, float]:
        """The likeliest first tokens, with those that differ only in case or blanks taken together."""
        content = [
            {"type": "image_url", "image_url": {"url": picture}},
            {"type": "text", "text": "Question: {} {}".format(*probe.in_chat())},
        ]
        body = {
            "model": self._model,
            "messages": [{"role": "user", "content": content}],
            # Many tokenizers write a number as a blank and then its digits.
            **{"max_tokens": 2, "temperature": 0, "logprobs": True, "top_logprobs": OPEN_ANSWERS},
        }
        words: dict[str, float] = {}
        with self._calling():
            reply: Any = self._client.post(
                "/chat/completions", cast_to=object, body=body, options={"headers": self._headers}
            )
            steps = (reply["choices"][0].get("logprobs") or {}).get("content")
            if not steps or not steps[0].get("top_logprobs"):
                raise CallError(f"{self._url} gave no token probabilities.")
            for one in next((step["top_logprobs"] for step in steps if step["token"].strip()), ()):
                if not one["logprob"] < 1:
                    raise CallError(f"{self._url} gave a log probability of {one['logprob']}.")
                if word := one["token"].strip().lower():
                    words[word] = words.get(word, 0) + exp(one["logprob"])
        return words


def _reading(probe: Probe, words: Mapping[str, float]) -> Reading | None:
    """None if no likely token begins an answer of the kind, since the chances would then say nothing."""
    answers = probe.options or tuple(sorted(words, key=lambda word: -words[word]))
    if probe.options:
        chances = [sum((words[word] for word in words if _begins(word, one)), 0.0) for one in answers]
    else:
        chances = [words[word] for word in answers] if answers and answers[0][0].isalnum() else []
    return Reading(tuple(chances), answers) if any(chances) else None


def _begins(token: str, answer: str) -> bool:
    """
    >>> _begins("pur", "purple"), _begins("two", "2"), _begins("no", "0"), _begins("not", "no")
    (True, True, False, False)
    """
    is_long = len(token) >= _SHORTEST_OPENER
    return any(one == token or (is_long and one.startswith(token)) for one in spellings(answer))
