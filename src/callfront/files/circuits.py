"""Stim's circuits (.stim) and detector error models (.dem)."""

from callfront.codes.circuits.model import ErrorModel, error_model_of, first_line
from callfront.core.errors import InputError
from callfront.files.text import decode


def read_circuit(content: bytes, is_model: bool) -> ErrorModel:
    """The error model in Stim's text. As for every reader, the caller puts the file's name before an error."""
    import stim

    # Stim ends a line only at a line feed, so a comment could swallow the rest of a file.
    text = decode(content).replace("\r", "\n")
    try:
        value = stim.DetectorErrorModel(text + "\n") if is_model else stim.Circuit(text + "\n")
    except (ValueError, IndexError) as error:
        what = "an error model" if is_model else "a circuit"
        raise InputError(f"Stim cannot read this as {what}: {first_line(error)}; correct the file") from None
    return error_model_of(value)
