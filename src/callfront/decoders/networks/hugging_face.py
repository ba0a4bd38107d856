"""Load a Hugging Face causal model without running its own code or unpickling its weights."""

import os
from typing import Any

import torch

from callfront.core.errors import InputError, needing, on_terminal, quoted


def load_pretrained(name: str, device: torch.device) -> tuple[Any, Any]:
    """The model with this name or folder, and its tokenizer."""
    with needing():
        from transformers import AutoModelForCausalLM, AutoTokenizer
        from transformers.utils import logging
    from safetensors import SafetensorError

    # Otherwise, for a model with only pickled weights, transformers would ask the Hub to convert them.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    shown, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.set_verbosity_error()
    if not on_terminal():
        logging.disable_progress_bar()
    try:
        model, loading = AutoModelForCausalLM.from_pretrained(
            name,
            trust_remote_code=False,
            use_safetensors=True,
            attn_implementation="eager",  # Otherwise a model's configuration could name a kernel to download.
            dtype=torch.float32 if device.type == "cpu" else "auto",
            output_loading_info=True,
        )
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError, RuntimeError, MemoryError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        if "trust_remote_code" in str(error):
            cause = "it needs code of its own, which callfront never runs"
        raise InputError(
            f"the model {quoted(name)} cannot be loaded ({cause}); check the spelling, and give exact, a model file, "
            "or the name or folder of a Hugging Face causal model with safetensors weights"
        ) from None
    finally:
        logging.set_verbosity(verbosity)
        if shown:
            logging.enable_progress_bar()
    if loading["missing_keys"]:
        raise InputError(f"{name} is not a whole causal language model; give one that generates text")
    return model.to(device), tokenizer
