import json
from pathlib import Path

from factory.api.openapi import describe
from factory.api.server import all_routes

REFERENCE = Path(__file__).parents[2] / "reference"


def test_the_description_in_the_reference_is_current():
    current = (REFERENCE / "openapi.json").read_text(encoding="utf-8") == describe(all_routes())
    assert current, "Run: factory serve --openapi > reference/openapi.json"


def test_it_holds_every_route_but_the_local_ones():
    paths = json.loads(describe(all_routes()))["paths"]
    for route in all_routes():
        assert (route.method.lower() in paths.get(route.path, {})) != route.local, route.path


def test_the_n8n_example_joins_nodes_that_exist_and_waits_for_a_post():
    workflow = json.loads((REFERENCE / "examples" / "n8n.json").read_text(encoding="utf-8"))
    nodes = {node["name"]: node for node in workflow["nodes"]}
    targets = {
        link["node"] for links in workflow["connections"].values() for output in links["main"] for link in output
    }
    assert targets | set(workflow["connections"]) == set(nodes)
    assert [node["parameters"]["httpMethod"] for node in nodes.values() if node["type"].endswith(".wait")] == ["POST"]
