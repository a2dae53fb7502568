"""Small JSON files that we store, each with a format version."""

import json
from pathlib import Path
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict

from loopharness.support.errors import HarnessError, NewerFormatError
from loopharness.support.files import write_atomic


class DamagedRecordError(HarnessError):
    """A stored file is not what we wrote."""


class Model(BaseModel):
    """Base of our pydantic models. Validators are built on first use, so a command pays only for what it reads."""

    model_config = ConfigDict(defer_build=True)


class Record(Model):
    VERSION: ClassVar[int] = 1

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """The record at `path`, or None when there is no file."""
        try:
            fields = json.loads(path.read_bytes())
            if fields["version"] > cls.VERSION:
                raise NewerFormatError(path, fields["version"], cls.VERSION)
            return cls.model_validate(fields)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedRecordError(f"{path} is damaged. Move it away, and loopharness starts a new one.") from error

    def save(self, path: Path, *, private: bool = True) -> None:
        fields = {"version": self.VERSION, **self.model_dump(mode="json")}
        write_atomic(path, json.dumps(fields, indent=1) + "\n", private=private)
