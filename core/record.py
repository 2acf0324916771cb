"""The base of every record, and the hash that identifies one by its content."""

import hashlib
import json

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    # Validators are built on first use, so that a command pays only for the records it touches.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def fingerprint(*parts: object) -> str:
    """Sixteen hex digits that depend only on these JSON values. Stored, so it must never change."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
