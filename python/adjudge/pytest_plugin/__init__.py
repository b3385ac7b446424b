"""The pytest plugin. It names each check after its test, and makes one run of them all.

docs/pytest.md is the manual. A `Recorder` lives wherever tests run, and a `Gate` in the process
that ends the session. Under xdist those differ, so what passes between them is plain data.
"""

from __future__ import annotations

import pytest

from adjudge import settings
from adjudge.pytest_plugin.gate import Gate
from adjudge.pytest_plugin.mutations import Mutations
from adjudge.pytest_plugin.options import Options, add_options
from adjudge.pytest_plugin.recorder import Recorder


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    options = Options.of(config)
    recorder = Recorder(config, options)
    config.pluginmanager.register(recorder, "adjudge-recorder")
    config.pluginmanager.register(Mutations(), "adjudge-mutations")
    outer, settings.harness = settings.harness, recorder
    config.add_cleanup(lambda: setattr(settings, "harness", outer))
    if (options.makes_run or options.cases) and not hasattr(config, "workerinput"):
        config.pluginmanager.register(Gate(options, recorder), "adjudge-gate")
