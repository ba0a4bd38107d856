"""`LanguageModel`, or advice where PyTorch is missing."""

from callfront.core.errors import needing

with needing():
    from callfront.decoders.networks.language import LanguageModel as LanguageModel
