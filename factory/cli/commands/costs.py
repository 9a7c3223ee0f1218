import csv
import sys
from typing import get_args

import click
from msgspec.structs import astuple

from factory.cli.options import client_here, json_option, only_run_option, project_command
from factory.cli.output import one_line, print_json
from factory.views.costs import Cost, Grouping, costs, money, ranked, spender, total

_COLUMNS = ("requests", "input", "output", "cache_read", "cache_write")


@project_command
@click.option("--by", type=click.Choice(get_args(Grouping), case_sensitive=False), default="task", show_default=True)
@only_run_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV. Dollars are empty where no price is known.")
@json_option
def command(by: Grouping, run: str | None, as_csv: bool, as_json: bool) -> None:
    """Print what was spent, by task, role, model, day or run."""
    if as_csv and as_json:
        raise click.UsageError("Give either --csv or --json.")
    found = client_here().read(costs, by, run)
    found = found if by == "day" else ranked(found)
    if as_json:
        print_json(found)
    elif as_csv:
        writer = csv.writer(sys.stdout)
        writer.writerow((by, *Cost.__struct_fields__[1:]))
        for cost in found:
            dollars = "" if cost.dollars is None else f"{cost.dollars:.8f}"
            writer.writerow((_as_text(_name(cost, by)), dollars, *astuple(cost)[2:]))
    elif found:
        click.echo(_table(found, by))
    else:
        click.echo('Nothing has been spent yet. Start a run with `factory run "GOAL"`.')


def _name(cost: Cost, by: Grouping) -> str:
    return one_line(spender(cost) if by == "task" else cost.name, 1000)


def _as_text(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and some split cells at semicolons too."""
    return ";".join(f"'{part}" if part.lstrip(' "')[:1] in set("=+-@") else part for part in name.split(";"))


def _table(found: list[Cost], by: Grouping) -> str:
    rows = [[by, "cost", *(column.replace("_", " ") for column in _COLUMNS)]]
    rows += [
        [_name(cost, by), money(cost.dollars, cost.unpriced), *(f"{getattr(cost, column):,}" for column in _COLUMNS)]
        for cost in (*found, total(found))
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows)
