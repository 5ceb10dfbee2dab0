"""What a fresh clone would hold, with the changes that are not yet committed."""

import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_FOLDERS = (".claude-plugin", ".codex-plugin", "action", "gemini-extension", "plugin", "skills", "src")
_FILES = ("action.yml", "pyproject.toml", "README.md", "LICENSE")


def clone(folder):
    for name in _FOLDERS:
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in _FILES:
        shutil.copy(ROOT / name, folder)
    return folder
