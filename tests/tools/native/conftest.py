import asyncio
import json

import pytest

from formside.settings import Settings
from formside.tools.interface import ToolFailure
from formside.tools.native import NativeToolRunner
from support.site import Site


class Caller:
    def __init__(self, db, user, **environment):
        self.user = user
        self.loop = asyncio.Runner()

        async def start():
            return NativeToolRunner(db, Settings.from_environment(environment))

        self.natives = self.loop.run(start())

    def result(self, tool, /, **arguments):
        return self.loop.run(self.natives.call(self.user, tool, arguments))

    def __call__(self, tool, /, **arguments):
        return json.loads(self.result(tool, **arguments).text)

    def failure(self, tool, /, **arguments):
        with pytest.raises(ToolFailure) as caught:
            self.result(tool, **arguments)
        return str(caught.value)

    def close(self):
        self.loop.run(self.natives.aclose())
        self.loop.close()


@pytest.fixture(scope="module")
def site():
    running = Site()
    yield running
    running.stop()


@pytest.fixture(scope="module")
def caller(site):
    """Makes a way to call the tools. Every outside service is the local `site`."""
    made = []
    local = {f"FORMSIDE_{service}_URL": site.url for service in ("WEATHER", "GEOCODING", "IMAGES", "FINANCE")}

    def make(db=None, user=None, **environment):
        made.append(Caller(db, user, **local | environment))
        return made[-1]

    yield make
    for each in made:
        each.close()
