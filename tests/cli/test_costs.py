import csv
import json

from click.testing import CliRunner

from factory.cli.commands.costs import command
from tests.panels.seeding import Seed


def costs(project, *arguments):
    result = CliRunner().invoke(command, ["-C", str(project.root), *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_costs_are_grouped_and_an_unknown_price_is_never_zero(project):
    assert "Nothing has been spent" in costs(project)
    seed = Seed(project)
    for key, dollars, role in (("R1/T1", 0.25, "developer"), ("R1/T2", 1.5, "developer"), ("R1/", None, "ceo")):
        seed.charge(key, dollars, role)
    table = [line.split()[:2] for line in costs(project).splitlines()[1:]]
    assert table == [["R1/ceo", "unpriced"], ["R1/T2", "$1.50"], ["R1/T1", "$0.25"], ["total", "$1.75"]]
    by_role = json.loads(costs(project, "--by", "role", "--json"))
    assert [(cost["name"], cost["dollars"]) for cost in by_role] == [("ceo", None), ("developer", 1.75)]
    assert "local/small-model  $1.75 + unpriced" in costs(project, "--by", "model")


def test_csv_cells_stay_text_in_a_spreadsheet(project):
    for role in ("=1+1", "\t@SUM(A1)", 'a,"b";-2'):
        Seed(project).charge("R1/T1", None, role)
    head, *rows = csv.reader(costs(project, "--by", "role", "--csv").splitlines())
    assert head[:3] == ["role", "dollars", "requests"]
    assert sorted(row[:3] for row in rows) == [[name, "", "1"] for name in ("'=1+1", "'@SUM(A1)", 'a,"b";\'-2')]
