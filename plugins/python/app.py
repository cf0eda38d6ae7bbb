"""A Wend plugin in Python: the two exports of the `plugin` world."""

import json
from collections.abc import Callable

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.activity import Problem
from wit_world.exports.worker import Attempt
from wit_world.imports import types

import fallback
import word_count


def convert_import_fault(callback: Callable[[], types.Status]) -> types.Status:
    """Close the step with the fault of a failed import, such as the evaluation of an invalid expression."""
    try:
        return callback()
    except Err as error:
        return types.Status_Closed(types.Outcome_Faulted(error.value))


class Activity(exports.Activity):
    """Control flow. `fallback` is the only composite, so `kind` is always that activity."""

    def describe(self) -> str:
        return json.dumps(
            {
                "abi": 1,
                "name": "python",
                "version": "0.1.0",
                "doc": "An example in Python.",
                "activities": [word_count.DESCRIPTOR, fallback.DESCRIPTOR],
            }
        )

    def validate(self, kind: str, properties: str) -> list[Problem]:
        return fallback.validate_properties(json.loads(properties))

    def execute(self, kind: str) -> types.Status:
        return convert_import_fault(lambda: fallback.start_option(0))

    def resume(self, kind: str, state: bytes, event: types.Event) -> types.Status:
        return convert_import_fault(lambda: fallback.handle_event(state, event))

    def cancel(self, kind: str, state: bytes, cause: types.FaultInfo | None) -> types.Status:
        return types.Status_Closed(types.Outcome_Cancelled())

    def fault(self, kind: str, state: bytes, child: int, fault: types.FaultInfo) -> types.Verdict:
        return fallback.handle_fault(state)

    def migrate(self, kind: str, from_version: int, state: bytes) -> bytes:
        raise Err(f"unknown state version {from_version}")


class Worker(exports.Worker):
    """Side effects."""

    def perform(self, name: str, input: str, attempt: Attempt) -> str:
        try:
            return json.dumps(word_count.count_words(**json.loads(input)))
        except Err:
            raise
        except Exception as error:
            # An uncaught exception would be a trap, whose message omits the exception.
            raise Err(types.FaultInfo("python.exception", repr(error), True, "{}")) from error
