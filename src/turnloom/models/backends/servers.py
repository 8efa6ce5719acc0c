"""Models behind HTTP: OpenAI-compatible servers, and IMUG-Bench's `/infer`."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urljoin

import openai

from turnloom.errors import InputError
from turnloom.models.chat import (
    CallError,
    Message,
    Request,
    Response,
    portable,
    with_pictures_from_user,
)
from turnloom.network import may_use_proxy
from turnloom.records.base import digest
from turnloom.records.run import Finish

_OPENAI = "https://api.openai.com/v1"
_MOST_EDITED_PICTURES = 16
_NO_CREDIT = re.compile(r"insufficient_quota|billing_hard_limit|billing_not_active")
_REFUSAL = re.compile(
    r"unsupported|unknown|unrecogni|unexpected|forbidden|deprecated|not (support|permit|allow)", re.IGNORECASE
)
_OPTIONAL = ("seed", "response_format", "max_tokens", "temperature")
_FINISHES: dict[str, Finish] = {"stop": "stop", "length": "length", "model_length": "length"}
# IMUG-Bench's servers always sample, and divide by the temperature.
_COLDEST = 0.001


class _Server:
    """OpenAI's client does the HTTP and the retries. It sends only the key in `key_variable`."""

    workers = 4
    _how_to_give_a_key = (
        "Name this server's variable with --api-key-env, or the judge's with --judge-api-key-env."
    )

    def __init__(self, url: str, key_variable: str | None, retries: int) -> None:
        if not re.fullmatch(r"https?://([\w.-]+|\[[\w:]+\])(:\d+)?(/[^\s?#]*)?", url):
            raise InputError(
                "A model has no address that can be used. Give a whole one, such as http://localhost:8000, "
                f"with no password or query in it. {self._how_to_give_a_key}"
            )
        self._url, self._key_variable = url, key_variable
        self._key = os.environ.get(key_variable, "").strip() if key_variable else ""
        if key_variable and not re.fullmatch(r"[ -~]+", self._key):
            raise InputError(f"The environment variable for the key of {url} holds no key. Set it.")
        self._http = openai.DefaultHttpxClient(
            trust_env=may_use_proxy(url),
            follow_redirects=False,
            event_hooks={"response": [_give_up_without_credit]},
        )
        self._client = openai.OpenAI(
            base_url=url, api_key=self._key or "none", max_retries=retries, http_client=self._http
        )
        # The client adds headers from the environment, which are meant for OPENAI_BASE_URL alone.
        unsent = set() if url == _usual_url() else set(self._client.default_headers)
        unsent -= {"Accept", "Content-Type", "User-Agent"}
        self._headers: dict[str, Any] = dict.fromkeys(unsent, openai.omit)
        self._headers["Authorization"] = f"Bearer {self._key}" if self._key else openai.omit

    @contextmanager
    def _calling(self) -> Iterator[None]:
        """An error that every other call would meet too ends the run. Any other is a failed call."""
        try:
            yield
        except openai.APIStatusError as error:
            raise self._explained(error.status_code, error.response.text) from error
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout"):
                raise InputError(
                    f"{self._url} cannot be reached. Start it and run this again; no reply is lost."
                ) from error
            raise CallError(f"{self._url}: {error}", lasting=False) from error
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise CallError(f"The reply is not in the expected form ({error!r}).", lasting=False) from error

    def _explained(self, status: int, body: str) -> Exception:
        said = (
            f"{self._url} answered {status}: {(body.replace(self._key, '...') if self._key else body)[:300]}"
        )
        if status == 402 or _NO_CREDIT.search(body):
            return InputError(f"{said}\nThe account has no credit left. Add some; no reply is lost.")
        if status in (401, 403) and self._key:
            return InputError(f"{said}\nCheck the key in {self._key_variable}.")
        if status in (401, 403):
            return InputError(
                f"{said}\nNo key was sent: OPENAI_API_KEY goes only to OPENAI_BASE_URL. "
                + self._how_to_give_a_key
            )
        if status in (404, 405) or status < 400:
            return InputError(f"{said}\nCheck the address and the model's name.")
        return CallError(said, lasting=status < 500 and status not in (408, 409, 429))


