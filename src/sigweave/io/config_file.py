"""Parsing a YAML config file within size limits. `sigweave.config` validates keys and values."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, override

import yaml

from sigweave.errors import InputError
from sigweave.io.compression import FilePath, open_bytes

MAX_CONFIG_BYTES = 10_000_000  # of the file, and of its scalars with aliases expanded
MAX_NODE_COUNT = 100_000  # keys, values and collections, with aliases expanded
MAX_NESTING_DEPTH = 32
_SYNTAX_REMEDY = "Indent with spaces, and quote a value that contains `: ` or starts with a symbol."
_SIZE_REMEDY = "List the input files in a sample sheet (`samples`)"


def read_config(path: FilePath) -> dict[str, Any]:
    """Return the top-level mapping of the YAML file at `path`, without validating its keys."""
    with open_bytes(path) as stream:
        content = stream.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            problem = f"the config exceeds {MAX_CONFIG_BYTES:,} bytes"
            raise InputError(f"{problem}. {_SIZE_REMEDY}, or check the config's path.", path)
        text = content.decode("utf-8-sig")
    try:
        config = _ConfigLoader(text, path).get_single_data() or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line_number = mark.line + 1 if mark else None
        problem = getattr(error, "problem", str(error))
        raise InputError(f"invalid YAML: {problem}. {_SYNTAX_REMEDY}", path, line_number) from None
    if not isinstance(config, dict):
        raise InputError("the config is not a mapping. Write lines of `key: value`.", path)
    return config


def validate_config_size(config: Mapping[str, Any]) -> None:
    """Apply the limits of `read_config` to a `config` that Snakemake has already parsed."""
    _SizeCounter().add_tree(config, depth=0)


@dataclass
class _SizeCounter:
    """Counts a config's expanded size, and raises `InputError` as soon as it exceeds a limit."""

    path: FilePath | None = None
    line_number: int | None = None
    node_count: int = 0
    character_count: int = 0

    def add_node(self, value: object, depth: int) -> None:
        """Count one node, without its children, that is inside `depth` collections."""
        self.node_count += 1
        self.character_count += len(value) if isinstance(value, str) else 0
        if depth > MAX_NESTING_DEPTH:
            message = (
                f"the config is nested more than {MAX_NESTING_DEPTH} levels deep. Remove the extra"
                " brackets or indentation, and any alias (`*name`) inside its own anchor."
            )
            raise InputError(message, self.path, self.line_number)
        if self.node_count > MAX_NODE_COUNT or self.character_count > MAX_CONFIG_BYTES:
            message = (
                f"the config exceeds {MAX_NODE_COUNT:,} keys and values or {MAX_CONFIG_BYTES:,}"
                f" characters, with aliases (`*name`) expanded. {_SIZE_REMEDY}, or remove aliases."
            )
            raise InputError(message, self.path, self.line_number)

    def add_tree(self, root: object, depth: int) -> None:
        """Count `root`, a YAML node or a parsed value, and its descendants."""
        value = root.value if isinstance(root, yaml.Node) else root
        self.add_node(value, depth)
        if isinstance(root, yaml.MappingNode | Mapping):
            pairs = root.items() if isinstance(root, Mapping) else root.value
            value = list(chain.from_iterable(pairs))
        if isinstance(value, list | tuple):
            for child in value:
                self.add_tree(child, depth + 1)


class _ConfigLoader(yaml.SafeLoader):
    """A safe loader that enforces the size limits, rejects duplicate keys and has no date type."""

    def __init__(self, text: str, path: FilePath) -> None:
        super().__init__(text)
        self._path = path
        self._size_counter = _SizeCounter(path)
        self._depth = 0

    @override
    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        line_number = event.start_mark.line + 1
        self._size_counter.line_number = line_number
        if isinstance(event, yaml.AliasEvent):
            node: Any = super().compose_node(parent, index)
            if node.end_mark is None:  # the anchored collection is still open
                message = f"the alias `*{event.anchor}` is inside its own anchor. Remove the alias."
                raise InputError(message, self._path, line_number)
            self._size_counter.add_tree(node, self._depth)
            return node
        self._size_counter.add_node(getattr(event, "value", None), self._depth)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    @override
    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        keys = set()
        for key_node, _ in node.value:
            key = str(key_node.value)
            if key in keys:  # PyYAML would silently keep the last value
                message = f"duplicate key `{key:.80}`. Merge the two entries."
                raise InputError(message, self._path, key_node.start_mark.line + 1)
            keys.add(key)
        return node

    @override
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except ValueError, LookupError:  # from the scalar constructors, as for `0x_` or `!!bool x`
            type_name = node.tag.rpartition(":")[2]
            message = f"{node.value!r:.80} is not a valid YAML {type_name}. Correct or quote it."
            raise InputError(message, self._path, node.start_mark.line + 1) from None


# No key takes a date, so `output: 2027-02-30` is a directory name.
_ConfigLoader.add_constructor("tag:yaml.org,2002:timestamp", _ConfigLoader.construct_yaml_str)
