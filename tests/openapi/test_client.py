"""Tests the client that openapi-python-client generates, against the server at WEND_URL."""

import io
import os
import unittest
from http import HTTPStatus
from typing import TypeVar

from wend_client import AuthenticatedClient
from wend_client.api.admin import get_metrics
from wend_client.api.instances import cancel, get_instance, list_instances, send_message, start_instance
from wend_client.api.plugins import list_plugins
from wend_client.api.records import get_record, put_record
from wend_client.api.schedules import put_schedule
from wend_client.api.workflows import deploy_workflow
from wend_client.models import (
    Deployed,
    DeployWorkflowJsonBody,
    DiagnosticSeverity,
    InstanceInfo,
    InstanceInfoPage,
    LoadedPlugins,
    NewInstance,
    Overlap,
    Problem,
    RecordVersion,
    ScheduleInfo,
    ScheduleSpec,
    StartedInstance,
    Status,
)
from wend_client.types import File

T = TypeVar("T")

SOURCE = """
name: python
do: {receive: names, as: name}
output: ${input.greeting}, ${name}
"""


def expect_type(value: object, expected_type: type[T]) -> T:
    """Returns `value`, which must be an instance of `expected_type`."""
    if not isinstance(value, expected_type):
        raise AssertionError(f"expected {expected_type.__name__}, got {value!r}")
    return value


def create_client(token: str) -> AuthenticatedClient:
    return AuthenticatedClient(os.environ["WEND_URL"], token=token, httpx_args={"trust_env": False})


def create_file(source: str) -> File:
    return File(io.BytesIO(source.encode()))


class GeneratedClientTest(unittest.TestCase):
    def setUp(self) -> None:
        self.client = self.enterContext(create_client(os.environ["WEND_TOKEN"]))
        expect_type(deploy_workflow.sync("python", client=self.client, body=create_file(SOURCE)), Deployed)

    def test_instance_completes_after_message(self) -> None:
        request = NewInstance(id="python/1", input_={"greeting": "Hello"})
        created = start_instance.sync_detailed("python", client=self.client, body=request)
        duplicate = start_instance.sync_detailed("python", client=self.client, body=request)
        self.assertEqual((created.status_code, duplicate.status_code), (HTTPStatus.CREATED, HTTPStatus.OK))
        instance_id = expect_type(created.parsed, StartedInstance).id

        sent = send_message.sync(instance_id, "names", client=self.client, body="world", idempotency_key="first")
        expect_type(sent, InstanceInfo)
        instance = expect_type(get_instance.sync(instance_id, client=self.client, wait="1m"), InstanceInfo)
        self.assertEqual((instance.status, instance.output), (Status.COMPLETED, "Hello, world"))

        page = list_instances.sync(client=self.client, workflow="python", status=Status.COMPLETED)
        self.assertEqual([item.id for item in expect_type(page, InstanceInfoPage).items], [instance_id])

    def test_waiting_instance_is_cancelled(self) -> None:
        started = expect_type(start_instance.sync("python", client=self.client, wait="10ms"), StartedInstance)
        self.assertEqual([wait.kind for wait in started.waiting], ["message"])
        instance = expect_type(cancel.sync(started.id, client=self.client, wait="1m"), InstanceInfo)
        self.assertEqual(instance.status, Status.CANCELLED)

    def test_workflow_deploys_from_json(self) -> None:
        body = DeployWorkflowJsonBody.from_dict({"name": "python-json", "do": {"log": "hello"}})
        deployed = expect_type(deploy_workflow.sync("python-json", client=self.client, body=body), Deployed)
        self.assertEqual(deployed.name, "python-json")

    def test_invalid_workflow_returns_typed_diagnostics(self) -> None:
        source = create_file("name: invalid\ndo: {dely: 1s}")
        problem = expect_type(deploy_workflow.sync("invalid", client=self.client, body=source), Problem)
        self.assertEqual(problem.status, HTTPStatus.BAD_REQUEST)
        (diagnostic,) = problem.problems or []
        self.assertEqual((diagnostic.line, diagnostic.column, diagnostic.severity), (2, 6, DiagnosticSeverity.ERROR))

    def test_unknown_instance_returns_typed_problem(self) -> None:
        problem = expect_type(get_instance.sync("absent", client=self.client), Problem)
        self.assertEqual(problem.status, HTTPStatus.NOT_FOUND)
        self.assertIn("absent", problem.detail)

    def test_wrong_token_returns_typed_problem(self) -> None:
        with create_client("wrong") as client:
            problem = expect_type(list_instances.sync(client=client), Problem)
        self.assertEqual(problem.status, HTTPStatus.UNAUTHORIZED)

    def test_conditional_record_write_rejects_existing_record(self) -> None:
        first = put_record.sync("python", "key", client=self.client, body=[1], if_none_match="*")
        second = put_record.sync("python", "key", client=self.client, body=[2], if_none_match="*")
        self.assertEqual(expect_type(first, RecordVersion).version, 1)
        self.assertEqual(expect_type(second, Problem).status, HTTPStatus.PRECONDITION_FAILED)
        self.assertEqual(get_record.sync("python", "key", client=self.client), [1])

    def test_schedule_spec_round_trips(self) -> None:
        spec = ScheduleSpec(workflow="python", cron="@yearly", overlap=Overlap.QUEUE)
        schedule = expect_type(put_schedule.sync("python", client=self.client, body=spec), ScheduleInfo)
        self.assertEqual((schedule.spec.cron, schedule.spec.overlap), ("@yearly", Overlap.QUEUE))

    def test_plugin_list_and_metrics_are_decoded(self) -> None:
        plugins = expect_type(list_plugins.sync(client=self.client), LoadedPlugins)
        self.assertIn("std", [plugin.name for plugin in plugins.items])
        self.assertIn("\nwend_turns_total ", expect_type(get_metrics.sync(client=self.client), str))
