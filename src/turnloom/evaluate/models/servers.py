"""Models behind HTTP: OpenAI-compatible servers, and IMUG-Bench's `/infer`."""

import base64
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from turnloom.errors import InputError
from turnloom.evaluate.models.protocol import (
    CallError,
    Message,
    Request,
    Response,
    UnreachableError,
    portable,
    with_pictures_from_user,
)

_TIMEOUT = httpx.Timeout(600, connect=10)
_OPENAI = "https://api.openai.com/v1"
_MOST_EDITED_PICTURES = 16


class _Server:
    workers = 4

    def __init__(self, url: str, key: str = "") -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError(f"{url!r} is no address. Give a whole one, such as http://localhost:8000.")
        if not (key.isascii() and key.isprintable()):
            raise InputError("OPENAI_API_KEY is not a key. Copy it again.")
        self.url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        # A proxy set in the environment cannot reach this machine's loopback.
        remote = address.host not in ("127.0.0.1", "localhost", "::1")
        self._client = httpx.Client(timeout=_TIMEOUT, trust_env=remote)

    @contextmanager
    def _posted(self, path: str, **body: Any) -> Iterator[Any]:
        """The reply's JSON. A reply of another shape than the block expects is a failed call."""
        try:
            reply = self._client.post(self.url + path, headers=self._headers, **body)
            self._check(reply, path)
            yield reply.json()
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise UnreachableError(f"{self.url} cannot be reached ({error})", passing=True) from error
        except httpx.HTTPError as error:
            raise CallError(f"{type(error).__name__}: {error}", passing=True) from error
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise CallError(f"the reply from {path} is not in the expected form ({error!r})") from error

    def _check(self, reply: httpx.Response, path: str) -> None:
        if reply.is_success:
            return
        status = reply.status_code
        said = f"{self.url}{path} answered {status}: {reply.text[:300]}"
        if status in (401, 403, 404, 405) or reply.is_redirect:
            raise InputError(f"{said}\nCheck the address, the model's name and the key, then run this again.")
        wait = reply.headers.get("retry-after", "")
        raise CallError(
            said, status in (408, 409, 429) or status >= 500, int(wait) if wait.isdecimal() else None
        )


class OpenAiServer(_Server):
    """`NAME`, at OPENAI_BASE_URL, or `NAME@URL`. OPENAI_API_KEY is sent only to the former."""

    def __init__(self, target: str, image_model: str | None) -> None:
        self._model, at, rest = target.partition("@http")
        usual = os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/") or _OPENAI
        url = f"http{rest}".rstrip("/") if at else usual
        super().__init__(url, os.environ.get("OPENAI_API_KEY", "").strip() if url == usual else "")
        self._image_model = image_model
        self._refused: set[str] = set()
        self.name = f"openai:{target}" + (f" with {image_model}" if image_model else "")
        self.draws = image_model is not None

    def respond(self, request: Request) -> Response:
        return self._chat(request) if request.output == "text" else self._draw(request)

    def _chat(self, request: Request) -> Response:
        refused = set(self._refused)
        body: dict[str, Any] = {
            "model": self._model,
            "messages": list(map(_openai_message, with_pictures_from_user(request.messages))),
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": request.max_tokens,
        }
        settings = {"temperature": request.temperature, "seed": request.seed}
        body |= {name: value for name, value in settings.items() if name not in refused}
        try:
            with self._posted("/chat/completions", json=body) as reply:
                content = reply["choices"][0]["message"]["content"] or ""
                text = content if isinstance(content, str) else "".join(p.get("text", "") for p in content)
                return Response(text, tokens=_tokens(reply))
        except CallError as error:
            # Reasoning models refuse some settings, and name them.
            named = {name for name in ("max_tokens", *settings) if f"'{name}'" in str(error)} - refused
            if error.passing or not named or "unsupported" not in str(error).lower():
                raise
            self._refused |= named
            return self._chat(request)

    def _draw(self, request: Request) -> Response:
        pictures = [picture for message in request.messages for picture in message.pictures]
        if len(pictures) > _MOST_EDITED_PICTURES:
            raise CallError(f"the image API takes {_MOST_EDITED_PICTURES} pictures, not {len(pictures)}")
        fields = {"model": self._image_model, "prompt": _transcript(request.messages)}
        if not str(self._image_model).startswith(("gpt-image", "chatgpt-image")):
            fields["response_format"] = "b64_json"  # Those models always use it, and refuse the field.
        files = [
            ("image[]" if len(pictures) > 1 else "image", (f"{at}.{media.partition('/')[2]}", content, media))
            for at, (content, media) in enumerate(map(portable, pictures), start=1)
        ]
        posted = (
            self._posted("/images/edits", data=fields, files=files)
            if files
            else self._posted("/images/generations", json=fields)
        )
        with posted as reply:
            return Response(picture=_decoded(reply["data"][0]["b64_json"]), tokens=_tokens(reply))


class ImugServer(_Server):
    draws = True

    def __init__(self, url: str) -> None:
        super().__init__(url.rstrip("/").removesuffix("/infer"))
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
        with self._posted(
            "/infer", json={"history": history, "output_mode": f"{request.output}_only"}
        ) as reply:
            if request.output == "image":
                return Response(picture=_decoded(reply["response"]["image"]))
            return Response(reply["response"]["text"].strip())


def _openai_message(message: Message) -> dict[str, Any]:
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
    total = (reply.get("usage") or {}).get("total_tokens")
    return total if isinstance(total, int) else None


def _encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _decoded(text: str) -> bytes:
    return base64.b64decode(text.rpartition("base64,")[2])
