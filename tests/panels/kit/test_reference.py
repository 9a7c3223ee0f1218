from pathlib import Path

from panels.kit.reference import key_tables, page_table, with_tables


def test_the_key_reference_holds_the_global_task_widget_and_panel_keys():
    tables = key_tables()
    assert "| `1–9` | Go to a page |" in tables
    assert "| `w` | Watch its worker |" in tables
    assert "| `n ]` | The next file | diff view |" in tables
    assert "| `a` | Approve or accept |" in tables.partition("### Home: inbox")[2]


def test_the_reference_page_matches_the_code():
    text = (Path(__file__).parents[3] / "reference" / "interface.md").read_text(encoding="utf-8")
    assert text == with_tables(text), "Run: python -m panels.kit.reference reference/interface.md"
    assert page_table() in text and key_tables() in text
