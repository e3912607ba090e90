"""timm's VisionTransformer as a graph for ONNX Runtime.

torch's exporter would take longer than scoring a hundred images, and can't keep the class token apart, as int8.py
needs. What is written here is checked against torch for each set of weights, in choice.py.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from timm.layers import GELUTanh, Mlp
from timm.models.vision_transformer import Block, VisionTransformer
from torch import Tensor, nn

from vitmem_data.io.drafts import replacing
from vitmem_model.network.architecture import centre_of
from vitmem_model.network.modules import Network
from vitmem_model.network.runtimes import int8
from vitmem_model.network.runtimes.graph import Graph
from vitmem_model.network.runtimes.onnx_runtime import INT8, Converted

Tokens = list[str]  # the class and register tokens, if there are any, and then the patches


def is_convertible(network: Network) -> bool:
    if type(network.vit) is not VisionTransformer:
        return False
    vit: Any = network.vit
    return bool(
        all(type(block) is Block and type(block.mlp) is Mlp for block in vit.blocks)
        and all(isinstance(norm, nn.LayerNorm) for norm in (vit.norm, vit.blocks[0].norm1))
        and vit.embed_dim % int8.BLOCK == vit.blocks[0].mlp.fc1.out_features % int8.BLOCK == 0
        and vit.global_pool in (("token", "map") if network.architecture.layers else ("token",))
    )


@torch.no_grad()
def convert(network: Network, converted: Converted, samples: np.ndarray) -> None:
    """The `samples` show int8 how the layers' inputs vary."""
    deviations = _deviations(network, samples) if converted.name == INT8 else {}
    with replacing(converted.graph) as draft, replacing(converted.weights) as weights, weights.open("wb") as file:
        graph = Graph(file, converted.weights)
        draft.write_bytes(graph.serialised(network.architecture.crop, _Writer(graph, network, deviations).features()))
    converted.seal()


def _inputs_of(layers: list[nn.Module], network: Network, images: Tensor, summary: Any) -> dict[nn.Module, Tensor]:
    found: dict[nn.Module, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, inputs: found.update({layer: summary(inputs[0])}))
        for layer in layers
    ]
    network.eval().vit.forward_features(images)
    for hook in hooks:
        hook.remove()
    return found


def _deviations(network: Network, samples: np.ndarray) -> dict[nn.Module, Tensor]:
    def from_mean(tokens: Tensor) -> Tensor:
        patches = tokens[:, network.vit.num_prefix_tokens :]
        return (patches - patches.mean(1, keepdim=True)).flatten(0, 1).half()

    layers: list[nn.Module] = [layer for layer in network.vit.blocks.modules() if isinstance(layer, nn.Linear)]
    images = (torch.from_numpy(samples) - network.mean) / network.std
    return _inputs_of(layers, network, images, from_mean)


