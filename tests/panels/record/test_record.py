from factory.policy.state import Draft
from factory.views.costs import Cost
from panels.kit.rows import text_of
from panels.record.charts import day_chart
from panels.record.panel import App


def kinds_shown(panel):
    return {row.value.kind for row in panel.app.section.list.rows if row.value}


async def test_each_empty_tab_says_what_to_do(drive):
    async with drive(App) as panel:
        for text in (
            "Nothing is recorded yet. Press g",
            "Nothing has been spent yet. Press g",
            "No tasks yet. Press g",
        ):
            await panel.sees(text)
            await panel.press("l")


async def test_the_log_filters_by_words_task_and_kind(seed, drive):
    seed.busy()
    async with drive(App) as panel:
        await panel.press("F")
        await panel.until(lambda: panel.app.is_typing)
        await panel.type("REDIS")
        await panel.press("enter")
        assert kinds_shown(panel) == {"decision.opened"}
        assert panel.app.selected_task() == "R1/T6"
        await panel.press("escape")
        await panel.click("kind all")
        await panel.type("task.merged")
        await panel.press("enter")
        assert kinds_shown(panel) == {"task.merged"}
        await panel.press("f")
        assert [row.task for row in panel.app.section.list.rows] == ["R1/T3"]
        await panel.press("enter")
        await panel.sees("T3 List orders", "Merged as")


async def test_the_log_pages_back_and_follows_news_only_from_the_top(seed, drive):
    seed.apply(lambda draft: [draft.log(None, "note.made", f"number {n}.") for n in range(450)])
    async with drive(App) as panel:
        seed.apply(Draft.log, None, "note.made", "fresh")
        await panel.sees("#451", "fresh")
        await panel.press("G", "G", "G")
        await panel.sees("number 0.", "#1 ")
        seed.apply(Draft.log, None, "note.made", "fresher")
        await panel.until(lambda: len(panel.app.section.list.rows) == 452)
        await panel.sees("number 0.", "#1 ")


async def test_costs_and_stories(seed, drive):
    seed.busy().charge("R1/", None, "ceo")
    seed.charge("/", 0.0, "ceo")
    async with drive(App) as panel:
        await panel.click("Costs")
        await panel.sees("$1.02", "1 unpriced", "By day", "local/small-model", "R1/ceo", "R1/T6 Sessions")
        await panel.sees("Outside any run")
        await panel.press("j")
        assert panel.app.selected_task() == "R1/T6"
        await panel.press("l")
        await panel.click("T4 Refunds")
        await panel.sees("R1/T4 Refunds", "expected 12.50, got 12.5", "Verdicts")


def test_the_day_chart_is_to_scale_and_shows_quiet_days():
    rows = day_chart([Cost("2027-01-01", 4.0), Cost("2027-01-03", 1.0)], 21, 2)
    assert [text_of(row.left).rstrip() for row in rows[:2]] == ["$4.00 │        █", "      │        █   ▄"]
