"""Embeds texts and images in one vector space, with a CLIP model run by onnxruntime."""

import base64
import hashlib
import json
import threading
from collections import OrderedDict
from collections.abc import Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from asusual.core.errors import ModelError
from asusual.core.text.strings import replace_surrogates
from asusual.core.utils.telemetry import without_telemetry
from asusual.tools.embedder import Vectors, model_cache_dir

# The file layout of Hugging Face's ONNX exports of CLIP.
TEXT_MODEL_FILE, IMAGE_MODEL_FILE = "onnx/text_model.onnx", "onnx/vision_model.onnx"
TOKENIZER_FILE, PREPROCESSOR_FILE = "tokenizer.json", "preprocessor_config.json"
MAX_TEXT_TOKENS = 77
# Enough for the vectors of several users' screenshots, in about 20 MB.
MAX_CACHED_IMAGES = 10_000

_load_lock = threading.Lock()


def load_clip(source: str) -> "ClipModel":
    """Returns the shared model for a Hugging Face name or a folder. The first call blocks, and may download it."""
    with _load_lock:
        return _load(source)


class ClipModel:
    """CLIP's text and image encoders. The methods block, and return unit vectors."""

    def __init__(self, folder: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        # onnxruntime's threads busy-wait, which starves a browser on the same machine.
        options.intra_op_num_threads = 1
        self._text_model, self._image_model = (
            onnxruntime.InferenceSession(str(folder / name), options, providers=["CPUExecutionProvider"])
            for name in (TEXT_MODEL_FILE, IMAGE_MODEL_FILE)
        )
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
        self._tokenizer.enable_truncation(MAX_TEXT_TOKENS)
        config = json.loads((folder / PREPROCESSOR_FILE).read_text(encoding="utf-8"))
        crop = config["crop_size"]
        self._size = (crop, crop) if isinstance(crop, int) else (crop["width"], crop["height"])
        self._mean, self._std = np.array(config["image_mean"]), np.array(config["image_std"])
        self._cache: OrderedDict[bytes, Vectors] = OrderedDict()
        self._lock = threading.Lock()

    def embed_text(self, text: str) -> Vectors:
        tokens = self._tokenizer.encode(replace_surrogates(text))
        inputs = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask}
        return _run_encoder(
            self._text_model, {name: np.array(row, np.int64) for name, row in inputs.items()}, "text_embeds"
        )

    def embed_image(self, image: str) -> Vectors:
        """Returns the vector of an image that is given in base64."""
        key = hashlib.sha256(image.encode()).digest()
        with self._lock:
            if key not in self._cache:
                self._cache[key] = _run_encoder(
                    self._image_model, {"pixel_values": self._preprocess(image)}, "image_embeds"
                )
                if len(self._cache) > MAX_CACHED_IMAGES:
                    self._cache.popitem(last=False)
            return self._cache[key]

    def _preprocess(self, image: str) -> Vectors:
        """Applies CLIP's preprocessing: crops the centre, scales, normalises and puts the channels first."""
        from PIL import Image, ImageOps

        picture = Image.open(BytesIO(base64.b64decode(image))).convert("RGB")
        scaled = np.asarray(ImageOps.fit(picture, self._size, Image.Resampling.BICUBIC)) / 255
        pixels: Vectors = ((scaled - self._mean) / self._std).transpose(2, 0, 1).astype(np.float32)
        return pixels


def _run_encoder(model: Any, inputs: dict[str, Any], output: str) -> Vectors:
    """Returns the encoder's output as a unit vector.

    Only some exports take an attention mask, so the model is passed just the inputs that it declares.
    """
    batch = {declared.name: inputs[declared.name][np.newaxis] for declared in model.get_inputs()}
    vector: Vectors = model.run([output], batch)[0][0].astype(np.float32)
    return vector / np.float32(np.linalg.norm(vector) or 1)


@cache
def _load(source: str) -> ClipModel:
    files = (TEXT_MODEL_FILE, IMAGE_MODEL_FILE, TOKENIZER_FILE, PREPROCESSOR_FILE)
    try:
        with without_telemetry():
            folder = Path(source).expanduser()
            clip = ClipModel(folder if folder.is_dir() else _download(source, files))
        _validate_encoders(clip)
    # The hub client, the tokenizer and onnxruntime each raise their own exception types.
    except Exception as error:
        raise ModelError(
            f"The CLIP model {source} cannot be loaded ({str(error).strip().rstrip('.')[:200]}). Its first use "
            f"downloads it: check the connection, or set ASUSUAL_CLIP to a folder that holds {', '.join(files)}."
        ) from error
    return clip


def _download(name: str, files: Sequence[str]) -> Path:
    from huggingface_hub import hf_hub_download

    paths = {file: Path(hf_hub_download(name, file, cache_dir=model_cache_dir())) for file in files}
    return paths[TOKENIZER_FILE].parent


def _validate_encoders(clip: ClipModel) -> None:
    """Runs both encoders once, so that a model of another kind fails here and not in every request."""
    from PIL import Image

    blank = BytesIO()
    Image.new("RGB", (1, 1)).save(blank, "PNG")
    if clip.embed_text("a page").shape != clip.embed_image(base64.b64encode(blank.getvalue()).decode()).shape:
        raise ValueError("its text vectors and image vectors differ in length")
