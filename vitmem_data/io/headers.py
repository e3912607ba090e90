"""Finding a table's header, and our columns in it."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from vitmem_data.io.cells import Cells
from vitmem_data.io.files import is_image

# Headers are compared in lower case, without spaces and punctuation. An earlier entry of a list wins over a later
# one. The spellings within one entry are equally good.
SPELLINGS = {
    "file": [
        *("file", "filename", "imagefile", "imagefilename", "imagename", "imgname", "filepath", "imagepath"),
        *("path", "image", "img", "stimulus", "name"),
    ],
    "mem": ["mem", "memorability memscore memorabilityscore", "score hitrate hr", "prediction predicted pred"],
    "prediction": ["prediction predicted pred"],
    "set": ["set", "dataset", "source"],
    "left": ["left", "x1", "xmin"],
    "top": ["top", "y1", "ymin"],
    "right": ["right", "x2", "xmax"],
    "bottom": ["bottom", "y2", "ymax"],
    "responses": ["responses", "nresp", "observers"],
    "stimulus": [
        *("image img picture", "imagefile imagefilename imagename imagepath imgfile imgname imgpath"),
        *("stimulus stim stimfile", "file filename filepath path"),
    ],
    "participant": [
        *("participant participantid", "subject subjectid subj subjid subid subjectnr"),
        *("prolificpid prolificid workerid", "pid ppt"),
    ],
    "rt": ["rt", "responsetime reactiontime"],
    "trial": ["trialindex", "trial trialnumber trialnum"],
}
HEADER_WITHIN = 30
HEADLESS = ["file", "mem"]


class Header(NamedTuple):
    names: list[str]
    first_row: int  # of the body


def spelling(header: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", header).lower()


class WantedColumns(NamedTuple):
    """`headers` has the exact header for those that are not to be found by their usual spellings."""

    required: Sequence[str]
    headers: Mapping[str, str]

    def places(self, names: Sequence[str], column: str) -> list[int]:
        """Where the column may be. Several places are equally good."""
        cells = [spelling(name) for name in names]
        if named := self.headers.get(column):
            exact = [place for place, name in enumerate(names) if name.strip() == named]
            return exact or [place for place, cell in enumerate(cells) if cell == spelling(named)]
        for equals in SPELLINGS.get(column, [spelling(column)]):
            if places := [place for place, cell in enumerate(cells) if cell in equals.split()]:
                return places
        return []

    def lacking(self, names: Sequence[str]) -> list[str]:
        return [column for column in self.required if not self.places(names, column)]

    def header_in(self, cells: Cells) -> Header | None:
        filled = [(number, row) for number, row in enumerate(cells[: HEADER_WITHIN + 5]) if any(row)]
        if filled and self._is_headless(filled[0][1]):
            return Header(HEADLESS, 0)
        for place, (number, row) in enumerate(filled[:HEADER_WITHIN]):
            names = self._with_row_names(row, [below for _, below in filled[place + 1 :]])
            if not self.lacking(names):
                return Header(names, number + 1)
        return None

    def _is_headless(self, first: list[str]) -> bool:
        """A plain list of names and scores, such as LaMem's split files."""
        fits = len(self.required) <= len(first) <= 2 and {*self.required} <= {*HEADLESS} and not self.headers
        return fits and is_image(first[0]) and not re.search(r"[;\t|]", "".join(first))

    def _with_row_names(self, names: list[str], body: Cells) -> list[str]:
        """R and pandas write the rows' names as a first column, under an empty header or none."""
        if not body:
            return names
        files = self.places(names, "stimulus" if "stimulus" in self.required else "file")
        one_short = all(len(row) == len(names) + 1 and row[-1] for row in body)
        if files:
            shifted = files[0] + 1
            # Unquoted decimal commas add a cell too, and then leave a digit where the file's name would be.
            numbered = one_short and all(row[0].isdigit() for row in body)
            return ["", *names] if numbered and len({row[shifted] for row in body} - {"0", "1"}) > 0 else names
        if "file" not in self.required or any(row[0].isdigit() for row in body):
            return names
        if not names[0].strip():
            return ["file", *names[1:]]
        return ["file", *names] if one_short and all(is_image(row[0]) for row in body) else names
