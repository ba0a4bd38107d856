"""Import `LanguageModel`, with an error that says how to install PyTorch if it is missing."""

from callfront.core.errors import needing

with needing():
    from callfront.decoders.networks.language import LanguageModel as LanguageModel
