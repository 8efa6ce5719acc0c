"""The one image loader. Everything downstream works in the frame of the upright RGB picture."""

import io
import warnings
from pathlib import Path

from PIL import Image, ImageOps, UnidentifiedImageError

from turnloom.errors import InputError

MAX_PIXELS = 100_000_000


def decode_picture(content: bytes, where: str) -> Image.Image:
    """Decode fully and as stored. The format comes from the bytes; a cut-off file is refused."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            picture = Image.open(io.BytesIO(content))
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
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
    if picture.mode.startswith("I;16"):
        picture = picture.point(lambda level: level / 256)
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def load_picture(path: Path) -> Image.Image:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    return upright_rgb(decode_picture(content, str(path)))


def png_bytes(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "PNG", compress_level=3, icc_profile=None)
    return buffer.getvalue()
