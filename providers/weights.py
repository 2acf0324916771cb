"""Finding an embedded model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import asyncio
import hashlib
import io
import json
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bakeoff.core.errors import UserError
from bakeoff.providers.provider import Progress

# Repositories often hold the same weights in several formats, and training logs.
_WANTED = re.compile(
    r"[^/]*config\.json|tokenizer\.json|chat_template\.\w+|model[^/]*\.safetensors(\.index\.json)?"
)
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")


async def locate(name: str, progress: Progress) -> tuple[str, Path]:
    """The model's name in a form that works from any folder, and the folder that holds its files."""
    path = Path(name).expanduser()
    if path.is_dir():
        if not _complete(path):
            raise UserError(
                f"{path} holds no model. It needs config.json, tokenizer.json and .safetensors files."
            )
        return str(path.resolve()), path.resolve()
    if not _HUB_ID.fullmatch(name):
        raise UserError(f"'{name}' is neither a folder nor a Hugging Face id. Write embedded:OWNER/MODEL.")
    return name, await asyncio.to_thread(cached, name) or await _download(name, progress)


def cached(hub_id: str) -> Path | None:
    """The model's folder in the Hugging Face cache, if it is complete. Makes no network request."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(hub_id, "config.json")
    return Path(config).parent if isinstance(config, str) and _complete(Path(config).parent) else None


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))


def digest(folder: Path) -> str:
    """Hashes samples from throughout the weights, because hashing gigabytes would delay every start."""
    total = hashlib.sha256()
    for file in sorted(folder.glob("*.safetensors")):
        length = file.stat().st_size
        with file.open("rb") as stream:
            for offset in range(0, length, length // 64 + 1):
                stream.seek(offset)
                total.update(stream.read(4096))
    return total.hexdigest()


def _complete(folder: Path) -> bool:
    """Whether all the files are there. An interrupted download leaves only some."""
    needed = {"config.json", "tokenizer.json", "tokenizer_config.json"}
    index = folder / "model.safetensors.index.json"
    try:
        needed |= set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else set()
    except (ValueError, KeyError):
        return False
    return any(folder.glob("*.safetensors")) and all((folder / name).is_file() for name in needed)


async def _download(hub_id: str, progress: Progress) -> Path:
    loop, abandoned = asyncio.get_running_loop(), threading.Event()

    def report(done: int, total: int) -> None:
        if abandoned.is_set():
            # A thread cannot be cancelled from outside, and the program would wait for it.
            raise asyncio.CancelledError
        loop.call_soon_threadsafe(progress, f"embedded:{hub_id}", done, total)

    try:
        await asyncio.to_thread(_download_files, hub_id, report)
    finally:
        abandoned.set()
    if not (folder := cached(hub_id)):
        raise UserError(
            f"{hub_id} has no safetensors weights with a tokenizer.json. Choose a model that has."
        )
    return folder


def _download_files(hub_id: str, report: Callable[[int, int], None]) -> None:
    """Download file by file. Some mirrors lack the folder listing that `snapshot_download` asks for."""
    import httpx2
    from huggingface_hub import hf_hub_download, model_info
    from huggingface_hub.utils.tqdm import tqdm

    done = furthest = total = 0

    class Bar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            super().update(n)
            # The hub keeps two counts, of bytes received and of bytes written.
            furthest = max(furthest, done + int(self.n))
            report(furthest, total)

    try:
        names = [file.rfilename for file in model_info(hub_id).siblings or ()]
        files = [hf_hub_download(hub_id, name, dry_run=True) for name in filter(_WANTED.fullmatch, names)]
        total = sum(file.file_size or 0 for file in files)
        for file in files:
            hf_hub_download(hub_id, file.filename, tqdm_class=Bar)
            done += file.file_size or 0
            report(done, total)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
        status = getattr(response, "status_code", None)
        if status in (401, 403, 404):
            fix = "Check the id; for a gated model, run: hf auth login"
        else:
            fix = "Check the network and the free disk space, or name a folder: embedded:PATH"
        raise UserError(f"Could not download {hub_id} ({status or type(error).__name__}). {fix}") from None
