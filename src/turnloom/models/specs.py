"""From a model's SPEC to a pinned checkpoint, and from there to a loaded back end."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from turnloom.errors import InputError
from turnloom.files.text import read_json
from turnloom.records.base import digest

if TYPE_CHECKING:
    from turnloom.models.devices import Hardware

Role = Literal["answerer", "detector", "matcher", "segmenter", "chat model"]

_SCHEMES = ("hf", "openai", "imug", "python")
_BACKENDS: dict[str, dict[Role, str]] = {
    "blip": {"answerer": "blip.Blip"},
    "detr": {"detector": "detr.Detr"},
    "sam2": {"segmenter": "sam.Sam"},
    "sam2_video": {"segmenter": "sam.Sam"},
    "siglip": {"answerer": "siglip.SiglipAnswerer", "matcher": "siglip.Siglip"},
}
"""For each `model_type` of transformers, the class in `backends` that serves each role."""
_IMAGE_TEXT: dict[Role, str] = {
    "answerer": "image_text.ImageTextAnswerer",
    "chat model": "image_text.ImageTextChat",
}
"""The same for the other types that are no detectors, which are tried as image-text-to-text models."""
_PROMPTED = "detectors.PromptedDetector"
_SERVED = "served.ServedAnswerer"
_CHECK_THE_NAME = "Check the name and the connection, or name a folder that holds a transformers checkpoint."


@dataclass(frozen=True)
class Checkpoint:
    """A model that is not yet loaded. `revision` is its commit, or a hash of a folder's listing."""

    name: str
    revision: str
    backend: str
    labels: frozenset[str]
    """What it can find, if it is a detector with a fixed vocabulary."""
    model_type: str = ""
    server: str = ""
    """`NAME[@URL]`, if it runs on a server and not here."""


def parse_spec(spec: str) -> tuple[str | None, str]:
    """The scheme, if there is one, and the rest.

    >>> parse_spec("python:mine:Model"), parse_spec("C:/models/blip")
    (('python', 'mine:Model'), (None, 'C:/models/blip'))
    """
    scheme, _, rest = spec.partition(":")
    return (scheme, rest) if scheme in _SCHEMES and rest else (None, spec)


def find_checkpoint(spec: str, role: Role) -> Checkpoint:
    """Reads only the configuration, from the local cache if it is there. A bare name means `hf:NAME`."""
    scheme, name = parse_spec(spec)
    if (scheme, role) == ("openai", "answerer"):
        from turnloom.models.backends.servers import model_and_url

        # Releases state the name and the revision, so neither shows the server's address.
        model, url = model_and_url(name)
        return Checkpoint(f"openai:{model}", digest(model, url), _SERVED, frozenset(), server=name)
    if scheme not in (None, "hf"):
        server = ", or a server, as openai:NAME@URL" if role == "answerer" else ""
        raise InputError(
            f"The {role} cannot be {spec!r}: {scheme}: models give no scores of that kind. "
            f"Name a transformers checkpoint, as hf:NAME{server}."
        )
    config, revision = _pinned_config(name)
    document = read_json(config)
    if not isinstance(document, dict) or "model_type" not in document:
        raise InputError(f"{config} names no model_type. Name a transformers checkpoint.")
    model_type = str(document["model_type"])
    backends = _BACKENDS.get(model_type) or _other_backends(model_type)
    if role not in backends:
        fitting = [kind for kind, roles in _BACKENDS.items() if role in roles]
        if role not in ("matcher", "segmenter"):
            fitting.append("object-detection" if role == "detector" else "image-text-to-text")
        raise InputError(
            f"The {role} cannot be {spec!r}, which is a {model_type} model. "
            f"Name one of type {' or '.join(fitting)}."
        )
    has_labels = role == "detector" and backends[role] != _PROMPTED
    labels = document.get("id2label", {}).values() if has_labels else ()
    return Checkpoint(name, revision, backends[role], frozenset(map(str.lower, labels)), model_type)


def _other_backends(model_type: str) -> dict[Role, str]:
    from transformers.models.auto import modeling_auto

    if model_type in modeling_auto.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING_NAMES:
        return {"detector": _PROMPTED}
    if model_type in modeling_auto.MODEL_FOR_OBJECT_DETECTION_MAPPING_NAMES:
        return {"detector": "detectors.AnyDetector"}
    return _IMAGE_TEXT


def load_backend(checkpoint: Checkpoint, hardware: "Hardware") -> Any:
    module, backend = checkpoint.backend.split(".")
    with loading(checkpoint.name):
        return getattr(import_module(f"turnloom.models.backends.{module}"), backend)(checkpoint, hardware)


def load_part(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """`from_pretrained` at the revision that readings and replies are filed under."""
    pinned = {} if Path(checkpoint.name).is_dir() else {"revision": checkpoint.revision}
    with without_warnings():
        return loader.from_pretrained(checkpoint.name, **pinned, **options)


def load_model(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """Refuses a checkpoint that would leave weights at random."""
    model, report = load_part(loader, checkpoint, output_loading_info=True, **options)
    if report["missing_keys"]:
        raise InputError(
            f"The model {checkpoint.name!r} is not a {type(model).__name__}: it has no weights for "
            f"{min(report['missing_keys'])}. Name another model."
        )
    return model


@contextmanager
def loading(name: str, mend: str = _CHECK_THE_NAME) -> Iterator[None]:
    """Turns any failure into an error that names the model."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each library below transformers has its own, and so has a user's code.
        cause = f"{type(error).__name__}: {str(error).strip()}".splitlines()[0][:200].rstrip(".: ")
        raise InputError(f"The model {name!r} cannot be loaded ({cause}). {mend}") from error


@contextmanager
def without_warnings() -> Iterator[None]:
    """transformers' advice is for those who call it, and not for our users."""
    from transformers.utils import logging

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def _pinned_config(name: str) -> tuple[Path, str]:
    if Path(name).is_dir():
        files = (file for file in Path(name).iterdir() if file.is_file())
        listing = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files)
        return Path(name, "config.json"), digest(listing)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with loading(name):
        cached = try_to_load_from_cache(name, "config.json")
        config = Path(cached if isinstance(cached, str) else hf_hub_download(name, "config.json"))
    return config, config.parent.name
