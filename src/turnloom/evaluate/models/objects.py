"""A model that is a Python object: `reply(messages)` gives text, and `draw(messages)` a picture."""

import inspect
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from PIL import Image

from turnloom.errors import InputError
from turnloom.evaluate.models.protocol import CallError, Request, Response, chat_of
from turnloom.files.pictures import png_bytes, upright_rgb


class PythonModel:
    workers = 1

    def __init__(self, target: str) -> None:
        self.name = f"python:{target}"
        module, _, attribute = target.rpartition(":")
        if not module:
            raise InputError(f"{self.name} names no object. Write python:MODULE:OBJECT.")
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            found = getattr(import_module(module), attribute)
            found = found() if inspect.isclass(found) else found
        except Exception as error:  # The user's code may raise anything.
            raise InputError(
                f"{self.name} cannot be loaded ({type(error).__name__}: {error}). "
                "The module must be installed, or lie in the current folder."
            ) from error
        self._methods: dict[str, Any] = {
            "text": getattr(found, "reply", found),
            "image": getattr(found, "draw", None),
        }
        if not callable(self._methods["text"]):
            raise InputError(
                f"{self.name} is no model. Give a function, or an object with `reply(messages)`."
            )
        self.draws = callable(self._methods["image"])

    def respond(self, request: Request) -> Response:
        method = self._methods[request.output]
        if method is None:
            raise CallError("the model cannot draw")
        taken = inspect.signature(method).parameters
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in taken.values())
        offered = {"seed": request.seed, "temperature": request.temperature, "max_tokens": request.max_tokens}
        settings = {name: value for name, value in offered.items() if takes_any or name in taken}
        try:
            result = method(chat_of(request.messages), **settings)
        except Exception as error:
            passing = isinstance(error, ConnectionError | TimeoutError)
            raise CallError(f"{type(error).__name__}: {error}", passing) from error
        if request.output == "text" and isinstance(result, str):
            return Response(result)
        if request.output == "image" and isinstance(result, Image.Image):
            return Response(picture=png_bytes(upright_rgb(result)))
        wanted = "a str" if request.output == "text" else "a Pillow image"
        raise CallError(f"the model returned {type(result).__name__}, not {wanted}")