class _Writer:
    """The layers that have samples of their inputs' `deviations` multiply their patches in int8."""

    def __init__(self, graph: Graph, network: Network, deviations: Mapping[nn.Module, Tensor]) -> None:
        self.graph, self.network, self.vit, self.deviations = graph, network, network.vit, deviations
        self.prefixes, self.patches = self.vit.num_prefix_tokens, self.vit.patch_embed.num_patches

    def features(self) -> str:
        layers, tokens, pooled = self.network.architecture.layers, self.embedded(), []
        for number, block in enumerate(self.vit.blocks):
            attended = self.attended(block, tokens)
            if not layers and block is self.vit.blocks[-1]:  # only the class token leaves it
                tokens, attended = tokens[:1], attended[:1]
            tokens = self.added(tokens, self.linear(attended, block.attn.proj, block.ls1))
            tokens = self.added(tokens, self.mlp(self.normed(tokens, block.norm2), block.mlp, block.ls2))
            if number in layers:
                pooled += self.pools(self.normed(tokens, self.vit.norm))
        if not layers:
            pooled = [self.first(self.normed(tokens, self.vit.norm)[0])]
        return self.graph("Concat", *pooled, axis=1)

    def embedded(self) -> Tokens:
        graph, network, layer, start = self.graph, self.network, self.vit.patch_embed.proj, self.vit.norm_pre
        blank = torch.zeros(1, 3, network.architecture.crop, network.architecture.crop)
        constant = _inputs_of([start], network, blank, lambda tokens: tokens)[start]  # the positions and biases
        images = graph("Div", graph("Sub", "images", network.mean), network.std)
        grid = graph("Conv", images, layer.weight, strides=layer.stride)
        patches = graph("Transpose", graph("Reshape", grid, [0, 0, -1]), perm=[0, 2, 1])
        tokens = graph("Add", graph("Pad", patches, [0, self.prefixes, 0, 0, 0, 0]), constant)
        return self.normed(self.divided(tokens), start)

    def divided(self, tokens: str) -> Tokens:
        sizes = [self.prefixes, self.patches]
        return self.graph.several(2, "Split", tokens, sizes, axis=1) if self.prefixes else [tokens]

    def first(self, tokens: str) -> str:
        return self.graph("Gather", tokens, 0, axis=1)

    def normed(self, tokens: Tokens, norm: Any) -> Tokens:
        if isinstance(norm, nn.Identity):
            return tokens
        return [self.graph("LayerNormalization", own, norm.weight, norm.bias, epsilon=norm.eps) for own in tokens]

    def added(self, tokens: Tokens, more: Tokens) -> Tokens:
        return [self.graph("Add", *both) for both in zip(tokens, more, strict=True)]

    def linear(self, tokens: Tokens, layer: Any, scaling: Any = None) -> Tokens:
        """`scaling` is the LayerScale after it, if any."""
        graph, scale = self.graph, getattr(scaling, "gamma", torch.ones(1))
        weight, bias = layer.weight * scale[:, None], None if layer.bias is None else layer.bias * scale
        if len(tokens) == 1 and self.prefixes:  # there are no patches
            return [graph.linear(tokens[0], weight, bias)]
        if layer not in self.deviations:
            return self.divided(graph.linear(self.joined(tokens), weight, bias))
        *prefix, patches = tokens
        mean = graph("MatMul", torch.full((1, self.patches), 1 / self.patches), patches)
        exact = graph.linear(self.joined([*prefix, mean]), weight, bias)
        *prefix, shared = graph.several(2, "Split", exact, [self.prefixes, 1], axis=1) if prefix else [exact]
        own = int8.product(graph, graph("Sub", patches, mean), weight, self.deviations[layer].float())
        return [*prefix, graph("Add", own, shared)]

    def joined(self, tokens: Tokens) -> str:
        return self.graph("Concat", *tokens, axis=1) if len(tokens) > 1 else tokens[0]

    def attended(self, block: Any, tokens: Tokens) -> Tokens:
        packed = self.joined(self.linear(self.normed(tokens, block.norm1), block.attn.qkv))
        inputs = self.graph.several(3, "Split", packed, axis=2, num_outputs=3)
        return self.divided(self.graph("com.microsoft.MultiHeadAttention", *inputs, num_heads=block.attn.num_heads))

    def mlp(self, tokens: Tokens, mlp: Any, scaling: Any = None) -> Tokens:
        hidden = [self.activated(own, mlp.act) for own in self.linear(tokens, mlp.fc1)]
        return self.linear(hidden, mlp.fc2, scaling)

    def activated(self, value: str, activation: nn.Module) -> str:
        return self.graph("Gelu", value, approximate="tanh" if isinstance(activation, GELUTanh) else "none")

    def pools(self, tokens: Tokens) -> list[str]:
        """As `Network.features` takes them."""
        graph, patches, side = self.graph, tokens[-1], self.vit.patch_embed.grid_size[0]
        centre = torch.zeros(side, side)
        centre[centre_of(side), centre_of(side)] = 1

        def summed(value: str, weights: Tensor) -> str:
            return graph("MatMul", weights.reshape(1, -1), value)

        mean = summed(patches, torch.full_like(centre, 1 / self.patches))
        deviations = graph("Sub", patches, mean)
        variance = summed(graph("Mul", deviations, deviations), torch.full_like(centre, 1 / (self.patches - 1)))
        summary = self.attention_pool(patches) if self.vit.attn_pool else tokens[0]
        return [*map(self.first, (summary, mean, graph("Sqrt", variance), summed(patches, centre / centre.sum())))]

    def attention_pool(self, patches: str) -> str:
        """Its one query is a constant, so the patches can be pooled before they are projected."""
        graph, pool = self.graph, self.vit.attn_pool
        keys, values = pool.kv.weight.view(2, pool.num_heads, pool.head_dim, -1)
        probes = (pool.q(pool.latent).view(pool.num_heads, 1, -1) @ keys)[:, 0] * pool.scale
        shares = graph("Softmax", graph("Transpose", graph("MatMul", patches, probes.T), perm=[0, 2, 1]))
        heads = graph("MatMul", graph("Unsqueeze", graph("MatMul", shares, patches), [2]), values.mT)
        bias = pool.proj(pool.kv.bias.chunk(2)[1])
        pooled = graph.linear(graph("Reshape", heads, [0, 1, -1]), pool.proj.weight, bias)
        hidden = graph.linear(self.normed([pooled], pool.norm)[0], pool.mlp.fc1.weight, pool.mlp.fc1.bias)
        hidden = self.activated(hidden, pool.mlp.act)
        return graph("Add", pooled, graph.linear(hidden, pool.mlp.fc2.weight, pool.mlp.fc2.bias))
