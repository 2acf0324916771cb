"""Gives the build its dependencies, which are listed under [tool.hatch.metadata.hooks.custom] in pyproject.toml."""

from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        # Environment markers cannot tell Alpine's musl from glibc, but the wheel tags that pip accepts can.
        on_musl = any(tag.startswith("musllinux") for tag in platform_tags())
        metadata["dependencies"] = self.config["dependencies"] + (
            [] if on_musl else self.config["unless-musl"]
        )
