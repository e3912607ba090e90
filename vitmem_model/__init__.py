"""Training, evaluating and running memorability models."""

from pathlib import Path

import vitmem_data  # noqa: F401  (it turns telemetry off, before any library starts)

PHOTOS = Path(__file__).with_name("photos")  # for the demo, and for checking a runtime
