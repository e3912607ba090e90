"""One picture of a whole selection, to check it by eye."""

from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw, ImageFont

from vitmem_data.compute.parallel import run_ahead
from vitmem_data.experiments.candidates import Candidate
from vitmem_data.io.drafts import Draft
from vitmem_data.io.images import decode
from vitmem_data.sources.names import base_name

TILE = 150
CELL = TILE + 10, TILE + 26
HEADING = 40
NAME_LENGTH = 17


def write_contact_sheet(draft: Draft, sections: Mapping[str, Sequence[Candidate]]) -> None:
    """Each section has its heading, and each image its score and the end of its name."""
    columns = 10 if sum(map(len, sections.values())) <= 400 else 30
    heights = [HEADING + -(-len(own) // columns) * CELL[1] for own in sections.values()]
    sheet = Image.new("RGB", (columns * CELL[0] + 10, sum(heights)), "white")
    pen, top = ImageDraw.Draw(sheet), 0
    large, small = ImageFont.load_default(20), ImageFont.load_default(11)
    for (heading, candidates), height in zip(sections.items(), heights, strict=True):
        pen.text((10, top + 10), heading, "black", large)
        for place, (candidate, tile) in enumerate(zip(candidates, run_ahead(_tile, candidates), strict=True)):
            x, y = 10 + place % columns * CELL[0], top + HEADING + place // columns * CELL[1]
            sheet.paste(tile, (x + (TILE - tile.width) // 2, y + TILE - tile.height))
            caption = f"{candidate.row.mem:.3g}  {base_name(candidate.row.file)[-NAME_LENGTH:]}"
            pen.text((x, y + TILE + 3), caption, "black", small)
        top += height
    sheet.save(draft, "JPEG", quality=85)


def _tile(candidate: Candidate) -> Image.Image:
    picture = decode(candidate.image.location, at_least=TILE)
    picture.thumbnail((TILE, TILE))
    return picture
