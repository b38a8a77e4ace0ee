"""What `watch` and `probe` share: their options, and turning those into a supervised run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from wirevet._settings import Settings
from wirevet.cli import options
from wirevet.cli.remote import connector
from wirevet.contracts.catalog import Catalog
from wirevet.contracts.compiled import CompiledContract
from wirevet.contracts.loading.definition import Definition
from wirevet.health.sink import DEFAULT_PATH, Sink
from wirevet.reports.report import Report
from wirevet.taps.copies import Forwarder
from wirevet.taps.credentials import Credentials, option_value
from wirevet.taps.listeners import Listener
from wirevet.taps.masking import masked
from wirevet.taps.supervision import RunSettings, Supervision
from wirevet.taps.vetting import Vetting

PASS_THROUGH = {"allow_interspersed_args": False}
"""Everything from the agent's name on is the agent's, with or without `--`."""

# Hidden from the agent, which could otherwise write its own health.
_WIREVET_SECRETS = ("WIREVET_TOKEN", "WIREVET_TOKENS")


def agent_options(command: Callable[..., Any]) -> Callable[..., Any]:
    return options.together(
        options.setting(
            "--contract",
            metavar="NAME",
            default="llm",
            help="The dialect, or a family to detect it in.",
        ),
        options.contracts,
        options.source,
        options.release,
        options.setting(
            "--sink",
            type=options.PATH,
            metavar="PATH",
            help=f"Report to this sink.  [default: {DEFAULT_PATH}]",
        ),
        options.server(help="Report to this service instead."),
        click.option(
            "--api-key",
            metavar="KEY",
            help="Give the agent this key, in its contract's first variable.",
        ),
        click.option(
            "--output-format",
            type=click.Choice(["stream-json", "text"]),
            help="What the agent prints.  [default: what its own --output-format says]",
        ),
        options.max_message_bytes,
        options.config,
    )(command)


def _agent(definition: Definition, key: str) -> Any:
    return definition.data.get("agent", {}).get(key)


@dataclass
class AgentSetup:
    """The parsed options of `watch` and `probe`, from which it builds a supervised run."""

    command: Sequence[str]
    contract: str | None
    contracts: tuple[Path, ...]
    source: str
    release: str | None
    sink: Path | None
    server: str | None
    api_key: str | None
    output_format: str | None
    max_message_bytes: int
    settings: Settings

    def __post_init__(self) -> None:
        if options.prefer("server", "sink") == "server":
            self.sink = None
        else:
            self.sink, self.server = self.sink or Path(DEFAULT_PATH), None

    @cached_property
    def catalog(self) -> Catalog:
        return self.settings.catalog(self.contracts).compile_own()

    @cached_property
    def dialects(self) -> list[Definition]:
        """The contracts that the agent's output may turn out to follow."""
        selector = self.catalog.choose(self.contract)
        return (
            [selector.contract.definition]
            if selector.contract
            else [each.definition for each in selector.candidates]
        )

    @cached_property
    def credentials(self) -> Credentials:
        return Credentials(self.command, self.api_key)

    @property
    def variables(self) -> list[str]:
        return [name for each in self.dialects for name in _agent(each, "credentials") or ()]

    @property
    def probe_command(self) -> list[str] | None:
        return _agent(self.dialects[0], "probe") if len(self.dialects) == 1 else None

    def supervise(
        self, report: Report, copies: list[Listener], **plan: Any
    ) -> tuple[Supervision, Vetting]:
        name, secrets = self._stream_contract(), self.credentials.secrets(self.variables)
        vetting = Vetting(
            self.catalog.choose(name),
            label=Path(masked(self.command[0], secrets)).name,
            source=self.source,
            policy=self.settings.policy,
            max_bytes=self.max_message_bytes,
            sink=Sink(self.sink) if self.sink else None,
            report=report,
            find_credential=self._find_credential,
        )
        if self.server:
            copies = [*copies, Forwarder(connector(self.server, self.source, self.release), name)]
        return Supervision(
            RunSettings(self.command, self._environment(), secrets, **plan), vetting, copies
        ), vetting

    def _stream_contract(self) -> str | None:
        if (self.output_format or option_value(self.command, "--output-format")) != "text":
            return self.contract
        names: list[str | None] = [_agent(each, "text_contract") for each in self.dialects]
        return next(filter(None, names), self.contract)

    def _environment(self) -> dict[str, str]:
        environment = {
            name: value for name, value in os.environ.items() if name not in _WIREVET_SECRETS
        }
        if self.api_key:
            if len(self.dialects) > 1 or not self.variables:
                raise click.UsageError("--api-key needs one --contract, with agent.credentials")
            environment[self.variables[0]] = self.api_key
        return environment

    def _find_credential(self, contract: CompiledContract) -> str | None:
        # Plain text does not identify its dialect, so try the variables of every candidate.
        variables = (
            self.variables if contract.reads_text else _agent(contract.definition, "credentials")
        )
        return self.credentials.origin(variables) if variables else None
