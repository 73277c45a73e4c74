"""The exception whose message debuglab shows to the user without a traceback."""


class UserError(Exception):
    """debuglab cannot continue with this input or in this situation. The message gives the cause and the fix."""
