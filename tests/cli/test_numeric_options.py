import click

from support import run
from wirevet.cli.main import wirevet


def test_no_option_that_takes_one_number_asks_for_a_range():
    assert "'v1' is not a valid integer." in run("convert", "--to", "v1").err
    commands, names = [wirevet], set()
    for command in commands:
        names |= {each.type.name for each in command.params}
        if isinstance(command, click.Group):
            context = click.Context(command)
            commands += [command.get_command(context, n) for n in command.list_commands(context)]
    assert "number" in names and not any("range" in each for each in names)
