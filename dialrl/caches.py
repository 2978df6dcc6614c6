"""Where results that can be computed again are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """It may not exist yet, and may be unwritable."""
    return Path(os.environ.get("DIALRL_CACHE") or platformdirs.user_cache_dir("dialrl")) / name
