from factory.api.notices import Changed
from factory.errors import BadInput
from factory.integrations.todo import offers_in, read_lines, todo_file
from panels.board.panel import App
from tests.panels.seeding import plan_of


async def test_an_empty_board_says_what_to_do_and_names_a_bad_file(drive, project):
    async with drive(App, (100, 14)) as panel:
        await panel.sees("No tasks yet. Press n")
        todo_file(project).write_bytes("Café".encode("utf-16"))
        panel.client.push(Changed())
        await panel.sees(".factory/todo.txt is not UTF-8")


async def test_columns_hold_tasks_by_state_and_filter_by_phase(seed, drive):
    seed.busy()
    async with drive(App, (100, 14)) as panel:
        await panel.matches("busy")
        await panel.press("l", "l", "l", "j")
        assert panel.app.selected_task() == "R1/T6"
        await panel.sees("Store sessions in Redis")
        await panel.click("T2 Orders")
        assert panel.app.selected_task() == "R1/T2"
        await panel.type("pdocs")
        await panel.press("enter")
        assert "T9 API guide" in panel.text and "Refunds" not in panel.text
        await panel.press("escape", "tab")
        assert "Refunds" in panel.text and panel.steered == [("focus_next",)]

        await panel.click("T5 Order")
        seed.finish("R1/T5")
        await panel.sees("Checking  2")
        assert panel.app.selected_task() == "R1/T5"


async def test_a_tall_board_shows_whole_titles(seed, drive):
    seed.run(plan_of({"Core": ["Round every total to the nearest cent"]}))
    async with drive(App, (100, 26)) as panel:
        await panel.until(lambda: panel.text.count("cent") == 2)  # on its card, and in the line of detail


async def test_a_line_of_todo_txt_is_accepted_or_dismissed_by_key(drive, project):
    todo_file(project).write_text("Add [b]coupons\nNever mind\n")
    first, second = offers_in(["Add [b]coupons", "Never mind"])
    async with drive(App, (100, 14)) as panel:
        await panel.sees("Offered  2", "Add [b]coupons")
        await panel.press("a", "j", "x", "n", "x", "y")
        assert [path for path, _ in panel.posts] == [f"/todo/{first.id}/accept", f"/todo/{second.id}/dismiss"]


async def test_a_typed_task_is_accepted_at_once_and_stays_offered_if_it_is_refused(drive, project):
    todo_file(project).write_text("Never mind")
    path = f"/todo/{offers_in(['Add coupons'])[0].id}/accept"
    async with drive(App, (100, 14)) as panel:
        panel.client.replies[path] = BadInput("There is no model.")
        await panel.type("nAdd coupons")
        await panel.press("enter")
        await panel.sees("There is no model.")
        panel.client.replies[path] = "R1/T1"
        await panel.press("enter")
        assert panel.toasts == ["Added as R1/T1."]
    assert [posted for posted, _ in panel.posts] == [path, path]
    assert read_lines(todo_file(project)) == ["Never mind", "Add coupons"]
