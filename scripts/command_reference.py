"""Print docs/commands.md from the real help. `make reference` stores it."""

import click

from ecg2arff_cli.main import cli


def main() -> None:
    print("# Command reference\n\nGenerated from `--help` by `make reference`.")
    parent = click.Context(cli, info_name="ecg2arff", terminal_width=100)
    for name, command in cli.commands.items():
        text = command.get_help(click.Context(command, parent, info_name=name))
        print(f"\n## {name}\n\n```text\n{text}\n```")


if __name__ == "__main__":
    main()
