"""What a session has used so far, and what that costs."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from loopharness.hosts.runner import Usage

_MADE_BY_THE_HOST = "<synthetic>"


def price(usage: Usage, model: str) -> float | None:
    """Dollars by genai-prices, or None for an unknown model. Long-context rates apply as if this were one request."""
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    import genai_prices  # a quarter of a second

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    provider, _, name = model.partition("/") if "/" in model else ("", "", model)
    try:
        return float(genai_prices.calc_price(counts, name, provider_id=provider or None).total_price)
    except LookupError:
        return None


def anthropic_usage(message: dict[str, Any]) -> Usage | None:
    """The usage of a Messages API reply, unpriced. None for a message that no model wrote."""
    counts = message.get("usage")
    if not counts or message.get("model") == _MADE_BY_THE_HOST:
        return None
    return Usage(
        input_tokens=int(counts["input_tokens"]),
        output_tokens=int(counts["output_tokens"]),
        cache_read_tokens=int(counts.get("cache_read_input_tokens") or 0),
        cache_write_tokens=int(counts.get("cache_creation_input_tokens") or 0),
    )


def priced(usage: Usage, model: str) -> Usage:
    return replace(usage, usd=price(usage, model))


@dataclass
class SessionMeter:
    """Adds up a Claude Code session's files, subagents included. Kept in a record, it reads only what is new."""

    offsets: dict[str, int] = field(default_factory=dict)
    replies: dict[str, Usage] = field(default_factory=dict)  # by message id: each block of a reply repeats its usage

    def read(self, transcript: Path) -> Usage:
        """The total of every transcript that this meter has been shown."""
        for path in (transcript, *sorted((transcript.with_suffix("") / "subagents").rglob("*.jsonl"))):
            if path.is_file():
                self._read_new_lines(path)
        return Usage.total(self.replies.values())

    def _read_new_lines(self, path: Path) -> None:
        offset = self.offsets.get(str(path), 0)
        with path.open("rb") as file:
            offset = file.seek(offset if offset <= path.stat().st_size else 0)
            for line in file:
                if not line.endswith(b"\n"):
                    break  # still being written
                offset += len(line)
                if b'"usage"' in line:
                    self._count(line)
        self.offsets[str(path)] = offset

    def _count(self, line: bytes) -> None:
        try:
            row = json.loads(line)
            if row["type"] == "assistant" and (usage := anthropic_usage(row["message"])):
                self.replies[row["message"]["id"]] = priced(usage, row["message"].get("model") or "")
        except (ValueError, KeyError, TypeError, AttributeError):
            return  # a crash can leave half a row, and the host passes over it too
