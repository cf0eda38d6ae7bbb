"""A task: the host evaluates its properties, and calls it with them."""

import heapq
import re
from collections import Counter

from componentize_py_types import Err
from wit_world.imports.types import FaultInfo

DESCRIPTOR = {
    "name": "word-count",
    "doc": "Counts the most frequent words of `text`. The result maps each word to its count.",
    "task": True,
    "properties": {
        "kind": "record",
        "fields": [
            {
                "name": "text",
                "doc": "The input text.",
                "holds": {"kind": "value", "schema": {"type": "string"}},
                "required": True,
            },
            {
                "name": "top",
                "doc": "The number of words to return.",
                "holds": {"kind": "value", "schema": {"type": "integer", "minimum": 1}},
                "default": 3,
            },
        ],
    },
}


def count_words(text: object, top: object) -> dict[str, int]:
    # The host checks only constants against the schemas. An expression can return any type.
    if not isinstance(text, str) or not isinstance(top, int):
        raise Err(FaultInfo("value.type", "`text` must be a string, and `top` an integer", True, "{}"))
    words = Counter(re.findall(r"\w+", text.casefold()))
    if not words:
        raise Err(FaultInfo("word-count.empty", "`text` contains no words", False, "{}"))
    return dict(heapq.nlargest(top, words.items(), key=lambda entry: entry[1]))
