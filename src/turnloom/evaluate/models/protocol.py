"""What every back end is asked, and what it returns."""

import hashlib
import io
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from PIL import Image

from turnloom.files.pictures import decode_picture, png_bytes, upright_rgb
from turnloom.records.base import digest

Output = Literal["text", "image"]

_ORIENTATION = 0x0112


@dataclass(frozen=True)
class Message:
    """Pictures are the bytes of their files, and come before the text."""

    role: Literal["user", "assistant"]
    text: str = ""
    pictures: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    output: Output = "text"
    max_tokens: int = 512
    temperature: float = 0
    seed: int = 0

    def key(self, model: str) -> str:
        said = [(m.role, m.text, [hashlib.sha256(p).hexdigest() for p in m.pictures]) for m in self.messages]
        length = self.max_tokens if self.output == "text" else 0
        return digest(model, said, self.output, length, float(self.temperature), self.seed, size=32)


@dataclass(frozen=True)
class Response:
    text: str = ""
    picture: bytes | None = None
    tokens: int | None = None


class CallError(Exception):
    """One call failed. A `passing` failure is worth trying again, after `wait` seconds if that is known."""

    def __init__(self, message: str, passing: bool = False, wait: float | None = None) -> None:
        super().__init__(message)
        self.passing, self.wait = passing, wait


class UnreachableError(CallError):
    """Nothing answers at the server's address, so every other call would fail too."""


class Model(Protocol):
    name: str
    """What its replies are filed under."""
    draws: bool
    workers: int
    """Calls at a time, unless the user says otherwise."""

    def respond(self, request: Request) -> Response: ...


def opened(content: bytes) -> Image.Image:
    return upright_rgb(decode_picture(content, "A picture"))


def portable(content: bytes) -> tuple[bytes, str]:
    """A picture as an upright JPEG or PNG, which every server reads alike, and its media type."""
    picture = Image.open(io.BytesIO(content))
    if (
        picture.format in ("JPEG", "PNG")
        and picture.mode == "RGB"
        and picture.getexif().get(_ORIENTATION, 1) == 1
    ):
        return content, f"image/{picture.format.lower()}"
    return png_bytes(opened(content)), "image/png"


def chat_of(messages: tuple[Message, ...]) -> list[dict[str, Any]]:
    """Messages in the chat format of transformers, with Pillow images."""
    return [
        {
            "role": message.role,
            "content": [
                *({"type": "image", "image": opened(picture)} for picture in message.pictures),
                *([{"type": "text", "text": message.text}] if message.text else []),
            ],
        }
        for message in messages
    ]


def with_pictures_from_user(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    """Chat servers and most templates take no picture from the assistant, so the user hands it back."""
    moved: list[Message] = []
    carried: tuple[bytes, ...] = ()
    for message in messages:
        if message.role == "assistant":
            carried = message.pictures
            moved.append(Message("assistant", message.text or "Here is the image."))
        else:
            note = "(The first image here is the one that you just made.)\n" if carried else ""
            moved.append(Message("user", note + message.text, carried + message.pictures))
    return tuple(moved)
