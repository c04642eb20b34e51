"""The error that every interface turns into a message for the user."""


class InputError(ValueError):
    """A file, option or message is wrong. The text names it and gives the cause."""
