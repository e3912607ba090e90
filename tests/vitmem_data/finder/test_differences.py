"""The marks that the review app draws."""

import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from vitmem.example import PHOTOS, drawing
from vitmem_data.finder.differences import differences

IDENTITY = [1, 0, 0, 0, 1, 0]


def middles(folder, a, b, transform=IDENTITY):
    for name, image in (("a.jpg", a), ("b.jpg", b)):
        image.save(folder / name, quality=80)
    boxes = differences(str(folder / "a.jpg"), str(folder / "b.jpg"), transform)
    return [pytest.approx((left + width / 2, top + height / 2), abs=0.05) for left, top, width, height in boxes]


def test_a_mirrored_crop_is_marked_only_where_it_was_changed(tmp_path):
    photo = Image.open(PHOTOS / "coffee.jpg")
    crop, transform = ImageOps.mirror(photo.crop((60, 40, 540, 360))), [-0.8, 0, 0.9, 0, 0.8, 0.1]
    assert middles(tmp_path, photo, crop, transform) == []
    crop.paste(drawing(1, (48, 48)), (96, 216))
    assert middles(tmp_path, photo, crop, transform) == [(0.25, 0.75)]


def test_a_changed_hue_is_marked(tmp_path):
    red, green = drawing(2), drawing(2)
    for image, colour in ((red, (200, 60, 60)), (green, (30, 145, 60))):  # equally bright
        ImageDraw.Draw(image).ellipse((60, 40, 100, 80), colour)
    assert middles(tmp_path, red, green) == [(0.25, 0.25)]


def test_one_letter_of_a_slide_is_marked(tmp_path):
    slides = [Image.new("RGB", (900, 600), "white") for _ in range(2)]
    for slide, letter in zip(slides, "hm", strict=True):
        pen, font = ImageDraw.Draw(slide), ImageFont.load_default(24)
        for top in range(40, 560, 50):
            pen.text((60, top), "A line that both of the slides have", "black", font)
        pen.text((665, 285), letter, "black", font)
    assert middles(tmp_path, *slides) == [(0.75, 0.5)]
