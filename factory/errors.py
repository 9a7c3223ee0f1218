"""Errors whose message is written for the person: it names the cause and what to do."""


class FactoryError(Exception):
    """Something went wrong that the input did not cause."""

    exit_code = 1
    http_status = 424


class BadInput(FactoryError):
    """The request cannot be taken as it is. Nothing was changed."""

    exit_code = 2
    http_status = 400


class NotFound(BadInput):
    """No such run, task, decision or role."""

    http_status = 404


class Conflict(BadInput):
    """The request no longer fits the state, such as a second answer to one decision."""

    http_status = 409
