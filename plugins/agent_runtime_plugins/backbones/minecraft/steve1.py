"""STEVE-1."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from agent_runtime.contracts import AgentRuntimeError, Check, Memory
from agent_runtime_plugins.backbones.minecraft.adapter import Adapter, cached
from agent_runtime_plugins.backbones.minecraft.heads import Heads

CLIP_FRAMES = 16
TOKENIZER = "openai/clip-vit-base-patch16"


class Steve1(Adapter):
    """STEVE-1, prompted by text or a clip, with classifier-free guidance."""

    name = "steve1"
    published = "CraftJarvis/MineStudio_STEVE-1.official"

    class Settings(Adapter.Settings):
        # A guidance of 6 goes with this temperature, in the original and in the PGT paper's code.
        temperature: float = Field(default=2, gt=0, description="Logits are divided by it.")
        guidance: float = Field(
            default=6,
            ge=0,
            le=100,
            description="The classifier-free guidance scale. 0 is off, and twice as fast.",
        )
        prior_seed: int | None = Field(
            default=None,
            ge=0,
            description="A seed to sample a text's latent with. The default is the prior's mean.",
        )

    @classmethod
    def checkup(cls, settings: Any) -> Iterator[Check]:
        yield from (checks := list(super().checkup(settings)))
        if checks[0].ok:
            yield cached(
                "The tokenizer for text",
                TOKENIZER,
                "tokenizer.json",
                " --exclude '*.bin' --exclude '*.msgpack'",
            )

    def _load(self, source: str) -> Any:
        from minestudio.models import SteveOnePolicy

        policy = SteveOnePolicy.from_pretrained(source, revision=self._revision(), strict=True)
        self.latent_size = policy.net.mineclip_embed_linear.in_features
        self.frame_size = policy._hub_mixin_config["policy_kwargs"]["img_shape"][0]
        return policy

    def _see(self, frames: Tensor) -> Tensor:
        net = self.policy.net
        return net.img_process(net.img_preprocess(frames[None].float()))[0]

    def initial_memory(self, episodes: int) -> Memory:
        """With guidance, that of a second pass follows."""
        passes = 2 if self.settings.guidance else 1
        return tuple(part for _ in range(passes) for part in self.policy.net.initial_state(episodes))

    def act(
        self, features: Tensor, previous_actions: Tensor, latents: Tensor, memory: Memory
    ) -> tuple[Heads, Memory]:
        features = features.to(self._device)
        latents = latents.to(self._device)
        scale = self.settings.guidance
        half = len(memory) // 2 if scale else len(memory)
        logits, after = self._pass(features, latents, memory[:half])
        if scale:
            # By itself, so that a gradient in the latent need not go back through it.
            unguided, rest = self._pass(features, torch.zeros_like(latents), memory[half:])
            logits = {head: (1 + scale) * logits[head] - scale * unguided[head] for head in logits}
            after += rest
        return Heads(logits, self.settings.temperature), after

    def _pass(self, features: Tensor, latents: Tensor, memory: Memory) -> tuple[dict[str, Tensor], Memory]:
        net = self.policy.net
        hidden = features + net.mineclip_embed_linear(latents).unsqueeze(1)
        if net.pre_lstm_ln is not None:
            hidden = net.pre_lstm_ln(hidden)
        never_first = hidden.new_zeros(hidden.shape[:2], dtype=torch.bool)
        with self._one_at_a_time:
            hidden, after = net.recurrent_layer(hidden, never_first, list(memory))
        return self.policy.pi_head(net.final_ln(net.lastlayer(hidden.relu()))), tuple(after)

    def encode_text(self, text: str) -> np.ndarray:
        return self._encode(text=text)

    def encode_video(self, frames: Iterable[np.ndarray]) -> np.ndarray:
        clip = list(islice(frames, CLIP_FRAMES))
        if not clip:
            raise AgentRuntimeError("The video has no frames.")
        return self._encode(video=np.stack(clip + clip[-1:] * (CLIP_FRAMES - len(clip))))

    def sampling(self) -> dict[str, Any]:
        return super().sampling() | {"guidance": self.settings.guidance}

    @torch.no_grad()
    def _encode(self, **instruction: Any) -> np.ndarray:
        seed = self.settings.prior_seed
        with torch.random.fork_rng(devices=[0] if self._device == "cuda" else []):
            torch.manual_seed(seed or 0)
            condition = self.policy.prepare_condition(
                {"cond_scale": 0, **instruction}, deterministic=seed is None
            )
        return condition["mineclip_embeds"][0].cpu().numpy()