class OpenAiServer(_Server):
    """`NAME`, at OPENAI_BASE_URL, or `NAME@URL`. OPENAI_API_KEY is sent only to the former."""

    def __init__(
        self, target: str, image_model: str | None, effort: str | None, key_variable: str | None, retries: int
    ) -> None:
        self._model, url = model_and_url(target)
        if url == _usual_url() and os.environ.get("OPENAI_API_KEY", "").strip():
            key_variable = key_variable or "OPENAI_API_KEY"
        super().__init__(url, key_variable, retries)
        self._image_model, self._effort = image_model, effort
        self._refused: frozenset[str] = frozenset()
        self.name = f"openai:{target}" + "".join(f" with {part}" for part in (image_model, effort) if part)
        self.fingerprint = "" if "@http" in target else digest(url)
        self.draws = image_model is not None

    def respond(self, request: Request) -> Response:
        """A setting that the server refuses by name is left out, and stays out if that helped."""
        call = self._chat if request.output == "text" else self._draw
        refused = self._refused
        with self._calling():
            while True:
                try:
                    response = call(request, refused)
                    self._refused |= refused
                    return response
                except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                    words = set(re.findall(r"\w+", error.param or error.response.text)) - refused
                    named = [name for name in _OPTIONAL if name in words]
                    if not named or not _REFUSAL.search(error.response.text):
                        raise
                    refused |= {named[0]}

    def _chat(self, request: Request, refused: frozenset[str]) -> Response:
        wanted = {"temperature": request.temperature, "seed": request.seed}
        settings: dict[str, Any] = {name: value for name, value in wanted.items() if name not in refused}
        settings["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = request.max_tokens
        settings["reasoning_effort"] = self._effort or openai.omit
        reply = self._client.chat.completions.create(
            model=self._model,
            messages=list(map(_openai_message, with_pictures_from_user(request.messages))),
            extra_headers=self._headers,
            **settings,
        )
        choice = reply.choices[0]
        if choice.finish_reason in ("content_filter", "error", "abort"):
            raise CallError(f"The server ended the reply early: {choice.finish_reason}.")
        content = choice.message.refusal or choice.message.content or ""
        return Response(
            content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
            tokens=_tokens(reply),
            finish="refusal" if choice.message.refusal else _FINISHES.get(choice.finish_reason),
            dropped_settings=tuple(name for name in wanted if name in refused),
        )

    def _draw(self, request: Request, refused: frozenset[str]) -> Response:
        pictures = [picture for message in request.messages for picture in message.pictures]
        if len(pictures) > _MOST_EDITED_PICTURES:
            raise CallError(f"The image API takes at most {_MOST_EDITED_PICTURES} pictures.")
        fields: dict[str, Any] = {
            "model": self._image_model,
            "prompt": _transcript(request.messages),
            "response_format": openai.omit if "response_format" in refused else "b64_json",
            "extra_headers": self._headers,
        }
        files = [
            (f"{at}.{media.partition('/')[2]}", content, media)
            for at, (content, media) in enumerate(map(portable, pictures), start=1)
        ]
        if files:
            reply = self._client.images.edit(image=files if len(files) > 1 else files[0], **fields)
        else:
            reply = self._client.images.generate(**fields)
        return Response(picture=self._picture(reply.data[0]), tokens=_tokens(reply))

    def _picture(self, drawn: Any) -> bytes:
        if drawn.b64_json or drawn.url.startswith("data:"):
            return _decoded(drawn.b64_json or drawn.url)
        try:  # Not through the client, since the address may be another host's, which gets no key.
            return self._http.get(urljoin(self._url, drawn.url), follow_redirects=True).content
        except Exception as error:
            raise CallError(f"The picture cannot be fetched ({type(error).__name__}).", False) from error


class ImugServer(_Server):
    draws = True
    fingerprint = "temperature"
    """Replies that are stored without this were sampled at the server's own temperature."""

    def __init__(self, url: str, key_variable: str | None, retries: int) -> None:
        super().__init__(url.rstrip("/").removesuffix("/infer"), key_variable, retries)
        self.name = f"imug:{url}"

    def respond(self, request: Request) -> Response:
        history = [
            {
                "role": message.role,
                "content": [
                    *([{"type": "text", "text": message.text}] if message.text else []),
                    *({"type": "image", "image": _encoded(portable(p)[0])} for p in message.pictures),
                ],
            }
            for message in request.messages
        ]
        temperature = max(request.temperature, _COLDEST)
        body = {"history": history, "output_mode": f"{request.output}_only", "temperature": temperature}
        with self._calling():
            reply: Any = self._client.post(
                "/infer", cast_to=object, body=body, options={"headers": self._headers}
            )
            if request.output == "image":
                return Response(picture=_decoded(reply["response"]["image"]))
            return Response(reply["response"]["text"].strip())


def model_and_url(target: str) -> tuple[str, str]:
    model, at, rest = target.partition("@http")
    return model, f"http{rest}".rstrip("/") if at else _usual_url()


def _usual_url() -> str:
    return os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or _OPENAI


def _give_up_without_credit(response: Any) -> None:
    """It has the status of a rate limit, which the client would wait out."""
    if response.status_code == 429 and _NO_CREDIT.search(response.read().decode(errors="replace")):
        response.headers["x-should-retry"] = "false"


def _openai_message(message: Message) -> Any:
    if not message.pictures:
        return {"role": message.role, "content": message.text}
    pictures = [
        {"type": "image_url", "image_url": {"url": f"data:{media};base64,{_encoded(content)}"}}
        for content, media in map(portable, message.pictures)
    ]
    return {"role": message.role, "content": [*pictures, {"type": "text", "text": message.text}]}


def _transcript(messages: tuple[Message, ...]) -> str:
    """The image API takes one prompt, so the conversation is written into it."""
    if len(messages) == 1:
        return messages[0].text
    lines, shown = [], 0
    for message in messages:
        marks = [f"[image {shown + at}]" for at in range(1, len(message.pictures) + 1)]
        shown += len(marks)
        lines.append(" ".join([f"{message.role.capitalize()}:", *marks, message.text]).strip())
    return "\n".join(["You are the assistant. Make the image that the last message asks for.", *lines])


def _tokens(reply: Any) -> int | None:
    total = getattr(reply.usage, "total_tokens", None)
    return total if isinstance(total, int) else None


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _decoded(text: str) -> bytes:
    return base64.b64decode(text.rpartition("base64,")[2])
