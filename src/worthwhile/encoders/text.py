"""Vectors of texts, made as the model's sentence-transformers files say."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from worthwhile.encoders.files import ModelFiles
from worthwhile.encoders.networks import load_network
from worthwhile.errors import needs, quoted

BATCH_TOKENS = 1024  # larger batches are no quicker on a CPU, and hold more padding
USUAL_LENGTH, MAX_LENGTH = 512, 8192  # tokens
TOKEN_CHARACTERS = 64  # a text is cut to so many for each token, so that a huge one is quick
_FLAGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}


class TextModel:
    """A tokenizer, a transformer, the pooling of its tokens' vectors, and perhaps normalisation."""

    def __init__(self, files: ModelFiles) -> None:
        self._files = files
        if "tokenizer.json" not in files.used:
            raise files.refusal("it has no tokenizer.json, which a model of text needs")
        modules = {
            own["type"].rpartition(".")[2]: own.get("path", "")
            for own in files.settings("modules.json", list)
        }
        if others := [own for own in modules if own not in ("Transformer", "Pooling", "Normalize")]:
            raise files.refusal(
                f"its module {quoted(others[0])} is not supported. Choose another model, or in "
                "Python give its `encode` function as the encoder"
            )
        path = f"{modules.get('Pooling', '1_Pooling')}/config.json"
        if "Pooling" in modules and path not in files.used:
            raise files.refusal(f"its {path} is missing")
        pooling, own = files.settings(path), files.settings("sentence_bert_config.json")
        general = files.settings("config_sentence_transformers.json")
        self._prompt = (general.get("prompts") or {}).get(general.get("default_prompt_name")) or ""
        if self._prompt and not pooling.get("include_prompt", True):
            raise files.refusal("pooling that leaves out the prompt is not supported")
        self._modes = _modes(pooling)
        if unknown := [mode for mode in self._modes if mode not in _FLAGS]:
            raise files.refusal(f"its pooling {quoted(unknown[0])} is not supported")
        self.pooling = "+".join(self._modes)
        self._is_normalised, self._is_lowered = "Normalize" in modules, own.get("do_lower_case")
        self._kept = general.get("truncate_dim")
        self._length = min(own.get("max_seq_length") or _longest(files), MAX_LENGTH)
        self._padding = files.settings("config.json").get("pad_token_id") or 0
        self._tokenize = _tokenizer(files, self._length)
        self._network = load_network(files, "input_ids")
        self.dimensions = self(["text"]).shape[1]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """One vector for each text: (texts, dimensions)."""
        cut = (self._prompt + own.strip()[: TOKEN_CHARACTERS * self._length] for own in texts)
        valid = (own.encode(errors="replace").decode() for own in cut)
        tokens = [self._tokenize(own.lower() if self._is_lowered else own) for own in valid]
        order = np.argsort([-len(own) for own in tokens], kind="stable")
        found = np.vstack([*map(self._pooled, _batches([tokens[n] for n in order]))])
        if self._is_normalised:
            found /= np.maximum(np.linalg.norm(found, axis=1, keepdims=True), 1e-12)
        return found[np.argsort(order), : self._kept]

    def _pooled(self, batch: list[list[int]]) -> np.ndarray:
        lengths = np.array([max(1, len(own)) for own in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        ids = np.full(mask.shape, self._padding, np.int64)
        for row, own in zip(ids, batch, strict=True):
            row[: len(own)] = own
        outputs = self._network(
            {
                "input_ids": ids,
                "attention_mask": mask.astype(np.int64),
                "token_type_ids": np.zeros_like(ids),
                "position_ids": np.broadcast_to(np.arange(lengths.max()), ids.shape),
            }
        )
        states = outputs.get("last_hidden_state", outputs.get("token_embeddings"))
        if states is None:
            states = next((own for name, own in outputs.items() if name != "logits"), None)
        if states is None or states.shape[:-1] != mask.shape:
            raise self._files.refusal("it gives no vector for each token (`last_hidden_state`)")
        states = states.astype(np.float32, copy=False)
        return np.hstack([pooled(states, mask, mode) for mode in self._modes])


def pooled(states: np.ndarray, mask: np.ndarray, mode: str) -> np.ndarray:
    """One vector for each text, from its tokens' `states`: (texts, tokens, dimensions).

    `mask` is (texts, tokens), and is False on the padding after each text.
    """
    lengths = mask.sum(axis=1)
    if mode in ("cls", "lasttoken"):
        return states[np.arange(len(states)), 0 if mode == "cls" else lengths - 1]
    if mode == "max":
        return np.where(mask[..., None], states, -np.inf).max(axis=1)
    weights = mask * np.arange(1, mask.shape[1] + 1) if mode == "weightedmean" else mask
    totals = np.sqrt(lengths) if mode == "mean_sqrt_len_tokens" else weights.sum(axis=1)
    return np.einsum("tk,tkd->td", (weights / totals[:, None]).astype(np.float32), states)


def _modes(pooling: dict[str, Any]) -> list[str]:
    """Older files have a flag for each mode, and newer ones name the modes."""
    named = pooling.get("pooling_mode") or [
        mode for mode, flag in _FLAGS.items() if pooling.get(f"pooling_mode_{flag}")
    ]
    return [named] if isinstance(named, str) else named or ["mean"]


def _longest(files: ModelFiles) -> int:
    """A tokenizer that has no limit states a huge number."""
    stated = files.settings("tokenizer_config.json").get("model_max_length") or np.inf
    positions = files.settings("config.json").get("max_position_embeddings") or 0
    return int(min(stated if stated < 1e9 else USUAL_LENGTH, positions if positions > 0 else 1e9))


def _tokenizer(files: ModelFiles, length: int) -> Callable[[str], list[int]]:
    """A function from a text to at most `length` token ids, without padding."""
    try:
        import tokenizers
    except ImportError:
        raise needs("embed", f"The encoder {quoted(files.name, 200)}") from None
    library: Any = tokenizers
    tokenizer = library.Tokenizer.from_file(str(files.folder / "tokenizer.json"))
    if hasattr(tokenizer, "compile"):  # from version 1.0
        tokenizer.padding, tokenizer.truncation = None, library.Truncation(length)
        tokenizer = tokenizer.compile()
    else:
        tokenizer.no_padding()
        tokenizer.enable_truncation(length)
    return lambda text: tokenizer.encode(text).ids


def _batches(tokens: list[list[int]]) -> Iterator[list[list[int]]]:
    """Runs of texts, which come longest first, with about `BATCH_TOKENS` in each."""
    start = 0
    while start < len(tokens):
        count = max(1, BATCH_TOKENS // max(1, len(tokens[start])))
        yield tokens[start : start + count]
        start += count
