"""The CEO's tools for the run. Those for reading the project are in `reading`."""

from factory.model.agent import Tool

_TASK = {"type": "string", "description": "Such as T2, or R1/T2 for a task of another run"}

READ_PLAN = Tool(
    name="read_plan",
    description="Read the run's plan in full, or the proposal if one waits for approval.",
    parameters={"type": "object", "properties": {}},
)
SHOW_TASK = Tool(
    name="show_task",
    description="Read a task's record: its brief, its verdicts with their output, and what its worker said.",
    parameters={"type": "object", "properties": {"task": _TASK}, "required": ["task"]},
)
TELL_WORKER = Tool(
    name="tell_worker",
    description="Pass a correction to a task's worker, running or finished. Any change it makes is checked again.",
    parameters={
        "type": "object",
        "properties": {"task": _TASK, "text": {"type": "string"}},
        "required": ["task", "text"],
    },
)
ASK = Tool(
    name="ask_user_question",
    description="Ask the person one thing that you must know before you can plan.",
    parameters={
        "type": "object",
        "properties": {"question": {"type": "string"}, "options": {"type": "array", "items": {"type": "string"}}},
        "required": ["question"],
    },
    ends_turn=True,
)
