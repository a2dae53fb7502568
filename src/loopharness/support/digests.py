"""Short, stable names for texts. Stored file names and pins are made of them, so the result must never change."""

import hashlib


def digest(text: str, length: int = 16) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]
