from factory.model.question import Answer, Asked, Cheaper
from factory.policy import questions
from panels.record.panel import App


async def test_costs_show_what_the_decision_model_saved(seed, drive):
    seed.busy()
    for task, prices in (("T8", (1e-4, 0, 0, 0)), ("T9", None)):
        cheaper = Cheaper(role="developer", provider="local", model="small-model", instead_of="a/b", prices=prices)
        said = {"question": "Which?", "model": "jev", "answer": Answer("local/small-model", 0.9), "seconds": 0.1}
        seed.apply(
            questions.recorded, f"R1/{task}/1", Asked(at=1, run="R1", task=task, topic="model", cost=0.01, **said)
        )
        seed.apply(questions.cheaper_used, f"R1/{task}", cheaper)
        seed.charge(f"R1/{task}", 0.2)  # for 9,000 tokens of input, which is $0.90 on the role's own model
    async with drive(App) as panel:
        await panel.click("Costs")
        await panel.sees("2 questions cost $0.02", "saved $0.70", "In all it saved $0.68", "1 more is unknown")
