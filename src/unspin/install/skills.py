"""Laying the Agent Skills down where hosts look for them, and taking them away again."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from unspin.engine.text import unknown_name
from unspin.errors import BadInput, Unavailable
from unspin.support.files import read_text, remove_file, write_atomically

SKILLS = ("two-strikes", "dead-end-detector", "self-diagnosis", "halt")

_SKILL_FILE = "SKILL.md"
_LICENCE_FILE = "LICENSE"
_OWN_MARK = "\n  source: unspin\n"


def skill_folders(base: str, claude_folder: str | None = None) -> list[Path]:
    """The skill folders of a project or home: Codex's and Gemini CLI's, then Claude Code's."""
    return [Path(base, ".agents", "skills"), Path(claude_folder or Path(base, ".claude"), "skills")]


def install_skills(names: Sequence[str], folders: Sequence[Path], *, dry_run: bool = False) -> list[str]:
    """Write the named skills into each folder. Returns what was done, a line each."""
    places = _places(names, folders)
    for _, path in places:
        if path.exists() and _OWN_MARK not in read_text(path):
            raise BadInput(f"{path}: another skill has this name; move it away first. Nothing was changed.")
    lines = []
    for name, path in places:
        text = _packaged_text(name)
        if not dry_run:
            write_atomically(path.with_name(_LICENCE_FILE), _packaged_text(name, _LICENCE_FILE))
        if path.exists() and read_text(path) == text:
            lines.append(f"The skill {name} is already in {path.parent}")
        elif dry_run:
            lines.append(f"Would put the skill {name} in {path.parent}")
        else:
            kept = _keep_copy(path)
            write_atomically(path, text)
            lines.append(f"Put the skill {name} in {path.parent}{kept}")
    return lines


def uninstall_skills(names: Sequence[str], folders: Sequence[Path], *, dry_run: bool = False) -> list[str]:
    lines = []
    # Links first, while they still lead somewhere: `npx skills add` links one folder to the other.
    for name, path in sorted(_places(names, folders), key=lambda place: not place[1].parent.is_symlink()):
        if not path.exists():
            lines.append(f"The skill {name} is not in {path.parent.parent}")
        elif _OWN_MARK not in (text := read_text(path)):
            lines.append(f"Left {path.parent}, which is not unspin's")
        elif dry_run:
            lines.append(f"Would remove the skill {name} from {path.parent.parent}")
        else:
            is_edited = text != _packaged_text(name) and not path.parent.is_symlink()
            kept = _keep_copy(path) if is_edited else ""
            _remove(path)
            lines.append(f"Removed the skill {name} from {path.parent.parent}{kept}")
    return lines


def _places(names: Sequence[str], folders: Sequence[Path]) -> list[tuple[str, Path]]:
    chosen = dict.fromkeys(name.strip().lower() for name in names)
    for name in chosen:
        if name not in SKILLS:
            raise BadInput(unknown_name("skill", name, SKILLS))
    return [(name, folder / name / _SKILL_FILE) for name in chosen for folder in folders]


def _packaged_text(name: str, file: str = _SKILL_FILE) -> str:
    package = Path(__file__).resolve().parent.parent
    in_wheel, in_checkout = package / "skills", package.parent.parent / "skills"
    for folder in (in_wheel, in_checkout):
        if (path := folder / name / file).is_file():
            return read_text(path)
    raise Unavailable(f"{in_wheel}: the skill {name} is missing; install unspin again")


def _keep_copy(path: Path) -> str:
    """Copy a skill's file aside, since it may hold the user's edits. Returns words that say so."""
    if not path.exists():
        return ""
    copy = path.with_name(f"{_SKILL_FILE}.old")
    write_atomically(copy, read_text(path))
    return f"; its earlier text is kept as {copy.name}"


def _remove(path: Path) -> None:
    """Remove a skill. A linked folder loses only its link."""
    if not path.parent.is_symlink() and path.with_name(_LICENCE_FILE).exists():
        remove_file(path.with_name(_LICENCE_FILE))
    remove_file(path.parent if path.parent.is_symlink() else path)
