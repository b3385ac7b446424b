"""The plugin's options. Each but a one-off has an ini key, which the command line overrides."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import pytest

from adjudge.settings import Variant

_KEYS = {
    "out": ("DIR", "write the reports and failing cases here"),
    "tier": ("TIER", "how much to run: quick (the default), full or soak"),
    "seed": ("N", "chooses the random cases; 1 by default"),
    "device": ("DEVICE", "emulator or gpu; by default the emulator, and any GPU too"),
    "arch": ("ARCH", "what kernels are compiled for: sm_80 (the default) or sm_90"),
    "baseline": ("FILE", "fail only on what is worse than in this baseline"),
    "waivers": ("FILE", "failures and gaps to let pass, each with its reason"),
}
# Under these no test runs, so there is no run, and the last one's reports stay.
_DRY = (
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
)


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("adjudge", "judging kernels with adjudge")
    for key, (metavar, text) in _KEYS.items():
        group.addoption(f"--adjudge-{key}", metavar=metavar, help=text)
        parser.addini(f"adjudge_{key}", text)
    group.addoption(
        "--adjudge-update-baseline",
        action="store_true",
        help="make this run the baseline, for the tests that it runs",
    )
    group.addoption(
        "--adjudge-mutate",
        metavar="N",
        help="after each check that passes, count how many of N mutants of its kernels it kills",
    )
    group.addoption(
        "--adjudge-case",
        action="append",
        default=[],
        metavar="FILE",
        help="run only the test that saved this failure, on that case; may be repeated",
    )


def _text(config: pytest.Config, key: str) -> str | None:
    given: str | None = config.getoption(f"adjudge_{key}")
    if given == "":
        raise pytest.UsageError(f"--adjudge-{key} is empty")
    return given or str(config.getini(f"adjudge_{key}")) or None


def _choice(config: pytest.Config, key: str, *choices: str) -> str | None:
    text = _text(config, key)
    if text is not None and text not in choices:
        raise pytest.UsageError(
            f"--adjudge-{key} is {text!r}; expected one of: {', '.join(choices)}"
        )
    return text


def _path(config: pytest.Config, key: str) -> Path | None:
    text = _text(config, key)
    if text is None:
        return None
    if config.inipath is not None and config.getoption(f"adjudge_{key}") is None:
        return config.inipath.parent / text
    return config.invocation_params.dir / text


def _seed(config: pytest.Config) -> int:
    text = _text(config, "seed") or "1"
    if not text.isdecimal() or len(text) > 20 or int(text) >= 2**64:
        raise pytest.UsageError(
            f"--adjudge-seed is {text!r}; expected a whole number from 0 to 2^64 - 1"
        )
    return int(text)


def _mutants(config: pytest.Config) -> int:
    text: str | None = config.getoption("adjudge_mutate")
    if text is not None and not (text.isdecimal() and len(text) < 10 and int(text) > 0):
        raise pytest.UsageError(
            f"--adjudge-mutate is {text!r}; expected a number of mutants, such as 200"
        )
    return int(text or 0)


def _cases(config: pytest.Config) -> dict[str, list[Path]]:
    cases: dict[str, list[Path]] = {}
    for text in config.getoption("adjudge_case"):
        file = config.invocation_params.dir / text
        try:
            cases.setdefault(Variant.of_case(file).name, []).append(file)
        except (OSError, ValueError) as error:
            raise pytest.UsageError(f"--adjudge-case: {error}") from None
    return cases


@dataclass(frozen=True)
class Options:
    """Paths are absolute, since a test may change the folder."""

    out: Path | None
    tier: str
    seed: int
    device: str | None
    arch: str | None
    baseline: Path | None
    updates_baseline: bool
    waivers: Path | None
    cases: dict[str, list[Path]]  # By the name of the check that saved them.
    mutants: int  # For each check; 0 for none.
    is_dry: bool

    @staticmethod
    def of(config: pytest.Config) -> Options:
        cases = _cases(config)
        # A replay shows a failure, even one that the baseline knows.
        baseline = None if cases else _path(config, "baseline")
        updates = config.getoption("adjudge_update_baseline")
        if updates and baseline is None:
            raise pytest.UsageError(
                "--adjudge-update-baseline needs --adjudge-baseline=FILE, and no --adjudge-case"
            )
        return Options(
            out=_path(config, "out"),
            tier=_choice(config, "tier", "quick", "full", "soak") or "quick",
            seed=_seed(config),
            device=_choice(config, "device", "emulator", "gpu"),
            arch=_choice(config, "arch", "sm_80", "sm_90"),
            baseline=baseline,
            updates_baseline=updates,
            waivers=_path(config, "waivers"),
            cases=cases,
            mutants=_mutants(config),
            is_dry=any(config.getoption(flag, False) for flag in _DRY),
        )

    @property
    def replay_flags(self) -> list[str]:
        """What a saved case does not say of itself."""
        return [f"--adjudge-arch={self.arch}"] if self.arch else []

    @property
    def makes_run(self) -> bool:
        """Whether the checks are gathered, or each is left to its test alone."""
        return not self.is_dry and any((self.out, self.baseline, self.waivers))
