"""A JSON file as entries that check their values and know their lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from soc_sim.formats.files import CUT_SHORT, read_text
from soc_sim.formats.tree import Place
from soc_sim.importers.lines import numbered_lines, read_number

_IDENTITY = re.compile(r'"(?:id|name)"\s*:\s*"((?:[^"\\]|\\.)*)"', re.IGNORECASE)
_JSON_TYPES: dict[type, str] = {dict: "an object", list: "a list", str: "text"}


class Entry(NamedTuple):
    """A JSON object. `json` keeps no lines, so its line is where its id or name first appears."""

    fields: dict[str, Any]
    place: Place
    places: dict[str, Place]

    def has(self, key: str) -> bool:
        return self.fields.get(key.casefold()) is not None

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.fields.get(key.casefold())
        if value is None and default is None:
            raise self.place.error(f"{self._title} has no {key!r}; add it")
        if value is not None and not isinstance(value, kind):
            raise self.place.error(f"{key!r} of {self._title} must be {_JSON_TYPES[kind]}")
        return default if value is None else value

    def number(self, *keys: str) -> float:
        """The first that is given of one key's names in different versions."""
        key = next(filter(self.has, keys), keys[0])
        return read_number(str(self.get(key, object)), self.place, f"{key!r} of {self._title}")

    def label(self, key: str) -> str:
        """A name, which may be written as a whole number."""
        value = self.get(key, object)
        return str(value if type(value) is int else self.get(key, str))

    def names(self, key: str) -> list[str]:
        names: list[str] = self.get(key, list, [])
        if not all(isinstance(name, str) for name in names):
            raise self.place.error(f"{key!r} of {self._title} must be a list of texts")
        return names

    def part(self, key: str) -> "Entry":
        return self._replace(fields=self.get(key, dict))

    def parts(self, key: str, default: Any = None) -> Iterator["Entry"]:
        for fields in self.get(key, list, default):
            if not isinstance(fields, dict):
                raise self.place.error(f"{key!r} of {self._title} must be a list of objects")
            identity = str(fields.get("id") or fields.get("name") or fields.get("source"))
            yield Entry(fields, self.places.get(identity, self.place), self.places)

    def by_id(self, key: str, default: Any = None) -> dict[str, "Entry"]:
        entries: dict[str, Entry] = {}
        for entry in self.parts(key, default):
            if entries.setdefault(entry.get("id", str), entry).fields != entry.fields:
                raise entry.place.error(f"two {key} have the id {entry._title}; change one")
        return entries

    @property
    def _title(self) -> str:
        identity = self.fields.get("id") or self.fields.get("name")
        if self.has("source") and self.has("target"):
            identity = f"{self.fields['source']} -> {self.fields['target']}"
        return repr(identity) if isinstance(identity, str) else "an entry"


def parse_json(path: Path) -> Entry:
    text, start = read_text(path), Place(str(path), 1)
    try:
        fields = json.loads(text, object_hook=_with_folded_keys)
    except json.JSONDecodeError as error:
        problem = f"not valid JSON at column {error.colno}: {error.msg.removesuffix(' at')}"
        near = text[error.pos : error.pos + 30].partition("\n")[0].strip()
        problem += f", at {near!r}" if near else ""
        fix = f"mend it, {CUT_SHORT}"
        if re.fullmatch(r"[0-9],[0-9]", text[max(error.pos - 2, 0) : error.pos + 1]):
            fix = "write numbers with a decimal point and no thousands separator"
        raise Place(str(path), error.lineno).error(f"{problem}; {fix}") from None
    except (RecursionError, ValueError):
        raise start.error("this JSON is nested too deeply, or has too long a number") from None
    if not isinstance(fields, dict):
        raise start.error("expected a JSON object, which starts with {")
    places: dict[str, Place] = {}
    for place, line in numbered_lines(text, path):
        for identity in _IDENTITY.findall(line):
            places.setdefault(identity, place)
    return Entry(fields, start, places)


def _with_folded_keys(fields: dict[str, Any]) -> dict[str, Any]:
    """Most keys are optional, so `Parents` would otherwise lose its edges without a word."""
    return {key.casefold(): value for key, value in fields.items()}
