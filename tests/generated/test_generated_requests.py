"""Requests that Schemathesis makes from the OpenAPI document, valid and not, never fail on the server."""

import os
from contextlib import suppress

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode

from formside.accounts.permissions import Permission
from support.world import KEY, World

EXAMPLES = int(os.environ.get("GENERATED_EXAMPLES", "4"))  # valid, and as many invalid, for each operation


@pytest.fixture(scope="module")
def operations(server):
    """Those that take something away come last."""
    schema = schemathesis.openapi.from_dict(server.anonymous().get("/api/openapi.json").json())
    every = (each.ok() for each in schema.get_all_operations())
    return sorted(every, key=lambda each: (each.method.upper() == "DELETE" or "withdraw" in each.path, -len(each.path)))


def cases(operation, mode):
    made = []

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(operation.as_strategy(generation_mode=mode))
    def keep(case):
        made.append(case)

    with suppress(Unsatisfiable):  # one that takes nothing cannot be sent anything invalid
        keep()
    return made


def aim_at_real_things(case, world):
    """Made-up ids alone would get no further than a 404."""
    case.path_parameters |= {name: world.parameters[name] for name in case.path_parameters.keys() & world.parameters}
    case.headers.pop("If-Match", None)
    if isinstance(case.body, dict):
        real = {"form": KEY, "control": "copilot", "provider": KEY, "agent": world.parameters["agent_id"]}
        case.body |= {name: value for name, value in real.items() if isinstance(case.body.get(name), str)}


# Valid requests reach the database, so they get the stricter one.
@pytest.mark.parametrize(
    ("server", "mode"),
    [("sqlite", GenerationMode.NEGATIVE), ("postgresql", GenerationMode.POSITIVE)],
    indirect=["server"],
    scope="package",
)
def test_no_request_is_a_server_error(server, provider, operations, mode):
    world, failures, accepted = World(server, provider), {}, set()
    world.admin.post(f"/admin/groups/{KEY}", data={"title": "Everything", "permissions": list(map(str, Permission))})
    server.client(KEY, world.owner.user.name, world.workspace)
    token = {"Authorization": world.owner.headers["Authorization"]}
    with requests.Session() as session:
        session.trust_env = False
        for operation in operations:
            for number, case in enumerate(cases(operation, mode), 1):
                if number % 4:
                    aim_at_real_things(case, world)
                request = case.as_transport_kwargs(server.url, token)
                with session.request(**request, stream=True, allow_redirects=False, timeout=60) as response:
                    if response.status_code >= 500:
                        failures[operation.label] = request
                    elif response.ok:
                        accepted.add(operation.label)
    assert failures == {}
    if mode is GenerationMode.POSITIVE:
        assert len(accepted) > len(operations) / 2
