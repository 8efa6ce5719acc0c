"""Items in the formats that other tools read."""

from collections.abc import Callable
from pathlib import Path

from turnloom.errors import InputError
from turnloom.files.atomic import refuse_overwrite, scratch_beside
from turnloom.stages.release.exports.conversations import write_chat, write_jsonl
from turnloom.stages.release.exports.harnesses import write_inspect, write_lmms_eval, write_vlmevalkit
from turnloom.stages.release.exports.imug import write_imug
from turnloom.stages.release.exports.origin import Exported, Origin
from turnloom.stages.release.exports.xtc import write_xtc
from turnloom.stages.release.packaging.placing import install

_FILES: dict[str, Callable[[Origin, Path], Exported]] = {"jsonl": write_jsonl, "chat": write_chat}
_FIRST_LINES = {"jsonl": rb'\A\{"id":"\w{20}","kind":"', "chat": rb'\A\{"id":"\w{20}","task":"'}
_FOLDERS: dict[str, Callable[[Origin, Path], Exported]] = {
    "imug": write_imug,
    "xtc": write_xtc,
    "inspect": write_inspect,
    "lmms-eval": write_lmms_eval,
    "vlmevalkit": write_vlmevalkit,
}


def export(origin: Origin, format: str, out: Path) -> Exported:
    """Write a file with an `images` folder beside it, or a new folder that appears whole."""
    if format in _FILES:
        refuse_overwrite(out, f"an export in the {format} format", _FIRST_LINES[format])
        return _FILES[format](origin, out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"The {format} format is a folder, and {out} is taken. Name a new one with --out.")
    with scratch_beside(out) as scratch:
        exported = _FOLDERS[format](origin, scratch)
        if not exported.items:
            reasons = ", ".join(f"{reason} {count:,}" for reason, count in exported.left_out.items())
            raise InputError(f"No item fits the {format} format ({reasons or 'there are none'}).")
        install(scratch, out)
    return exported
