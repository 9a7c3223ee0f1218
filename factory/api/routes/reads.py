"""The views of the record, over HTTP."""

from factory.api.route import route
from factory.views import change, costs, log, outcome, queue, story

route("GET", "/runs")(outcome.runs)
route("GET", "/runs/{run}")(outcome.outcome)
route("GET", "/runs/{run}/plan")(outcome.plan)
route("GET", "/runs/{run}/tasks/{task}")(story.story)
route("GET", "/runs/{run}/tasks/{task}/change")(change.change)
route("GET", "/decisions")(outcome.inbox)
route("GET", "/messages")(story.messages)
route("GET", "/queue")(queue.queue)
route("GET", "/costs")(costs.costs)
route("GET", "/log")(log.log)
