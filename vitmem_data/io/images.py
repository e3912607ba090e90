"""The one image decoder: any file becomes the upright, opaque, 8-bit picture that a viewer shows."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from vitmem_data.io.errors import UnreadableImageError, VitmemError
from vitmem_data.io.files import END_OF_JPEG, StrPath

PIXEL_LIMIT = 250_000_000
TOO_LARGE = f"larger than the limit of {PIXEL_LIMIT // 10**6} megapixels"
START_OF_SCAN = b"\xff\xda"
JPEG_BLOCK = 16
WHITE_POINTS = {1: 2, 255: 320, 65535: 80_000}  # each with the brightest level that still means it

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = PIXEL_LIMIT  # Pillow's own limit is below what phone cameras write
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `opened` refuses those images


@contextmanager
def opened(path: StrPath | IO[bytes]) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > PIXEL_LIMIT:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError as error:
        raise UnreadableImageError(path, TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise UnreadableImageError(path, "not an image in a known format") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or f"damaged: {error}"
        raise UnreadableImageError(path, reason.strip()) from error


def upright_size(image: Image.Image) -> tuple[int, int]:
    """The size after decoding. Pillow has already turned a TIFF's."""
    sideways = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
    return (image.height, image.width) if sideways else image.size


def decode(path: StrPath | IO[bytes], mode: str = "RGB", at_least: int | None = None) -> Image.Image:
    """Read an image, or an animation's first frame. With `at_least`, its sides may shrink towards that for speed."""
    with opened(path) as image:
        return as_shown(image, mode, at_least)


def as_shown(image: Image.Image, mode: str = "RGB", at_least: int | None = None) -> Image.Image:
    if at_least:
        image.draft(mode, (at_least, at_least))
    try:
        image.load()
    except OSError:
        if not isinstance(image, JpegImageFile) or not image.fp or not (mended := _completed(image.fp)):
            raise
        image = mended
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = _eight_bit(image)
    if image.mode == "LAB" or (image.mode == "CMYK" and image.info.get("icc_profile")):
        image = _colour_managed(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert(mode)
    return image.reduce(factor) if at_least and (factor := min(image.size) // at_least) > 1 else image


def is_cut_short(path: StrPath) -> bool:
    """Whether it decodes only once it is completed."""
    try:
        with Image.open(path) as image:
            image.draft("L", (1, 1))
            image.load()
    except OSError:
        return True
    return False


def _completed(file: IO[bytes]) -> Image.Image | None:
    """A JPEG that lacks only its last bytes. Given its end marker, the decoder paints what is missing mid-grey."""
    file.seek(0)
    content = file.read()
    image = Image.open(io.BytesIO(content + END_OF_JPEG))
    image.load()
    if not _reaches_last_scan(content):
        return None
    rows = max(min(2 * JPEG_BLOCK, image.height // 4), image.height // 50, 1)
    bottom = image.crop((0, image.height - rows, image.width, image.height))
    return None if np.isin(np.asarray(bottom), (127, 128)).all() else image


def _reaches_last_scan(jpeg: bytes) -> bool:
    """A progressive file that stops earlier is blurred all over. A scan's header ends with what it adds."""
    header = jpeg.rpartition(START_OF_SCAN)[2]
    last_frequency, bits = header[: int.from_bytes(header[:2])][-2:].ljust(2)
    return last_frequency == 63 and bits % 16 == 0


def _eight_bit(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns most 16-bit images white."""
    levels = np.asarray(image, np.float32)
    grey = _scaled(levels, 65535 if ";16" in image.mode else _white_point(levels))
    return Image.fromarray(np.where(levels == image.info.get("transparency", np.nan), np.uint8(255), grey))


def _white_point(levels: np.ndarray) -> float:
    """32-bit values declare none, so take the smallest customary one that they fit, allowing for filters' overshoot."""
    lit = levels[np.isfinite(levels) & (levels > 0)]
    brightest = float(np.percentile(lit, 99)) if lit.size else 0
    return next((white for white, most in WHITE_POINTS.items() if brightest <= most), 0) or float(lit.max())


def _scaled(levels: np.ndarray, white: float) -> np.ndarray:
    return (np.nan_to_num(levels).clip(0, white) * (255 / white)).round().astype(np.uint8)


def from_array(pixels: np.ndarray) -> Image.Image:
    """Height × width, perhaps × channels, on any of the customary scales."""
    if pixels.dtype.kind not in "buif" or not pixels.size or not (pixels.ndim == 2 or has_channels(pixels)):
        raise VitmemError(
            f"Got a {pixels.dtype} array of shape {pixels.shape} as an image. Give height × width × channels, "
            "and several grey images as a list."
        )
    if pixels.dtype != np.uint8:
        levels = pixels.astype(np.float32)
        white = 65535 if pixels.dtype == np.uint16 else _white_point(levels)
        if (levels < -0.2 * white).mean() > 0.01:
            raise VitmemError("Got an array with negative levels as an image. Scale it to 0 to 1, or 0 to 255.")
        pixels = _scaled(levels, white)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def has_channels(pixels: np.ndarray) -> bool:
    return pixels.ndim == 3 and pixels.shape[2] <= 4


def _colour_managed(image: Image.Image) -> Image.Image:
    from PIL import ImageCms

    profile = ImageCms.createProfile("LAB") if image.mode == "LAB" else io.BytesIO(image.info["icc_profile"])
    try:
        return ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB") or image
    except ImageCms.PyCMSError:  # viewers, too, ignore a profile that doesn't fit
        return image
