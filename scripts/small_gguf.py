# /// script
# dependencies = ["gguf", "huggingface-hub", "ml-dtypes", "numpy", "safetensors"]
# ///
"""Fetches a small chat model and writes it as GGUF, without torch: uv run small_gguf.py OUT.gguf [MODEL]

MODEL is another size of SmolLM2, such as HuggingFaceTB/SmolLM2-1.7B-Instruct.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import safetensors
from huggingface_hub import hf_hub_download

MODEL = sys.argv[2] if len(sys.argv) > 2 else "HuggingFaceTB/SmolLM2-135M-Instruct"


def fetch(name: str) -> Path:
    return Path(hf_hub_download(MODEL, name))


def write_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def write_vocabulary(writer: gguf.GGUFWriter) -> None:
    tokenizer = json.loads(fetch("tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens, special = sorted(ids, key=ids.get), {added["content"] for added in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(fetch("tokenizer_config.json").parent, load_merges=True).add_to_gguf(writer)


def write_weights(writer: gguf.GGUFWriter, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, stored in safetensors.deserialize(fetch("model.safetensors").read_bytes()):
        weights = np.frombuffer(stored["data"], ml_dtypes.bfloat16).astype(np.float32).reshape(stored["shape"])
        if heads := rotary.get(name.split(".")[-2]):
            # Hugging Face keeps a head's two rotary halves apart; llama.cpp interleaves them.
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        renamed = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(renamed, weights.astype(np.float16) if weights.ndim > 1 else weights)


def main(out: Path) -> None:
    config, partial = json.loads(fetch("config.json").read_bytes()), out.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    write_shape(writer, config)
    write_vocabulary(writer)
    write_weights(writer, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
