"""Running a user's Python file as a module, with the files beside it that it imports."""

import ast
import hashlib
import importlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from bakeoff.core.errors import UserError, suggest


class _LocalImport(NamedTuple):
    """A module or a package that lies beside the user's file and that the file imports."""

    path: Path
    digest: str
    late: bool
    """It is imported inside a function, so Python looks it up by name only when that runs."""
    files: set[Path]


_folders: list[str] = []
_local_imports: dict[str, _LocalImport] = {}
_sharing = False

sources: set[Path] = set()
"""Every file that was run here, and those beside it that it imports, even if only inside a function."""


def share_modules() -> None:
    """For a process that loads code only once: a file is then the same module as the one that others import."""
    global _sharing
    _sharing = True


def digest(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:16]


def module_from(path: Path) -> ModuleType:
    """Runs a file as a module. The module's `__source_hash__` covers its local imports too."""
    if not path.is_file():
        near = suggest(path.name, [other.name for other in path.parent.glob("*.py")])
        raise UserError(f"There is no file {path}.{near}")
    path = path.resolve()
    root = next(folder for folder in path.parents if not (folder / "__init__.py").is_file())
    source, imports = path.read_bytes(), _local_imports_of(path, root)
    source_hash = digest(source + "".join(each.digest for _, each in sorted(imports.items())).encode())
    sources.update([path], *(each.files for each in imports.values()))
    if _sharing and (module := _imported(path, root)):
        vars(module)["__source_hash__"] = source_hash
        return module
    # The content is part of the name, so that a console that stays open runs the files as they are now.
    name = "_".join(["bakeoff_user", re.sub(r"\W", "_", str(path)), source_hash])
    if name not in sys.modules:
        _unload_clashing(imports)
        add_to_path(root)
        add_to_path(path.parent)
        module = sys.modules[name] = ModuleType(name)
        package = ".".join(path.parent.relative_to(root).parts)
        vars(module).update(__file__=str(path), __package__=package, __source_hash__=source_hash)
        try:
            exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _imported(path: Path, root: Path) -> ModuleType | None:
    """The file as an ordinary module. None if `import` cannot reach it, such as when a library has its name."""
    add_to_path(root)
    add_to_path(path.parent)
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == str(path):
            return module
    parts = path.relative_to(root).with_suffix("").parts
    if not all(part.isidentifier() and not part.startswith("__") for part in parts) or path.suffix != ".py":
        return None
    top = importlib.util.find_spec(parts[0])
    is_ours = top and top.origin in (str(path), str(root / parts[0] / "__init__.py"))
    return importlib.import_module(".".join(parts)) if is_ours else None


def library_path() -> list[str]:
    """`sys.path` without the folders that were added for users' files."""
    return [os.path.abspath(entry) for entry in sys.path if entry not in _folders]


def add_to_path(folder: Path) -> None:
    """Puts a folder on `sys.path`, ahead of users' other folders but after libraries, to shadow none."""
    if str(folder) in sys.path and str(folder) not in _folders:
        return
    libraries = [entry for entry in sys.path if entry not in _folders]
    _folders[:] = dict.fromkeys([str(folder), *_folders])
    sys.path[:] = [*libraries, *_folders]
    importlib.invalidate_caches()


def _unload_clashing(imports: dict[str, _LocalImport]) -> None:
    """Unloads modules of the same name: two versions of an agent may each have their own `prompts.py`."""
    for name, new in imports.items():
        old = _local_imports.get(name, new)
        if old.path != new.path and old.digest != new.digest and (old.late or new.late):
            raise UserError(
                f"{old.path} and {new.path} have one name, and one is imported inside a function, where it "
                "would be taken for the other. Import it at the top of the file, or rename it."
            )
        loaded_from = Path(getattr(sys.modules.get(name), "__file__", None) or "")
        if old[:2] != new[:2] and (old.path in (loaded_from, loaded_from.parent) or not loaded_from.name):
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]
        _local_imports[name] = new


def _local_imports_of(path: Path, root: Path) -> dict[str, _LocalImport]:
    """Finds local imports by parsing, so that the same files give the same hash whatever has been imported."""
    files: dict[Path, set[Path]] = {}
    late: set[Path] = set()
    waiting = [path]
    while waiting:
        for top, file, is_late in _imported_by(waiting.pop(), (path.parent, root)):
            late |= {top} if is_late else set()
            if file not in files.setdefault(top, set()):
                files[top].add(file)
                waiting.append(file)
    return {
        top.stem: _LocalImport(top, digest(b"".join(map(Path.read_bytes, sorted(own)))), top in late, own)
        for top, own in files.items()
    }


def _imported_by(file: Path, folders: tuple[Path, Path]) -> Iterator[tuple[Path, Path, bool]]:
    """For each local import: its top-level module or package, its file, and whether it is late."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # running it will say so
        return
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
    inside = {node for function in functions for node in ast.walk(function)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start = [*filter(None, (getattr(node, "module", None) or "").split("."))]
        if level := getattr(node, "level", 0):
            package = file.relative_to(folders[1]).parts[:-level]
            start = [*package, *start]
        for alias in node.names:
            parts = [*start, *alias.name.split(".")]
            for folder in folders[1:] if level else dict.fromkeys(folders):
                top = folder / parts[0] if (folder / parts[0]).is_dir() else folder / f"{parts[0]}.py"
                for place in (folder.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1)):
                    found = (place.with_name(f"{place.name}.py"), place / "__init__.py")
                    yield from ((top, each, node in inside) for each in found if each.is_file())
