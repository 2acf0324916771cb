"""A Llama of a few kilobytes with random weights, which the real engine loads and babbles with."""

import json
import math
import random
import struct
from pathlib import Path

CONTEXT = 256
_WIDTH = 32
# Byte-level tokenizers write the bytes that do not print as the characters from U+0100 on.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_VOCABULARY = ["<end>", *map(chr, _PRINTABLE), *map(chr, range(256, 324))]


def write_model(folder: Path) -> Path:
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True, "use_regex": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    files = {
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            **dict.fromkeys(("hidden_size", "intermediate_size"), _WIDTH),
            **dict.fromkeys(("num_hidden_layers", "num_attention_heads", "num_key_value_heads"), 1),
            "hidden_act": "silu",
            "vocab_size": len(_VOCABULARY),
            "rms_norm_eps": 1e-5,
            "rope_theta": 10000.0,
            "max_position_embeddings": CONTEXT,
            "tie_word_embeddings": True,
        },
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [{"id": 0, "content": "<end>", "special": True, **flags}],
            "pre_tokenizer": byte_level,
            "decoder": byte_level,
            "model": {
                "type": "BPE",
                "vocab": {token: n for n, token in enumerate(_VOCABULARY)},
                "merges": [],
            },
        },
        "tokenizer_config.json": {
            "eos_token": "<end>",
            "chat_template": "{% for message in messages %}{{ message['content'] }}<end>{% endfor %}",
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "model.safetensors").write_bytes(_weights())
    return folder


def _weights() -> bytes:
    squares = [
        *(f"self_attn.{part}_proj" for part in "qkvo"),
        "mlp.gate_proj",
        "mlp.up_proj",
        "mlp.down_proj",
    ]
    shapes = {
        "embed_tokens": [len(_VOCABULARY), _WIDTH],
        **{
            name: [_WIDTH]
            for name in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm")
        },
        **{f"layers.0.{name}": [_WIDTH, _WIDTH] for name in squares},
    }
    header, data, chance = {}, b"", random.Random(0)
    for name, shape in shapes.items():
        size = math.prod(shape)
        offsets = [len(data), len(data) + 4 * size]
        header[f"model.{name}.weight"] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += struct.pack(f"<{size}f", *(chance.gauss(0, 0.1) for _ in range(size)))
    head = json.dumps(header).encode()
    head += b" " * (-len(head) % 8)
    return struct.pack("<Q", len(head)) + head + data
