"""A large synthetic workspace without the wait: rows and pairs go straight into its database."""

import hashlib
import os
from itertools import cycle
from pathlib import Path
from random import Random

from PIL import Image

from vitmem_data.compute.cache import open_cache
from vitmem_data.compute.parallel import chunks
from vitmem_data.corpus.assignment import SplitAssignment
from vitmem_data.corpus.deduplication import NEIGHBOURS, _search_name
from vitmem_data.corpus.image_statistics import CACHE, measure
from vitmem_data.corpus.splits import Member
from vitmem_data.finder.embeddings import describe, finder_cache, load_network
from vitmem_data.io.files import stamp
from vitmem_data.io.rows import Details
from vitmem_data.workspace import Workspace
from vitmem_data.workspace.records import Entry, Listing, Pair, Search, Source

SOURCES = ["lamem"] * 7 + ["memcat", "isola", "figrim"]


def synthetic_workspace(folder: Path, photos: list[Path], images: int, pairs: int) -> Workspace:
    """Every row is a link to one of `photos` under a digest of its own. One in ten is enlarged to 20 megapixels."""
    rng, ws = Random(0), Workspace(folder / "ws", create=True)
    (root := folder / "images").mkdir()
    pool = []
    for number, photo in enumerate(rng.sample(photos, min(200, len(photos)))):
        image = Image.open(photo).convert("RGB")
        if number % 10 == 0:
            image = Image.blend(image.resize((5472, 3648)), Image.effect_noise((5472, 3648), 60).convert("RGB"), 0.1)
        image.save(path := folder / f"{number}.jpg", quality=92)
        pool.append((path, image.size))
    entries = []
    for number in range(images):
        (path, size), name = rng.choice(pool), f"{number}.jpg"
        os.link(path, root / name)
        digest = hashlib.sha256(b"%d" % number).hexdigest()
        details = Details(f"category {number % 97}", number % 80, 80 + number % 41, number % 23)
        listing = Listing(name, rng.random(), details.to_json())
        entries.append(Entry(SOURCES[number % 10], name, listing, name, None, None, digest, *size))
    for source in set(SOURCES):
        own = [entry._replace(stamp=stamp(root / entry.file)) for entry in entries if entry.source == source]
        ws.sources.save(Source(source, source, root, root), [], own)
    digests = [entry.digest for entry in entries]
    chosen = {tuple(sorted(rng.sample(digests, 2))) for _ in range(pairs)}
    evidence = "B is a crop of A", 0.8, 9, 0.5, "[0.7, 0, 0.1, 0, 0.7, 0.2]"
    found = [
        Pair(*pair, rng.random(), rng.choice(["review"] * 3 + ["duplicate"]), *evidence) for pair in sorted(chosen)
    ]
    ws.pairs.save(_search_name(digests, NEIGHBOURS, []), NEIGHBOURS, Search(found, {}, {}))
    return ws


def as_if_built(ws: Workspace) -> None:
    """Give every row a side, and the statistics and description of one of the first few, as large as real ones."""
    entries = ws.sources.entries()
    digests, few = [entry.digest for entry in entries], [entry.location for entry in entries[:16]]
    members = [Member(entry.source, entry.mem, entry.digest) for entry in entries]
    SplitAssignment(ws, ws.builds.recipe(), {digest: digest for digest in digests}).hold_out(members)
    with open_cache(ws.cache / CACHE) as cache:
        cache.put(zip(digests, cycle([tuple(measure(path)) for path in few])))
    with finder_cache(ws.cache) as cache:
        descriptions = describe(load_network("cpu", len(few)), few)
        for part in chunks(digests, 5000):
            cache.put(zip(part, cycle(descriptions)))
