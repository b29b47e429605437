"""Print docs/commands.md from the real help. `make reference` stores it."""

import click

from ecg2arff_cli.main import cli


def print_commands(group: click.Group, parent: click.Context, prefix: str = "") -> None:
    for name, command in group.commands.items():
        context = click.Context(command, parent, info_name=name)
        print(f"\n## {prefix}{name}\n\n```text\n{command.get_help(context)}\n```")
        if isinstance(command, click.Group):
            print_commands(command, context, f"{name} ")


def main() -> None:
    print("# Command reference\n\nGenerated from `--help` by `make reference`.")
    print_commands(cli, click.Context(cli, info_name="ecg2arff", terminal_width=100))


if __name__ == "__main__":
    main()
