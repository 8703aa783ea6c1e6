"""Errors whose message is written for the person using the lab."""


class LabError(Exception):
    """Base of every error that a front end shows as it is, without a traceback."""


class InputError(LabError):
    """A file, question, image or setting cannot be used."""


class ModelError(LabError):
    """A model could not be downloaded, loaded or reached."""
