"""A model's neural network, run on the CPU by ONNX Runtime or else by PyTorch."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from worthwhile.encoders.files import ModelFiles
from worthwhile.errors import needs, quoted

Arrays = Mapping[str, np.ndarray]
Network = Callable[[Arrays], Arrays]
"""From named inputs to named outputs. Inputs that the network does not take are left out."""

_TYPES = {"tensor(int64)": "i8", "tensor(int32)": "i4", "tensor(float16)": "f2"}


def load_network(files: ModelFiles, main_input: str) -> Network:
    """The network in these files, which must take `main_input`: token ids or pixels."""
    return (_onnx if files.onnx else _torch)(files, main_input)


def _onnx(files: ModelFiles, main_input: str) -> Network:
    try:
        import onnxruntime
    except ImportError:
        raise needs("embed", f"The encoder {quoted(files.name, 200)}") from None
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(files.onnx, options, ["CPUExecutionProvider"])
    types = {own.name: _TYPES.get(own.type, "f4") for own in session.get_inputs()}
    if main_input not in types:
        raise files.refusal(_other_kind(main_input))
    outputs = [own.name for own in session.get_outputs()]

    def run(inputs: Arrays) -> Arrays:
        fed = {name: own.astype(types[name]) for name, own in inputs.items() if name in types}
        return dict(zip(outputs, session.run(None, fed), strict=True))

    return run


def _torch(files: ModelFiles, main_input: str) -> Network:
    try:
        import torch
        import transformers
    except ImportError:
        what = f"The encoder {quoted(files.name, 200)} has no ONNX file, so it runs on PyTorch and"
        raise needs("pictures", what) from None
    model, missing = _pretrained(transformers, files)
    if main_input == "pixel_values" and hasattr(model, "vision_model"):
        model = model.vision_model
    elif getattr(model.config, "is_encoder_decoder", False):
        model = model.get_encoder()
    if model.main_input_name != main_input:
        raise files.refusal(_other_kind(main_input))
    # Weights that a checkpoint lacks are drawn at random. It is common to lack a pooler's.
    if lacking := sorted(name for name in missing if "pooler" not in name):
        raise files.refusal(f"it lacks weights, such as {quoted(lacking[0])}")
    unused = {"pooler_output"} if missing else set()
    model = model.float().eval()

    def run(inputs: Arrays) -> Arrays:
        taken = (name for name in (main_input, "attention_mask") if name in inputs)
        with torch.inference_mode():
            found = model(**{name: torch.from_numpy(inputs[name]) for name in taken})
        return {
            n: own.numpy() for n, own in found.items() if torch.is_tensor(own) and n not in unused
        }

    return run


def _pretrained(transformers: Any, files: ModelFiles) -> tuple[Any, list[str]]:
    """The model without its head, and the names of the weights that its files lack."""
    if "auto_map" in files.settings("config.json"):
        raise files.refusal("it needs code of its own, which is never run. Export it to ONNX")
    log = transformers.logging
    verbosity, had_bar = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    if had_bar:
        log.disable_progress_bar()
    try:
        model, report = transformers.AutoModel.from_pretrained(
            files.folder,
            local_files_only=True,
            trust_remote_code=False,
            use_safetensors=True,
            output_loading_info=True,
        )
    finally:
        log.set_verbosity(verbosity)
        if had_bar:
            log.enable_progress_bar()
    return model, [*report["missing_keys"]]


def _other_kind(main_input: str) -> str:
    return f"it is not a model of {'text' if main_input == 'input_ids' else 'pictures'}"
