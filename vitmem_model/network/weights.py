"""Finding a model's file: in a run folder, as a .pth in the authors' format, or their released weights."""

import json
from contextlib import suppress
from pathlib import Path

from vitmem_data.io.csv_writer import TABLES
from vitmem_data.io.errors import VitmemError, downloading
from vitmem_data.io.files import StrPath, digest_of, given_path, short_hash, stamp
from vitmem_model.network.store import store_folder

RELEASED = "released"
RELEASED_REPOSITORY = "brainpriority/vitmem"
RELEASED_FILE = "vitmem_base_patch16_224_miil_v1-f580d24a.pth"
RELEASED_SHA256_START = "f580d24a"


def run_of(weights: Path) -> Path | None:
    return weights.parent if weights.suffix == ".safetensors" else None


def model_name(weights: Path) -> str:
    return RELEASED if weights.name == RELEASED_FILE else (run_of(weights) or weights).resolve().name


def is_described(weights: Path) -> bool:
    """Whether these are the weights of the model.json beside them."""
    with suppress(OSError, ValueError, KeyError):
        return bool(digest_of(weights) == json.loads(weights.with_name("model.json").read_bytes())["sha256"])
    return False


def weights_file(model: StrPath | None) -> Path:
    """The file for a run folder, a .pth file, or the authors' released weights."""
    if model is None or (str(model) == RELEASED and not Path(model).exists()):
        return _released()
    path = Path(given_path(model))
    if path.is_dir() or path.name == "model.safetensors":
        run = path if path.is_dir() else path.parent
        if not (run / "model.json").exists():
            raise VitmemError(
                f"{run} has no model.json. Name a run folder; if its training was cut short, run vitmem train again."
            )
        return run / "model.safetensors"
    if path.suffix.lower() in TABLES:
        raise VitmemError(f"{path} is a table, where a model belongs. Check the order of the arguments.")
    if not path.exists():
        raise VitmemError(
            f"{path} doesn't exist. Name a run folder, a .pth file, or `{RELEASED}` for the authors' weights."
        )
    return path


def _released() -> Path:
    """Their hash is fixed, so a copy that is here needs no word with the hub, and is checked only once."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if not isinstance(path := try_to_load_from_cache(RELEASED_REPOSITORY, RELEASED_FILE), str):
        with downloading(f"{RELEASED_REPOSITORY} (the authors' weights; --model names others)"):
            path = hf_hub_download(RELEASED_REPOSITORY, RELEASED_FILE)
    if not (checked := store_folder() / f"{short_hash(stamp(path), RELEASED_SHA256_START)}.checked").exists():
        if not digest_of(path).startswith(RELEASED_SHA256_START):
            raise VitmemError(
                f"{Path(path).resolve()} doesn't have the SHA-256 of the released weights. Delete it, and it is "
                "downloaded again."
            )
        checked.touch()
    return Path(path)
