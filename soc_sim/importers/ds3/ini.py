"""The settings in a DS3 `config_file.ini`, whichever section holds them."""

import configparser
import re
from pathlib import Path

from soc_sim.formats.files import read_text
from soc_sim.formats.line_reader import numbered_lines, read_number, read_whole
from soc_sim.formats.tree import Place


class Ini:
    """Where a method takes several keys, they are one setting's names in different versions."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._start = Place(str(path), 1, path.parent)
        # Trimmed, since configparser would join an indented setting to the one above.
        lines = [(place, line.strip()) for place, line in numbered_lines(read_text(path), path)]
        parser = configparser.ConfigParser(
            interpolation=None, inline_comment_prefixes=("#", ";"), default_section=""
        )
        try:
            parser.read_file((line for _, line in lines), str(path))
        except configparser.Error as error:
            number = getattr(error, "lineno", None) or getattr(error, "errors", [[1]])[0][0]
            repeated = not isinstance(error, configparser.ParsingError)
            problem = "this is given twice" if repeated else "expected [SECTION], then key = value"
            raise Place(str(path), number).error(f"{problem}; mend or remove the line") from None
        self._values: dict[str, str] = {}
        self._clashes: set[str] = set()
        for section in parser.sections():
            for key, text in parser.items(section):
                if self._values.setdefault(key, text) != text:
                    self._clashes.add(key)
        self._places = {re.split("[=:]", line)[0].strip().lower(): place for place, line in lines}
        self._used: set[str] = set()

    def unused(self) -> list[str]:
        return [key for key in self._values if key not in self._used]

    def place(self, *keys: str) -> Place:
        return next((self._places[key] for key in keys if key in self._places), self._start)

    def text(self, *keys: str, default: str | None = None) -> str:
        for key in keys:
            if key in self._clashes:
                raise self.place(key).error(f"another section sets {key} differently; remove one")
            if self._values.get(key):
                self._used.add(key)
                return self._values[key]
        if default is None:
            raise self.place(*keys).error(f"the setting {keys[0]!r} is missing or empty; add it")
        return default

    def flag(self, *keys: str) -> bool:
        word = self.text(*keys, default="no").lower()
        if word not in configparser.ConfigParser.BOOLEAN_STATES:
            raise self.place(*keys).error(f"{keys[0]} must be yes or no, not {word!r}")
        return configparser.ConfigParser.BOOLEAN_STATES[word]

    def number(self, *keys: str, default: str | None = None) -> float:
        return read_number(self.text(*keys, default=default), self.place(*keys), keys[0])

    def count(self, *keys: str, default: str | None = None) -> int:
        count = read_whole(self.text(*keys, default=default), self.place(*keys), keys[0])
        if not count:
            raise self.place(*keys).error(f"{keys[0]} must be at least 1")
        return count

    def items(self, *keys: str, default: str | None = None) -> list[str]:
        return split_list(self.text(*keys, default=default))

    def file(self, name: str, subfolder: str, place: Place) -> Path:
        """The INI lies in the project's folder, or in a subfolder of it."""
        folder = self._path.parent
        candidates = [folder / subfolder / name, folder / name, folder / ".." / subfolder / name]
        try:
            found = next((path for path in candidates if path.is_file()), None)
        except OSError as error:
            raise place.error(f"cannot read {name[:80]!r}: {error.strerror}") from None
        return found or candidates[0 if (folder / subfolder).is_dir() else 1]


def split_list(text: str) -> list[str]:
    return [item.strip() for item in text.strip("[] ").split(",") if item.strip()]
