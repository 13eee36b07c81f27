"""Embeds texts as vectors, with a local ONNX model run by fastembed or with any LangChain `Embeddings`.

Many modules import this one and never embed, so numpy and fastembed are imported on first use.
"""

import os
import threading
import unicodedata
from collections import Counter, OrderedDict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path
from typing_extensions import TypeAliasType

from asusual.core.errors import ModelError
from asusual.core.text.strings import replace_surrogates
from asusual.core.utils.telemetry import without_telemetry

if TYPE_CHECKING:
    import numpy as np
    from fastembed import TextEmbedding
    from langchain_core.embeddings import Embeddings
    from numpy.typing import NDArray

Vectors = TypeAliasType("Vectors", "NDArray[np.float32]")

# Enough for the labels and titles that one run embeds repeatedly, in about 6 MB.
MAX_CACHED_TEXTS = 4096
# Small batches of texts of similar length need little padding, and stay in the CPU's cache.
BATCH_SIZE = 8
# The models truncate their input at about this length, so tokenising more is wasted.
MAX_EMBEDDED_CHARS = 1000
# An English model's vocabulary has a handful of words in other scripts; a multilingual one's has hundreds.
MIN_TOKENS_PER_SCRIPT = 100

_models: dict[str, "TextEmbedding"] = {}
_load_lock = threading.Lock()


class Embedder:
    """A caching, thread-safe embedder. The model is loaded on first use.

    `source` is a Hugging Face model name, a folder that contains `onnx/model.onnx`, or a LangChain `Embeddings`.
    """

    def __init__(self, source: "str | Embeddings") -> None:
        self._source = source
        self._cache: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    @property
    def name(self) -> str:
        """Identifies the model, so that stored vectors can be recomputed when it changes."""
        if isinstance(self._source, str):
            return self._source
        source_type = type(self._source)
        traits = (getattr(self._source, trait, None) for trait in ("model", "model_name", "size", "dimensions"))
        named = [str(trait) for trait in traits if isinstance(trait, str | int)]
        return ":".join([f"{source_type.__module__}.{source_type.__qualname__}", *named])

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Returns a matrix with one unit vector per text."""
        import numpy as np

        if not texts:
            return np.zeros((0, self.embed([""]).shape[1]), dtype=np.float32)
        with self._lock:
            vectors = {text: self._cache[text] for text in texts if text in self._cache}
        uncached = sorted(set(texts) - vectors.keys(), key=lambda text: (len(text), text))
        if uncached:
            vectors.update((text, row.copy()) for text, row in zip(uncached, self._compute(uncached), strict=True))
        with self._lock:
            for text, vector in vectors.items():
                self._cache[text] = vector
                self._cache.move_to_end(text)
            while len(self._cache) > MAX_CACHED_TEXTS:
                self._cache.popitem(last=False)
        return np.stack([vectors[text] for text in texts])

    def similarities(self, text: str, others: Sequence[str]) -> Vectors:
        """Returns the cosine similarity of the text to each of the others."""
        cosines: Vectors = self.embed(others) @ self.embed([text])[0]
        return cosines

    def supports_script_of(self, text: str) -> bool:
        """Returns False if most of the text is in a script that the model has no words for.

        The model gives all such texts similar vectors, so their similarities mean nothing.
        """
        if text.isascii() or not isinstance(self._source, str):
            return True
        scripts = _supported_scripts(self._source)
        is_supported = [
            _unicode_script(char) in scripts for char in unicodedata.normalize("NFKC", text) if char.isalpha()
        ]
        return 2 * sum(is_supported) >= len(is_supported)

    def _compute(self, texts: list[str]) -> Vectors:
        import numpy as np

        # The tokenizer rejects lone surrogates, and hosted models reject empty text.
        texts = [replace_surrogates(text[:MAX_EMBEDDED_CHARS]) or " " for text in texts]
        if isinstance(self._source, str):
            rows = _embed_in_batches(_get_model(self._source), texts)
        else:
            rows = np.asarray(self._source.embed_documents(texts), dtype=np.float32)
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return (rows / np.where(lengths > 0, lengths, 1)).astype(np.float32)


def model_cache_dir() -> Path:
    """Returns the folder for downloaded models. fastembed's default is the temporary folder, which a reboot empties."""
    return Path(os.environ.get("FASTEMBED_CACHE_PATH") or user_cache_path("asusual", appauthor=False) / "models")


def _embed_in_batches(model: "TextEmbedding", texts: list[str]) -> Vectors:
    import numpy as np

    def embed_batch(batch: list[str]) -> Vectors:
        return np.asarray(list(model.embed(batch)), dtype=np.float32)

    if len(texts) <= BATCH_SIZE:
        return embed_batch(texts)
    order = np.argsort([model.token_count(text) for text in texts], kind="stable")
    batches = [
        [texts[index] for index in order[start : start + BATCH_SIZE]] for start in range(0, len(texts), BATCH_SIZE)
    ]
    # Run one batch per core. onnxruntime's own threads busy-wait, which starves a browser on the same machine.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return np.concatenate(list(pool.map(embed_batch, batches)))[np.argsort(order)]


@cache
def _supported_scripts(name: str) -> set[str]:
    vocabulary = _get_model(name).model.tokenizer.get_vocab()  # type: ignore[attr-defined]
    counts = Counter(_unicode_script(token[-1]) for token in vocabulary if len(token) > 1 and token[-2:].isalpha())
    return {script for script, count in counts.items() if count >= MIN_TOKENS_PER_SCRIPT}


def _unicode_script(letter: str) -> str:
    """Returns the letter's script, such as "LATIN", "CYRILLIC" or "CJK"."""
    return unicodedata.name(letter, "").partition(" ")[0]


def _get_model(name: str) -> "TextEmbedding":
    with _load_lock:
        if name not in _models:
            _models[name] = _load(name)
        return _models[name]


def _load(name: str) -> "TextEmbedding":
    with without_telemetry():
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

    if name.lower() not in {supported["model"].lower() for supported in TextEmbedding.list_supported_models()}:
        # `dim` only describes the model: the vectors have whatever length it gives.
        TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), dim=384)
    folder = Path(name).expanduser()
    try:
        if folder.is_dir():
            return TextEmbedding(name, threads=1, specific_model_path=str(folder))
        return TextEmbedding(name, cache_dir=str(model_cache_dir()), threads=1)
    # The hub client, the tokenizer and onnxruntime each raise their own exception types.
    except Exception as error:
        raise ModelError(
            f"The embedder {name} cannot be loaded ({str(error).strip().rstrip('.')[:200]}). Its first use downloads "
            "it: check the connection, or set ASUSUAL_EMBEDDER to a folder that holds onnx/model.onnx."
        ) from error
