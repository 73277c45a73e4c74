"""Cache what takes long to build. The cache is outside the checkout, and all labs share it."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path

ROOT = Path(os.environ.get("DEBUGLAB_LAB_CACHE", Path.home() / ".cache" / "debuglab-lab"))


def cached(name, recipe, build):
    """Return the folder that build(folder) filled. It is built again when the recipe's text changes."""
    done = ROOT / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:10]}"
    ROOT.mkdir(parents=True, exist_ok=True)
    with done.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            partial = done.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(partial)
            partial.rename(done)
    return done
