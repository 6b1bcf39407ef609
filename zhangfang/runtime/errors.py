class SetupError(Exception):
    """The machine is not in a state to run the command. The message says why and what to do."""
