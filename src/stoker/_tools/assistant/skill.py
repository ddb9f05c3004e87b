"""Copying the skill into an agent's folder. A record of what was copied tells an old copy from an edited one."""

import hashlib
import json
from pathlib import Path

import stoker
from stoker._engine.checkpoint import write_atomically
from stoker._text import printable

NAME = "stoker-dynamic-mode"
RECORD = ".stoker-skill.json"
_RECORD_VERSION = 1


def source_folder() -> Path:
    """A wheel has it inside the package, and a checkout beside src/."""
    package = Path(stoker.__file__).resolve().parent
    for folder in (package / "_skills" / NAME, package.parents[1] / "skills" / NAME):
        if (folder / "SKILL.md").is_file():
            return folder
    raise FileNotFoundError(f"This copy of stoker, in {package}, lacks the skill's files. Install stoker again.")


def default_folder() -> Path:
    is_claude = Path(".claude").is_dir() and not Path(".agents").is_dir()
    return Path(".claude" if is_claude else ".agents", "skills")


def install(folder: Path) -> tuple[Path, str]:
    """Gives the skill's own folder and what was done. An edited copy raises ValueError, and nothing is changed."""
    target = folder if folder.resolve().name == NAME else folder / NAME
    if target.resolve() == source_folder():
        return target, "Current"
    if blocker := next((path for path in (target, *target.parents) if path.exists() and not path.is_dir()), None):
        raise NotADirectoryError(f"{blocker} is a file. Give the folder that holds your agent's skills.")
    new, present, recorded = _files_in(source_folder()), _files_in(target), _read_record(target)
    digests = {name: _digest(path) for name, path in new.items()}
    ours = {name: _digest(path) for name, path in present.items() if name in new or name in recorded}
    if edited := [name for name, digest in ours.items() if digest not in (recorded.get(name), digests.get(name))]:
        reason = "it has been edited" if recorded else "it differs, and has no record that shows it to be unedited"
        raise ValueError(
            f"{printable(str(target))} was left as it is, because {reason}: {printable(', '.join(edited))}.\n"
            "To get this version, move that folder away, or install into another and compare the two."
        )
    for name in sorted(name for name in new if ours.get(name) != digests[name]):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(target / name, new[name].read_bytes())
    for name in ours.keys() - new.keys():
        present[name].unlink()
    if recorded != digests:  # last, so that an update that was cut short can be run again
        record = {"version": _RECORD_VERSION, "stoker": stoker.__version__, "files": digests}
        write_atomically(target / RECORD, json.dumps(record, indent=2) + "\n")
    return target, "Current" if ours == digests else "Updated" if ours else "Added"


def _files_in(folder: Path) -> dict[str, Path]:
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path for path in paths if path.name != RECORD}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()  # git may convert line ends


def _read_record(target: Path) -> dict[str, str]:
    """A damaged record is as good as none."""
    try:
        record = json.loads((target / RECORD).read_bytes())
        version, files = int(record["version"]), dict(record["files"])
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return {}
    if version > _RECORD_VERSION:
        raise ValueError(
            printable(f"{target} was installed by a newer stoker. Upgrade stoker, or move that folder away.")
        )
    return files
