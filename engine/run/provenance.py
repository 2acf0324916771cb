"""Which revision of the user's project a run was launched from."""

import subprocess
from pathlib import Path


def git_state(folder: Path) -> tuple[str | None, bool | None]:
    """The commit, and whether tracked files differ from it. Neither is known outside a repository."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        lines = subprocess.run(
            command, cwd=folder, capture_output=True, timeout=10, check=True
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return None, None
    commit = next(
        (line.split()[-1].decode() for line in lines if line.startswith(b"# branch.oid")), "(initial)"
    )
    if commit == "(initial)":
        return None, None
    return commit, any(not line.startswith(b"#") for line in lines)
