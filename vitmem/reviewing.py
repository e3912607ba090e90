"""Starting the review app."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from review_app.server import serve
from vitmem.background_model import BackgroundModel
from vitmem_data.io.files import StrPath, given_path
from vitmem_model.network.weights import RELEASED, weights_file

if TYPE_CHECKING:
    from vitmem_model.prediction import GivenModel


def review(
    workspace: StrPath | None = None,
    *,
    model: "GivenModel" = None,
    device: str | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    reviewer: str | None = None,
    browser: bool = False,
) -> None:
    """Run the app until interrupted. Beyond loopback it asks for a token, which it prints.

    Without a workspace, it only scores images: with `model`, or else with the authors' released weights.
    """
    with closing(BackgroundModel(_weights(model), device, is_named=model is not None)) as scorer:
        serve(workspace, scorer, host, port, reviewer, browser)


def _weights(model: "GivenModel") -> Path | None:
    """A wrong path is refused at once. The released weights are None, and are fetched only when they are needed."""
    if model is None or (str(model) == RELEASED and not Path(RELEASED).exists()):
        return None
    return weights_file(given_path(getattr(model, "weights", model))).absolute()
