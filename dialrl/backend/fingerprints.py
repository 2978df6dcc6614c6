"""Digests of values and of the code that they would run, read from the live objects.

Files cannot show what a notebook has patched, or what a process imported before an edit. So the
walk starts from functions and classes and follows every name that their bytecode mentions.
"""

import dataclasses
import dis
import hashlib
import importlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

# Their code is known by its version. Any other package may be a user's own, and be edited.
_LIBRARIES = (
    *("jax", "jaxlib", "jaxtyping", "flax", "optax", "numpy", "scipy", "ml_dtypes"),
    *("platformdirs", "rapidfuzz", "yaml", "msgpack", "zstandard", "dateutil", "pint"),
)
_PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, range, slice})
_LONGEST = 1000  # characters of a description in a key, beyond which its digest stands for it
_IMPORT_NAME = dis.opmap["IMPORT_NAME"]


def cache_key(*parts: Any) -> str | None:
    """A digest of these values, functions and classes, and of all the code that they reach.

    It is None if some of that code is a user's, which may read anything and so is never cached.
    A method is reached only by code that names it, so pass the function that does the work too.
    """
    walk = _Walk(stop_outside=True)
    try:
        said = walk.through(parts)
    except _Outside:
        return None
    versions = [_version(name) for name in sorted(walk.libraries)]
    return _digest([sys.version, *versions, said, *walk.inside])


def outside_code(*parts: Any) -> dict[str, str]:
    """For each module outside dialrl whose code these would run, a digest of that code.

    It covers helper modules, lazy imports, constants, and patches to dialrl, but no comment or
    path. Take it before running them, since it also covers the lists and dicts that they name.
    """
    walk = _Walk(stop_outside=False)
    said = walk.through(parts)
    if not all(part is None or isinstance(part, FunctionType | type) for part in parts):
        walk.outside["(values)"] = {said}  # a partial's arguments, or an object's attributes
    return {module: _digest(sorted(said))[:16] for module, said in sorted(walk.outside.items())}


class _Outside(Exception):
    pass


