"""A scripted CEO for whole runs."""

from factory.scripted.model import Call, Reply
from factory.views.story import messages


def task(name, **given):
    ready = {"phase": "Core", "files": [f"{name}.txt"], "criteria": [f"{name} works"]}
    return {"id": name, "title": f"Do {name}"} | ready | given


def kept(name, **given):
    return {"id": name, "title": f"Do {name}"} | given


def call(tool, said="", **arguments):
    return Reply(said, calls=(Call(tool, arguments),))


def propose(*tasks, said="", goal="A goal", **more):
    return call("propose_plan", said, goal=goal, tasks=list(tasks), **more)


class Ceo:
    """Gives `replies` in turn, each a Reply or a function of the request, and then the last one again."""

    def __init__(self, factory, *replies):
        self.factory, self.replies, self.requests = factory, list(replies), []
        factory.others = self

    def __call__(self, request):
        self.requests.append(request)
        reply = self.replies[min(len(self.requests), len(self.replies)) - 1]
        return reply(request) if callable(reply) else reply

    def then(self, *replies):
        self.replies = [*[None] * len(self.requests), *replies]

    def heard(self, back=1):
        """The last thing said to it, or returned by a tool."""
        return self.requests[-back].messages[-1].text

    def say(self, text):
        return self.factory.json("say", "ceo", text, "--wait")["reply"]

    def conversation(self):
        return self.factory.client.read(messages, "ceo")
