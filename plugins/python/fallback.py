"""A composite. Its state is the index of the option that was started last."""

from typing import Any

from wit_world.exports.activity import Problem
from wit_world.imports import children, context, timers, types, values

DESCRIPTOR = {
    "name": "fallback",
    "doc": "Tries each option in order until one completes. The last option's fault propagates unchanged.",
    "shape": "branches",
    "properties": {
        "kind": "record",
        "fields": [
            {
                "name": "options",
                "doc": "Each is a step or a list of steps, with its `index` in scope.",
                "holds": {"kind": "list", "item": {"kind": "steps"}},
                "required": True,
                "sees": ["index"],
            },
            {
                "name": "pause",
                "doc": "The delay after an option has faulted.",
                "holds": {"kind": "value", "schema": {"type": "string", "format": "duration"}},
                "default": "0s",
            },
        ],
    },
}


def validate_properties(properties: dict[str, Any]) -> list[Problem]:
    return [] if properties["options"] else [Problem("options", "`options` must not be empty")]


def start_option(index: int) -> types.Status:
    index_text = str(index)
    options = children.Options(occurrence=0, shielded=False)
    children.start(f"options/{index_text}", [("index", types.Value_Inline(index_text))], options)
    return types.Status_Waiting(types.Saved(index_text.encode(), keeps=[]))


def handle_fault(state: bytes) -> types.Verdict:
    match context.shape_of("options"):
        case context.Shape_Items(count) if int(state) + 1 < count:
            return types.Verdict_Handle(types.Saved(state, keeps=[]))
        case _:
            return types.Verdict_Pass()


def handle_event(state: bytes, event: types.Event) -> types.Status:
    match event:
        case types.Event_ChildClosed(types.Child(outcome=types.Outcome_Faulted(cause))):
            context.log(context.Level.WARN, f"option {int(state)} faulted with {cause.code}")
            microseconds = int(values.read(context.evaluate("pause", [])))
            timers.set(context.now() + microseconds)
            return types.Status_Waiting(types.Saved(state, keeps=[]))
        case types.Event_ChildClosed(child):
            return types.Status_Closed(child.outcome)
        case _:
            return start_option(int(state) + 1)
