"""Reads the plain data in a pickle without unpickling it.

`pickle.load` imports and calls whatever a file names. This only lists the file's opcodes, and builds numbers, strings,
lists and dicts from them. Tuples and sets become lists, an object becomes the dict of its attributes, and the result of
any other call is an empty dict.
"""

import pickletools
from typing import Any

# The largest real steps of a trace have about a million.
MAX_OPCODES = 8_000_000

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TUPLE_LENGTHS = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LITERALS = {pickletools.pyint, pickletools.pyinteger_or_bool, pickletools.pyfloat, pickletools.pyunicode}


def parse_pickle(pickled: bytes) -> Any:
    """Returns the pickle's plain data. Raises `ValueError` if the pickle is damaged, incomplete or too long."""
    stack = _Stack()
    try:
        for count, (opcode, argument, _) in enumerate(pickletools.genops(pickled)):
            if count > MAX_OPCODES:
                break
            if opcode.name == "STOP":
                return stack.items[-1]
            stack.apply(opcode, argument)
    except (IndexError, KeyError, OverflowError) as error:
        raise ValueError("the pickle is damaged") from error
    raise ValueError("the pickle is too long")


class _Stack:
    """The pickle machine's stack, with only those operations that build plain data."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def apply(self, opcode: pickletools.OpcodeInfo, argument: Any) -> None:
        name, items = opcode.name, self.items
        if name in ("MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"):
            self._memo[len(self._memo) if argument is None else argument] = items[-1]
        elif name in ("GET", "BINGET", "LONG_BINGET"):
            items.append(self._memo[argument])
        elif name == "MARK":
            self._marks.append(len(items))
        elif name in _CONSTANTS:
            items.append(_CONSTANTS[name])
        elif opcode.stack_after and opcode.stack_after[0] in _LITERALS:
            items.append(argument)
        elif name in _TUPLE_LENGTHS:
            items.append(self._pop(_TUPLE_LENGTHS[name]))
        elif name in ("TUPLE", "LIST", "FROZENSET"):
            items.append(self._pop_to_mark())
        elif name in ("EMPTY_LIST", "EMPTY_SET"):
            items.append([])
        elif name in ("APPEND", "APPENDS", "ADDITEMS"):
            added = self._pop(1) if name == "APPEND" else self._pop_to_mark()
            if isinstance(items[-1], list):
                items[-1] += added
        elif name in ("SETITEM", "SETITEMS"):
            pairs = self._pop(2) if name == "SETITEM" else self._pop_to_mark()
            if isinstance(items[-1], dict):
                items[-1].update(pair for pair in zip(pairs[::2], pairs[1::2], strict=True) if isinstance(pair[0], str))
        elif name == "BUILD":
            _, state = self._pop(2)
            items.append(state if isinstance(state, dict) else {})
        else:
            self._replace_with_empty_dicts(opcode)

    def _replace_with_empty_dicts(self, opcode: pickletools.OpcodeInfo) -> None:
        """Stands in for imports, calls and all other opcodes: pops their arguments and pushes {} for each result."""
        taken = opcode.stack_before
        if pickletools.markobject in taken:
            self._pop_to_mark()
            taken = taken[: taken.index(pickletools.markobject)]
        self._pop(len(taken))
        self.items += ({} for _ in opcode.stack_after)

    def _pop(self, count: int) -> list[Any]:
        return [self.items.pop() for _ in range(count)][::-1]

    def _pop_to_mark(self) -> list[Any]:
        return self._pop(len(self.items) - self._marks.pop())
