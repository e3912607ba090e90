import io
import struct
import zlib

import numpy as np
import png
import pytest
from PIL import Image

from vitmem.example import drawing
from vitmem_data.io.errors import UnreadableImageError
from vitmem_data.io.files import is_image
from vitmem_data.io.images import decode, opened, upright_size
from vitmem_data.io.scanning import list_files

PICTURE = drawing(1)  # any other picture, or this one turned, is over 40 levels away


def distance(a, b):
    return np.abs(np.asarray(a, float) - np.asarray(b, float)).mean()


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("cmyk.jpg", "CMYK"),
        ("cmyk.tif", "CMYK"),
        ("palette.gif", "P"),
        ("a.webp", "RGB"),
        ("a.heic", "RGB"),
        ("a.avif", "RGB"),
        ("lab.tif", "LAB"),
    ],
)
def test_formats_decode_to_the_picture(tmp_path, name, mode):
    PICTURE.convert(mode).save(tmp_path / name)
    assert distance(decode(tmp_path / name), PICTURE) < 20


@pytest.mark.parametrize(
    ("name", "dtype", "white"), [("a.png", np.uint16, 65535), ("a.tif", np.uint16, 65535), ("f.tif", np.float32, 1)]
)
def test_deep_images_are_scaled_not_clipped(tmp_path, name, dtype, white):
    grey = PICTURE.convert("L")
    Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype)).save(tmp_path / name)
    assert distance(decode(tmp_path / name, "L", at_least=200), grey) < 0.5


@pytest.mark.parametrize("name", ["a.gif", "a.webp", "a.png"])
def test_an_animation_is_its_first_frame(tmp_path, name):
    PICTURE.save(tmp_path / name, save_all=True, append_images=[drawing(2)])
    assert distance(decode(tmp_path / name), PICTURE) < 20


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp", "a.heic", "a.avif"])
def test_exif_turns_the_picture_and_its_size(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    PICTURE.rotate(90, expand=True).save(tmp_path / name, exif=exif.tobytes())
    assert distance(decode(tmp_path / name), PICTURE) < 20
    with opened(tmp_path / name) as image:
        assert upright_size(image) == PICTURE.size


def test_pngsuite_matches_an_independent_decoder(data):
    wrong, paths = [], sorted((data / "pngsuite").glob("*.png"))
    for path in paths:
        width, height, rows, info = png.Reader(bytes=path.read_bytes()).asDirect()
        pixels = np.array(list(map(list, rows)), float).reshape(height, width, -1) / (2 ** info["bitdepth"] - 1)
        colour, alpha = (pixels[..., :-1], pixels[..., -1:]) if info["alpha"] else (pixels, 1)
        on_white = 255 * (colour * alpha + 1 - alpha)
        if distance(decode(path), on_white) > (16 if path.name.startswith("cs") else 1):  # it drops insignificant bits
            wrong.append(path.name)
    assert len(paths) > 100
    assert wrong == []


@pytest.mark.parametrize("side", [17_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(path := tmp_path / "huge.png")
    header = b"IHDR" + struct.pack(">II", side, side) + path.read_bytes()[24:29]
    path.write_bytes(path.read_bytes()[:12] + header + struct.pack(">I", zlib.crc32(header)) + path.read_bytes()[33:])
    with pytest.raises(UnreadableImageError, match="250 megapixels"):
        decode(path)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_lacks_only_its_last_bytes_decodes(tmp_path, progressive):
    drawing(0).save(tmp_path / "whole.jpg", quality=90, progressive=progressive)
    content, whole = (tmp_path / "whole.jpg").read_bytes(), np.asarray(decode(tmp_path / "whole.jpg"), float)
    for missing in (2, 24):
        (tmp_path / "cut.jpg").write_bytes(content[:-missing])
        assert np.abs(decode(tmp_path / "cut.jpg") - whole).mean() < 1
        assert decode(io.BytesIO(content[:-missing])).tobytes() == decode(tmp_path / "cut.jpg").tobytes()
    (tmp_path / "cut.jpg").write_bytes(content[: len(content) // 2])
    for half in (tmp_path / "cut.jpg", io.BytesIO(content[: len(content) // 2])):
        with pytest.raises(UnreadableImageError, match="damaged"):
            decode(half)


@pytest.mark.parametrize(("white", "outlier"), [(1, 1.02), (1, 40), (1, np.inf), (255, 260), (65535, 66000)])
def test_a_few_bright_pixels_dont_darken_a_float_image(tmp_path, white, outlier):
    grey = np.asarray(drawing(0).convert("L"))
    levels = grey.astype(np.float32) * (white / 255)
    levels[0, 0] = outlier
    Image.fromarray(levels).save(tmp_path / "filtered.tif")
    assert np.array_equal(np.asarray(decode(tmp_path / "filtered.tif", "L"))[1:], grey[1:])


def test_system_folders_hold_no_images_and_mpo_files_are_ones(tmp_path):
    for folder in ("$Recycle.Bin/S-1-5-21", "@eaDir/photo.mpo", "#recycle"):
        (tmp_path / folder).mkdir(parents=True)
        drawing(0).save(tmp_path / folder / "0.jpg")
    drawing(0).save(tmp_path / "photo.mpo", save_all=True, append_images=[drawing(1)])
    assert [*filter(is_image, list_files(tmp_path))] == ["photo.mpo"] and decode(tmp_path / "photo.mpo").size == (
        320,
        240,
    )
