"""Downloads a SmolLM2 model and rewrites its weights as 8-bit GGUF, without torch.

Usage: to_gguf.py MODEL OUTPUT
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download


def read_json(model: str, name: str) -> dict[str, Any]:
    return dict(json.loads(Path(hf_hub_download(model, name)).read_bytes()))


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    control, normal = gguf.TokenType.CONTROL, gguf.TokenType.NORMAL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([control if it in special else normal for it in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_add_bos_token(False)


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], path: str) -> None:
    raw = np.memmap(path, np.uint8, "r")
    body = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": "num_attention_heads", "k_proj": "num_key_value_heads"}
    for name, meta in json.loads(raw[8:body].tobytes()).items():
        if name == "__metadata__":
            continue
        if meta["dtype"] != "BF16":
            sys.exit(f"{name}: unsupported type {meta['dtype']}")
        start, end = meta["data_offsets"]
        halves = raw[body + start : body + end].view("<u2")
        tensor = (halves.astype(np.uint32) << 16).view(np.float32)
        tensor = tensor.reshape(meta["shape"])
        if key := rotary.get(name.split(".")[-2]):
            # llama.cpp wants the two rotary halves of each head interleaved.
            split = tensor.reshape(config[key], 2, -1, tensor.shape[1])
            tensor = split.swapaxes(1, 2).reshape(tensor.shape)
        target = names.get_name(name, try_suffixes=(".weight",))
        if target is None:
            sys.exit(f"{name}: unknown tensor")
        if tensor.ndim == 1:
            writer.add_tensor(target, tensor)
        else:
            q8 = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(target, gguf.quants.quantize(tensor, q8), raw_dtype=q8)


def main(model: str, output: str) -> None:
    config = read_json(model, "config.json")
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_name(model)
    add_shape(writer, config)
    add_tokenizer(writer, read_json(model, "tokenizer.json"))
    add_weights(writer, config, hf_hub_download(model, "model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
