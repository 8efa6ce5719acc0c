"""The one image loader. Everything downstream works in the frame of the upright RGB picture."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from turnloom.errors import InputError
from turnloom.files.archives import open_stored, stamp

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif"}
MAX_PIXELS = 100_000_000
MAX_PICTURE_BYTES = 256 * 2**20


def decode_picture(content: bytes, where: str, least_side: int | None = None) -> Image.Image:
    """Decode as stored, or with `least_side` perhaps smaller and faster. A cut-off file is refused."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            picture = Image.open(io.BytesIO(content))
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        # Pillow would hand PostScript, which is a program, to Ghostscript.
        if picture.format == "EPS":
            raise UnidentifiedImageError
        if least_side:
            picture.draft(None, (least_side, least_side))
        picture.load()
    except Image.DecompressionBombError as error:
        raise InputError(f"{where} has over {MAX_PIXELS:,} pixels. Scale it down.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{where} is not a picture in a known format. Replace the file.") from error
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise InputError(f"{where} is damaged ({error}). Replace the file.") from error
    return picture


def upright_rgb(picture: Image.Image) -> Image.Image:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith(("I", "F")):
        picture = _in_8_bits(picture)
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def _in_8_bits(grey: Image.Image) -> Image.Image:
    """Deep greys seldom fill their range: 12 bits in 16 would come out black, and so would floats up to 1."""
    levels = np.nan_to_num(np.asarray(grey, np.float32), posinf=0, neginf=0)
    levels -= min(levels.min(), 0)
    return Image.fromarray(np.rint(levels / (levels.max() or 1) * 255).astype(np.uint8))


def load_picture(path: Path) -> Image.Image:
    return upright_rgb(decode_picture(picture_bytes(path), str(path)))


def picture_bytes(path: Path) -> bytes:
    with open_stored(path) as stored:
        if stamp(path)[0] > MAX_PICTURE_BYTES:
            raise InputError(f"{path} is over 256 MiB. Scale it down.")
        return stored.read()


def drawn_bytes(picture: Image.Image, name: str) -> bytes:
    """A picture that we drew, in the format that its name gives.

    A JPEG is compressed whole, so no difference in grain shows where it was edited. Its restart markers
    give two edits of one photograph the same bytes wherever they agree, which a release stores once.
    """
    if not name.endswith(".jpg"):
        return png_bytes(picture)
    # A small crop is enlarged before a model sees it, and costs little.
    quality, subsampling = (95, "4:4:4") if picture.width * picture.height <= 256**2 else (85, "4:2:0")
    buffer = io.BytesIO()
    picture.save(
        buffer, "JPEG", quality=quality, subsampling=subsampling, restart_marker_blocks=8, comment=""
    )
    return buffer.getvalue()


def png_bytes(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=3, icc_profile=None)
    return buffer.getvalue()
