"""run_vitmem.py WEIGHTS FOLDER SCORES.json: the authors' package, as its tutorial uses it, on given weights."""

import json
import sys
from pathlib import Path
from unittest.mock import patch

import torch

from vitmem import ViTMem

with patch("torch.hub.load_state_dict_from_url", return_value=torch.load(sys.argv[1])):
    model = ViTMem()
Path(sys.argv[3]).write_text(json.dumps({str(path): model(str(path)) for path in Path(sys.argv[2]).iterdir()}))
