"""Datasets that are fetched on first use, checked against a checksum, and kept in the cache folder."""

import hashlib
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from bakeoff.core.case import Dataset
from bakeoff.core.errors import UserError
from bakeoff.core.folders import cache_folder

Progress = Callable[[str, int, int | None], None]
"""A callback that gets what is being fetched, the bytes so far, and the total if it is known."""


@dataclass(frozen=True)
class Download:
    """A dataset file on the web. Register it as a dataset, and it is read like a user's own file."""

    name: str
    url: str
    size: int
    sha256: str
    credit: str
    file: str = ""
    """For one of several files: its path in the folder that `url`, or a mirror, names."""

    @property
    def variable(self) -> str:
        """The environment variable that names a mirror."""
        return f"BAKEOFF_{self.name.upper()}_URL"

    def fetch(self, progress: Progress | None = None) -> Path:
        path = cache_folder() / "datasets" / f"{self.name}-{self.sha256[:12]}"
        try:
            if not (path.is_file() and self._is_right(path.read_bytes())):
                path.parent.mkdir(parents=True, exist_ok=True)
                # Another process may be fetching it too, and must never read half a file.
                partial = path.with_name(f"{path.name}.{os.urandom(4).hex()}.part")
                partial.write_bytes(self._download(path, progress))
                partial.replace(path)
        except OSError as error:
            raise UserError(
                f"{self.name} cannot be kept in {path.parent}: {error.strerror}. "
                "Set BAKEOFF_HOME to a folder that you can write to."
            ) from None
        return path

    def _is_right(self, content: bytes | bytearray) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _download(self, path: Path, progress: Progress | None) -> bytearray:
        import httpx

        from bakeoff.core.network import parse_url, proxy_for

        class Transport(httpx.BaseTransport):
            """Chooses the proxy again after each redirect, which may lead to another host."""

            def handle_request(self, request: httpx.Request) -> httpx.Response:
                transport = stack.enter_context(httpx.HTTPTransport(proxy=proxy_for(str(request.url))))
                return transport.handle_request(request)

        client = httpx.Client(transport=Transport(), follow_redirects=True, timeout=30)
        mirror = os.environ.get(self.variable)
        # A mirror's address may hold a token, so messages name the variable instead.
        place = f"the address in {self.variable}" if mirror else self.url
        place += f" (file {self.file})" if self.file else ""
        fix = f"Try again, set {self.variable} to a mirror, or save the file as {path}."
        address, content = parse_url(mirror or self.url, self.variable), bytearray()
        url = str(address.joinpath(self.file).with_query(address.query) if self.file else address)
        try:
            with ExitStack() as stack, client.stream("GET", url) as response:
                if not response.is_success:
                    raise UserError(
                        f"{self.name} could not be downloaded: {place} answered {response.status_code}. {fix}"
                    )
                for chunk in response.iter_bytes():
                    content += chunk
                    if len(content) > self.size:
                        break
                    if progress:
                        progress(self.name, len(content), self.size)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise UserError(f"{self.name} could not be downloaded from {place}: {cause}. {fix}") from None
        if not self._is_right(content):
            raise UserError(f"The file at {place} is not {self.name}: its SHA-256 checksum differs. {fix}")
        return content


@dataclass(frozen=True)
class DownloadFolder:
    """A dataset of several files on the web, with a reader of its own."""

    read: Callable[[Callable[[Download], Path]], Dataset]
    """It is given a function that fetches one file."""


# The test split, from a fixed commit of its makers' repository.
GSM8K = Download(
    name="gsm8k",
    url="https://raw.githubusercontent.com/openai/grade-school-math/"
    "3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl",
    size=749_738,
    sha256="3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    credit="GSM8K's test split, by OpenAI, MIT licence. It is public, so a model may have been trained on it.",
)
