"""A small model in CLIP's file layout, made from a pretrained ResNet-18.

The image encoder is the ResNet without its classifier. The text encoder knows a few words, each as the ResNet's
vector for an example picture, so texts and pictures share one space as they do in CLIP.
"""

import base64
import json
import struct
from io import BytesIO
from pathlib import Path
from random import Random

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw
from tokenizers import Tokenizer, models, pre_tokenizers

from asusual.tools import clip
from asusual.tools.embedder import model_cache_dir

KINDS = ("map", "article", "gallery")
FEATURES = 512


def page(kind, seed):
    """A drawing of a web page, as a PNG in base64. No two seeds give the same one."""
    random, picture = Random(f"{kind}{seed}"), Image.new("RGB", (400, 300), "white")
    draw = ImageDraw.Draw(picture)
    for n in range(24):
        if kind == "map":
            ends = [(random.randrange(400), random.randrange(300)) for _ in range(2)]
            draw.line(ends, random.choice(["orange", "gray", "green"]), 3)
        elif kind == "article":
            draw.text((10, 12 * n), "".join(random.choices("etaoin shrdlu", k=90)), "black")
        else:
            x, y = 8 + 66 * (n % 6), 8 + 74 * (n // 6)
            draw.rounded_rectangle((x, y, x + 54, y + 60), 8, tuple(random.choices(range(255), k=3)))
    picture.save(encoded := BytesIO(), "PNG")
    return base64.b64encode(encoded.getvalue()).decode()


def write_dual_encoder(folder, examples):
    """`examples` gives each word that the text encoder is to know a picture, in base64."""
    (folder / "onnx").mkdir(parents=True)
    config = {"crop_size": 224, "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    (folder / clip.PREPROCESSOR_FILE).write_text(json.dumps(config))
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(["?", *examples])}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / clip.TOKENIZER_FILE))
    _write_resnet(folder / clip.IMAGE_MODEL_FILE)
    _write_word_vectors(folder / clip.TEXT_MODEL_FILE, np.zeros((1, FEATURES)))
    vectors = [*map(clip.ClipModel(folder).embed_image, examples.values())]
    _write_word_vectors(folder / clip.TEXT_MODEL_FILE, np.stack([np.zeros(FEATURES), *vectors]))
    return str(folder)


def _write_word_vectors(path, table):
    # Imported on use, as onnx would add a second to every collection.
    from onnx import TensorProto, helper

    nodes = [
        helper.make_node("Gather", ["table", "input_ids"], ["words"]),
        helper.make_node("ReduceMean", ["words"], ["text_embeds"], axes=[1], keepdims=0),
    ]
    _save(path, nodes, ("input_ids", TensorProto.INT64, [1, "tokens"]), {"table": table.astype(np.float32)})


def _write_resnet(path):
    from onnx import TensorProto, helper

    weights, nodes = _resnet_weights(), []

    def node(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolved(x, conv, norm, stride=1):
        pad = weights[f"{conv}.weight"].shape[-1] // 2
        x = node("Conv", x, f"{conv}.weight", strides=[stride] * 2, pads=[pad] * 4)
        return node(
            "BatchNormalization", x, *(f"{norm}.{n}" for n in ("weight", "bias", "running_mean", "running_var"))
        )

    x = node("Relu", convolved("pixel_values", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{n}" for layer in range(1, 5) for n in range(2)):
        halves = f"{block}.downsample.0.weight" in weights
        y = node("Relu", convolved(x, f"{block}.conv1", f"{block}.bn1", 1 + halves))
        shortcut = convolved(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else x
        x = node("Relu", node("Add", convolved(y, f"{block}.conv2", f"{block}.bn2"), shortcut))
    nodes.append(helper.make_node("ReduceMean", [x], ["image_embeds"], axes=[2, 3], keepdims=0))
    _save(path, nodes, ("pixel_values", TensorProto.FLOAT, [1, 3, 224, 224]), weights)


def _resnet_weights():
    """A safetensors file is its header's length, the header as JSON, and the tensors' bytes."""
    raw = Path(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors", cache_dir=model_cache_dir())).read_bytes()
    start = 8 + struct.unpack("<Q", raw[:8])[0]
    return {
        name: np.frombuffer(raw[start + it["data_offsets"][0] : start + it["data_offsets"][1]], "<f4").reshape(
            it["shape"]
        )
        for name, it in json.loads(raw[8:start]).items()
        if it.get("dtype") == "F32" and not name.startswith("fc.")
    }


def _save(path, nodes, given, weights):
    from onnx import TensorProto, helper, numpy_helper, save

    output = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, [1, FEATURES])
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, path.stem, [helper.make_tensor_value_info(*given)], [output], tensors)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