class _Walk:
    """Describes values as text. Functions and classes are named at once, and described later."""

    def __init__(self, stop_outside: bool) -> None:
        self.inside: list[str] = []
        self.outside: dict[str, set[str]] = {}
        self.libraries: set[str] = set()
        self._stop_outside = stop_outside
        self._followed = {"dialrl"}  # installed packages whose code is read
        self._queue: list[FunctionType | type | tuple[type, str]] = []  # or a class's member
        self._mentioned: set[str] = set()
        self._unmentioned: dict[str, list[type]] = {}  # the classes that have such a member
        self._is_inside = False  # whether what is being described is dialrl's own
        self._met: dict[int, Any] = {}
        self._open: set[int] = set()  # the containers being described, which may hold themselves

    def through(self, parts: tuple) -> str:
        self._followed |= {_module_of(part).partition(".")[0] for part in parts}
        said = self._value(parts)
        for code in self._queue:
            module = _module_of(code[0] if type(code) is tuple else code)
            self._is_inside = module.partition(".")[0] == "dialrl"
            if isinstance(code, tuple):
                text = self._value((*code, vars(code[0])[code[1]]))
            else:
                text = self._class(code) if isinstance(code, type) else self._function(code)
            if self._is_inside:
                self.inside.append(text)
            else:
                self.outside.setdefault(module, set()).add(text)
        return said

    def _value(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if isinstance(value, FunctionType | type):
            return self._name(value)
        if type(value).__name__ == "cython_function_or_method":
            return f"{self._is_read(value.__module__)}{value.__module__}:{value.__qualname__}"
        if id(value) in self._open:
            return "..."
        self._open.add(id(value))
        try:
            kind, content = self._name(type(value)), self._content(value)
            # Each level of nesting quotes the text again, which doubles its backslashes.
            is_long = self._stop_outside and len(content) > _LONGEST
            return f"{kind}({_digest([content]) if is_long else content})"
        except Exception as error:  # a user's object may raise when it is looked at
            if self._stop_outside:
                raise _Outside from error
            return type(value).__qualname__
        finally:
            self._open.remove(id(value))

    def _content(self, value: Any) -> str:
        if isinstance(value, Enum):
            return self._value(value.value)
        if isinstance(value, tuple | list):
            plain = _PLAIN.issuperset(map(type, value))
            return repr(list(value) if plain else list(map(self._value, value)))
        if isinstance(value, set | frozenset):
            return repr([self._value(item) for item in sorted(value, key=repr)])
        if isinstance(value, Mapping):
            return self._value(list(value.items()))
        if isinstance(value, CodeType):
            names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
            return self._value((value.co_code, value.co_exceptiontable, value.co_consts, names))
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, partial):
            return self._value((value.func, value.args, value.keywords))
        if isinstance(value, MethodType):
            return self._value((value.__func__, value.__self__))
        if isinstance(value, property):
            return self._value(value.fget)
        if isinstance(value, cached_property):
            return self._value(value.func)
        if hasattr(value, "__wrapped__"):  # by jit, cache, classmethod or custom_vjp
            rules = [getattr(value, name, None) for name in ("fwd", "bwd", "jvp")]
            return self._value((value.__wrapped__, *rules))
        if type(value).__name__ == "PyTreeDef":
            return self._value((value.node_data(), value.children()))
        if dataclasses.is_dataclass(value):
            return self._value([getattr(value, f.name, None) for f in dataclasses.fields(value)])
        if hasattr(value, "dtype") and hasattr(value, "tobytes"):
            if getattr(value.dtype, "hasobject", False):  # its bytes are addresses
                return self._value(value.tolist())
            return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        if self._is_read(_module_of(value)):
            return self._value(getattr(value, "__dict__", None))
        # A library's object. Its state, such as a path or a random stream, is not a user's code.
        return re.sub(r" at 0x\w+", "", repr(value)) if self._stop_outside else ""

    def _name(self, code: FunctionType | type) -> str:
        module = _module_of(code)
        if id(code) not in self._met:
            self._met[id(code)] = code
            if self._is_read(module):
                self._queue.append(code)
        return f"{module}:{code.__qualname__}"

    def _is_read(self, module: str) -> bool:
        """Whether the walk goes into this module. If not, its version or its file stands for it."""
        package = module.partition(".")[0]
        if _is_library(package):
            self.libraries.add(package)
            return False
        if module in ("dialrl.backend.programs", __name__):  # caching changes no result
            return False
        if package != "dialrl" and self._stop_outside:
            raise _Outside
        file = getattr(sys.modules.get(module), "__file__", None) or ""
        if package in self._followed or not re.search("(site|dist)-packages", file):
            return True
        if not self._is_inside:
            self.outside.setdefault(module, {_version(package), _file_digest(file)})
        return False

    def _class(self, cls: type) -> str:
        """For a key, a member counts only once some code mentions its name."""
        for name, member in vars(cls).items():
            if re.fullmatch("_.*_|_abc_impl", name):
                counts = isinstance(member, FunctionType)
            elif self._is_inside and name == "domains":
                counts = False  # a domain is known by its content, whatever read it
            elif not (counts := name in self._mentioned or not self._stop_outside):
                self._unmentioned.setdefault(name, []).append(cls)
            if counts:
                self._queue.append((cls, name))
        return self._value((cls.__qualname__, cls.__bases__, getattr(cls, "_fields", None)))

    def _function(self, function: FunctionType) -> str:
        codes = list(_nested(function.__code__))
        names = list(dict.fromkeys(name for code in codes for name in code.co_names))
        quoted = [text for code in codes for text in code.co_consts if isinstance(text, str)]
        for name in (*names, *quoted):
            self._mentioned.add(name)
            self._queue += [(cls, name) for cls in self._unmentioned.pop(name, ())]
        scope = function.__globals__
        read = {name: scope[name] for name in names if name in scope and name != "__file__"}
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the cell is empty
                read[f"closure {name}"] = cell.cell_contents
        for code in codes if self._stop_outside or not self._is_inside else ():
            for name in _imports(code):
                if not _is_library(name.partition(".")[0]):
                    with suppress(Exception):  # the function itself will report that, if it runs
                        read[f"import {name}"] = importlib.import_module(name, scope["__package__"])
        modules = [value for value in read.values() if isinstance(value, ModuleType)]
        for module in modules:
            self._is_read(module.__name__)
            for name in sorted(vars(module).keys() & names):
                member = vars(module)[name]
                if not isinstance(member, ModuleType):
                    if not _is_library(module.__name__.partition(".")[0]) or callable(member):
                        read[f"{module.__name__}.{name}"] = member
                elif member not in modules and _is_part(member, module):
                    modules.append(member)
        defaults = function.__defaults__, function.__kwdefaults__
        return self._value((function.__qualname__, function.__code__, defaults, read))


def _is_part(member: ModuleType, module: ModuleType) -> bool:
    """A library's sub-modules appear as they are imported, so only JAX's, which all are, count."""
    package = module.__name__.partition(".")[0]
    return not _is_library(package) or member.__name__ in ("jax.nn", "jax.lax", "jax.numpy")


def _module_of(value: Any) -> str:
    """Where it was written: `functools.wraps` changes a function's `__module__`."""
    if isinstance(value, FunctionType):
        module = value.__globals__.get("__name__", "__main__")
        return "collections" if module.startswith("namedtuple_") else module
    return (value if isinstance(value, type) else type(value)).__module__


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _imports(code: CodeType) -> Iterator[str]:
    """The modules that its own import statements may name."""
    if _IMPORT_NAME in code.co_code[::2]:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opcode == _IMPORT_NAME:
                yield (module := "." * level.argval + step.argval)
                dot = "." if step.argval else ""
                yield from (module + dot + member for member in members.argval or ())


@cache
def _is_library(package: str) -> bool:
    if package not in sys.stdlib_module_names or package == "unittest":  # whose mocks are patches
        return package in _LIBRARIES
    file = getattr(sys.modules.get(package), "__file__", None)  # a user's file may shadow it
    return not file or os.path.realpath(file).startswith(_standard_library())


@cache
def _standard_library() -> str:
    return os.path.realpath(sysconfig.get_path("stdlib"))


def _version(package: str) -> str:
    return f"{package} {getattr(sys.modules.get(package), '__version__', '')}"


def _file_digest(file: str) -> str:
    with suppress(OSError):
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    return ""


def _digest(texts: list[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="backslashreplace")).hexdigest()
