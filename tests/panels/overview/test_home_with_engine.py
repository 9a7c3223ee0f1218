from panels.inbox.panel import App as Inbox
from panels.overview.panel import App as Overview
from tests.stories.harness import KEY, ask, factory_in, write


async def test_a_pasted_plan_is_carried_through_a_question_and_a_killed_engine(project, drive, monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", KEY)
    with factory_in(project) as factory:
        factory.steps["T1"] = [ask("Which store?", "Postgres", "Redis"), write("store.py", "STORE = 1\n")]
        async with drive(Overview, client=factory.client) as home, drive(Inbox, client=factory.client) as inbox:
            await home.paste("# Sessions\n### T1: Keep sessions\n")
            await home.press("enter")
            await home.sees("asks you", "1 needs you")
            await inbox.sees("Which store?")

            killed = factory.outcome().engine_pid
            factory.kill_engine()
            await home.until(lambda: factory.outcome().engine_pid not in (None, killed) and not home.app.trouble)

            await inbox.press("B")
            await home.sees("Finished: 1 merged")
            assert "Redis" in str(factory.requests("T1")[-1].messages)
            await home.press("end", "d")
            await home.sees("1+ STORE = 1")

            await home.press("escape")
            factory.cli("stop")
            await home.sees("engine stopped")
            await inbox.sees("engine stopped")
            assert not factory.client.is_running()
