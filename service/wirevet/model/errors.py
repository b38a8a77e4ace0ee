"""The errors that are the caller's to fix. A bad message is never one: it is a verdict."""


class WirevetError(Exception):
    """wirevet could not do the job; the text is one sentence that says why."""


class ContractError(WirevetError):
    """A contract, a schema or the settings file has an error."""


class UnknownContractError(ContractError):
    """No contract or family has the name asked for."""


class InputError(WirevetError):
    """An input cannot be read: it is missing, its gzip is broken, or its encoding is another."""
