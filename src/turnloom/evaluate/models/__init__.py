"""The back ends behind a model's spec."""

from turnloom.errors import InputError
from turnloom.evaluate.models.protocol import Model

_SPECS = "hf:NAME, openai:NAME, imug:URL or python:MODULE:OBJECT"


def open_model(spec: str, image_model: str | None = None, tile_images: bool = False) -> Model:
    """Weights are loaded, and servers called, only when a reply is first needed."""
    scheme, _, name = spec.partition(":")
    if not name or scheme not in ("hf", "openai", "imug", "python"):
        raise InputError(f"{spec!r} names no model. Write {_SPECS}.")
    if image_model and scheme != "openai":
        raise InputError("--image-model goes with an openai: model. Leave it out.")
    if scheme == "hf":
        from turnloom.evaluate.models.local import LocalModel

        return LocalModel(name, tile_images)
    if scheme == "python":
        from turnloom.evaluate.models.objects import PythonModel

        return PythonModel(name)
    from turnloom.evaluate.models.servers import ImugServer, OpenAiServer

    return ImugServer(name) if scheme == "imug" else OpenAiServer(name, image_model)
