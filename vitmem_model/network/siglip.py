"""Google's own SigLIP checkpoints, which are in the layout of transformers, as timm models."""

import re
from typing import Any

import timm
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open

NAME = re.compile(r"google/siglip2?-(\w+)-patch(\d+)-224")
RENAMED = {
    "embeddings.patch_embedding": "patch_embed.proj",
    "embeddings.position_embedding.weight": "pos_embed",
    "encoder.layers": "blocks",
    "post_layernorm": "norm",
    "layer_norm": "norm",
    "layernorm": "norm",
    "self_attn": "attn",
    "out_proj": "proj",
    "head.probe": "head.latent",
    "head.attention": "head",
    "head.": "attn_pool.",
}


def create_siglip(name: str, pretrained: bool = False, **options: Any) -> Any:
    vit: Any = timm.create_model(NAME.sub(r"vit_\1_patch\2_siglip_224", name), act_layer="gelu_tanh", **options)
    if not pretrained:
        return vit
    state = vit.get_classifier().state_dict(prefix="head.")
    with safe_open(hf_hub_download(name, "model.safetensors"), "pt") as file:
        for key in filter(lambda key: key.startswith("vision_model."), file.keys()):
            ours = key.removeprefix("vision_model.")
            for old, new in RENAMED.items():
                ours = ours.replace(old, new)
            state[ours] = file.get_tensor(key)
    state["pos_embed"] = state["pos_embed"][None]
    for kind in ("weight", "bias"):
        for block in range(len(vit.blocks)):
            state[f"blocks.{block}.attn.qkv.{kind}"] = torch.cat(
                [state.pop(f"blocks.{block}.attn.{part}_proj.{kind}") for part in "qkv"]
            )
        state[f"attn_pool.q.{kind}"], state[f"attn_pool.kv.{kind}"] = state.pop(
            f"attn_pool.in_proj_{kind}"
        ).tensor_split([vit.embed_dim])
    vit.load_state_dict(state)
    return vit
