"""The Dockerfile and compose.yaml keep up with the product. No test builds or runs them."""

import json
import re
import tomllib

import yaml

from formside import cli
from formside.settings import ASSETS_ROOT, Settings
from releases import promised_names


def read(name):
    return (ASSETS_ROOT / name).read_text(encoding="utf-8")


def find_instruction(name):
    [found] = re.findall(rf"^{name} (.*)", read("Dockerfile"), re.MULTILINE)
    return found


def test_the_image_is_built_from_all_that_the_wheel_needs():
    project = tomllib.loads(read("pyproject.toml"))
    shipped = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    needed = {*shipped, project["project"]["readme"], "src", "LICENSE", "pyproject.toml", "requirements.txt"}
    assert set(re.findall(r"^!(.*)", read(".dockerignore"), re.MULTILINE)) == needed
    oldest_python = project["project"]["requires-python"].removeprefix(">=")
    assert set(re.findall(r"^FROM python:([\d.]+)", read("Dockerfile"), re.MULTILINE)) == {oldest_python}


def test_the_containers_command_settings_and_port_are_the_products():
    service, database = map(yaml.safe_load(read("compose.yaml"))["services"].get, ("formside", "database"))
    named = set(re.findall(r"FORMSIDE_\w+", read("Dockerfile") + read("compose.yaml")))
    assert named <= set(promised_names())

    command, *arguments = json.loads(find_instruction("CMD"))
    options = cli.main.commands[command].make_context(command, arguments).params
    port = options["port"]
    assert (options["host"], find_instruction("EXPOSE")) == ("0.0.0.0", str(port))
    assert service["ports"] == [f"127.0.0.1:{port}:{port}"]
    health_path = re.search(rf'127.0.0.1:{port}(/\w+)"', find_instruction("HEALTHCHECK"))[1]
    assert health_path in json.loads(read("tests/releases/1.0.0/openapi.json"))["paths"]  # which stay

    image_environment = dict(re.findall(r"^ENV (\w+)=(.*)", read("Dockerfile"), re.MULTILINE))
    settings = Settings.from_environment(image_environment | service["environment"])
    assert service["volumes"] == [f"data:{find_instruction('VOLUME')}"] == [f"data:{settings.data}"]
    assert settings.models.is_relative_to(settings.data)
    assert int(service["stop_grace_period"].removesuffix("s")) > settings.drain_seconds
    assert settings.database_url == "postgresql://{POSTGRES_USER}@database/{POSTGRES_USER}".format(
        **database["environment"]
    )
    assert settings.secret_key.startswith("${FORMSIDE_SECRET_KEY:?")  # required, with no default
    for password in (service["environment"]["PGPASSWORD"], database["environment"]["POSTGRES_PASSWORD"]):
        assert password.startswith("${POSTGRES_PASSWORD:?")
