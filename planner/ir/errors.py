"""The exceptions that reach a user. Each message names the cause and, where there is one, the next step."""


class PlanError(Exception):
    """Base of everything that arenaplan raises on purpose."""


class InputError(PlanError):
    """A file, model or option is wrong, damaged or past a limit."""


class UnsupportedError(InputError):
    """The model is valid, but needs something that this target cannot do."""


class DoesNotFitError(PlanError):
    """Files were asked of a plan that is over its budget."""


class VerificationError(PlanError):
    """A plan failed its independent check. This is a fault in arenaplan; nothing is written."""
