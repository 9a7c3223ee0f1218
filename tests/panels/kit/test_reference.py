from panels.kit.reference import key_tables


def test_the_key_reference_holds_the_global_task_widget_and_panel_keys():
    tables = key_tables()
    assert "| `1–9` | Go to a page |" in tables
    assert "| `w` | Watch its worker |" in tables
    assert "| `n ]` | The next file | diff view |" in tables
    assert "| `a` | Approve |" in tables.partition("### Home: inbox")[2]
