"""The two ways in which quietloop fails. Both carry a message that is fit to show as it is."""


class InputError(ValueError):
    """A scenario, file or option is wrong. The command line exits with status 2."""


class RunError(RuntimeError):
    """A run could not start or go on. The command line exits with status 1."""
