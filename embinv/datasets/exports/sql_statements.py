"""The rows in a SQL dump of Postgres, MySQL or SQLite. A dump is data: it is cut into tokens, and none of it is run."""

import gzip
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import sqlglot
from sqlglot.tokens import Token, TokenType

from embinv.errors import DataError

Row = list[Any]
_DUMP = re.compile(
    rb"^(-- (PostgreSQL database|MySQL dump|MariaDB dump)|(CREATE TABLE|INSERT INTO|COPY) [\w`\"])", re.M | re.I
)
_MYSQL = re.compile(rb"MySQL|MariaDB|/\*!\d|(TABLE|INTO) `")
_OPENING = re.compile(rb"-- (PostgreSQL database (cluster )?dump$|(MySQL|MariaDB) dump )")
_CLOSING = re.compile(rb"-- (PostgreSQL database (cluster )?dump complete|Dump completed)")
_NAME = rb"""((?:"[^"]+"|`[^`]+`|[\w$]+|\.)+)"""
_HEAD = re.compile(
    rb"(COPY|(?:INSERT|REPLACE)(?: \w+)* INTO|CREATE (?:UNLOGGED )?TABLE(?: IF NOT EXISTS)?)\s+" + _NAME, re.I
)
_DATABASE = re.compile(rb"(?:\\connect|USE) +(.+?);?\s*$")
_DOLLARS = re.compile(rb"\$\w*\$")
_ESCAPE = re.compile(rb"\\(.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b"r": b"\r", b"b": b"\b", b"f": b"\f", b"v": b"\v"}
_NO_COLUMN = {"CONSTRAINT", "PRIMARY KEY", "FOREIGN KEY", "KEY", "UNIQUE", "INDEX", "FULLTEXT", "CHECK", "VECTOR"}
_CUT_OFF = "the dump is cut off, so it may lack faces. Copy or make it again."
_OPENS, _CLOSES = (TokenType.L_PAREN, TokenType.L_BRACKET), (TokenType.R_PAREN, TokenType.R_BRACKET)


@dataclass(frozen=True)
class Piece:
    """A line of a COPY, or an INSERT. Its rows are parsed only for whoever asks, since most tables hold no face."""

    table: str
    text: bytes
    parse: Callable[[], tuple[list[str], list[Row]]]  # the columns' names, and the rows


def _opened(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_packed else path.open("rb")  # type: ignore[return-value]


def is_dump(path: Path) -> bool:
    with _opened(path) as file:
        start = file.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
    return not start.startswith((b"SQLite", b"PGDMP")) and b"\0" not in start[:512] and bool(_DUMP.search(start))


def _cell(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data


def _lists(tokens: list[Token]) -> Iterator[list[list[Token]]]:
    """Each list in brackets, as the tokens of each of its items."""
    depth = 0
    items: list[list[Token]] = []
    for token in tokens:
        depth -= token.token_type in _CLOSES
        if depth == 0 and token.token_type in _CLOSES:
            yield items
        elif depth == 0 and token.token_type in _OPENS:
            items = [[]]
        elif depth == 1 and token.token_type == TokenType.COMMA:
            items.append([])
        elif depth:
            items[-1].append(token)
        depth += token.token_type in _OPENS


def _value(tokens: list[Token]) -> str | bytes | None:
    """The literal in an item, without any cast or function around it."""
    for token in tokens:
        if token.token_type == TokenType.HEX_STRING:
            return bytes.fromhex(token.text)
        if token.token_type.name.endswith("STRING"):
            return _cell(token.text.encode("latin-1"))
    if tokens[0].token_type == TokenType.NULL:
        return None
    return "".join(token.text for token in tokens).removeprefix("ARRAY").partition("::")[0]


def _names(items: list[list[Token]]) -> list[str]:
    firsts = (item[0] for item in items if item)
    named = (one for one in firsts if one.token_type == TokenType.IDENTIFIER or one.text.upper() not in _NO_COLUMN)
    return [one.text.encode("latin-1").decode(errors="replace") for one in named]


class Dump:
    def __init__(self, path: Path) -> None:
        self.path = path
        with _opened(path) as file:
            self.dialect = "mysql" if _MYSQL.search(file.read(4096)) else "postgres"
        self._created: dict[str, bytes] = {}

    def _tokens(self, statement: bytes) -> list[Token]:
        try:
            return sqlglot.tokenize(statement.decode("latin-1"), self.dialect)  # That keeps a blob's bytes.
        except sqlglot.TokenError as error:
            raise DataError("a quote in one of its statements is never closed. Make the dump again.") from error

    def _inserted(self, table: str, statement: bytes) -> tuple[list[str], list[Row]]:
        tokens = self._tokens(statement)
        kinds = [token.token_type for token in tokens]
        start = kinds.index(TokenType.VALUES) if TokenType.VALUES in kinds else len(tokens)
        end = kinds.index(TokenType.ON, start) if TokenType.ON in kinds[start:] else None
        listed = next(_lists(tokens[:start]), None) or next(_lists(self._tokens(self._created.get(table, b""))), [])
        return _names(listed), [[*map(_value, items)] for items in _lists(tokens[start:end])]

    @staticmethod
    def _copied(names: list[str], line: bytes) -> tuple[list[str], list[Row]]:
        def unescaped(cell: bytes) -> str | bytes | None:
            return None if cell == b"\\N" else _cell(_ESCAPE.sub(lambda sign: _ESCAPED.get(sign[1], sign[1]), cell))

        return names, [[*map(unescaped, line.rstrip(b"\r\n").split(b"\t"))]]

    def _statement(self, first: bytes, lines: Iterator[bytes]) -> bytes:
        """It ends with a line that ends in a semicolon outside any quotes. MySQL never breaks a line within them."""
        parts, quotes, dollars = [], 0, 0
        line: bytes | None = first
        while line is not None:
            parts.append(line)
            if self.dialect != "mysql" and first[:6].upper() == b"INSERT":
                quotes += line.count(b"'")
            elif self.dialect != "mysql":
                dollars += len(_DOLLARS.findall(line))  # They quote a function's body.
            if line.rstrip().endswith(b";") and quotes % 2 == dollars % 2 == 0:
                return b"".join(parts)
            line = next(lines, None)
        raise DataError(_CUT_OFF)

    def _copy(self, table: str, statement: bytes, lines: Iterator[bytes]) -> Iterator[Piece]:
        names = _names(next(_lists(self._tokens(statement)), []))
        for line in lines:
            if line.startswith(b"\\.") and not line[2:].strip():
                return
            yield Piece(table, line, partial(self._copied, names, line))
        raise DataError(_CUT_OFF)

    def pieces(self) -> Iterator[Piece]:
        """It reads the file once, and holds one statement at a time."""
        database, unfinished = b"", 0
        with _opened(self.path) as lines:
            for line in (one.lstrip(b"\xef\xbb\xbf \t") for one in lines):
                unfinished += bool(_OPENING.match(line.rstrip())) - bool(_CLOSING.match(line))
                if chosen := _DATABASE.match(line):
                    database = chosen[1] + b"."
                elif line.startswith(b"DELIMITER ;;"):  # a trigger or a procedure
                    next((one for one in lines if one.rstrip() == b"DELIMITER ;"), None)
                elif line.strip() and not line.startswith((b"--", b"\\", b"/*", b"#")):
                    yield from self._pieces_of(self._statement(line, lines), database, lines)
        if unfinished > 0:
            raise DataError(_CUT_OFF)

    def _pieces_of(self, statement: bytes, database: bytes, lines: Iterator[bytes]) -> Iterator[Piece]:
        if not (head := _HEAD.match(statement)):
            return
        name = re.sub(rb'["`]', b"", head[2]).removeprefix(b"public.")
        table, verb = (database.replace(b"`", b"") + name).decode(errors="replace"), head[1][:4].upper()
        if verb == b"CREA":
            self._created[table] = statement
        elif verb != b"COPY":
            yield Piece(table, statement, partial(self._inserted, table, statement))
        elif b"stdin" in statement.lower():
            yield from self._copy(table, statement, lines)
