"""What plays an episode: a latent, and any weights that go with it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from agent_runtime.contracts import Backbone, Weights
from agent_runtime.contracts.weights import digest_of_weights, with_weights
from latent_store import Skill, arrays
from latent_store.files import Files

POLICIES_KEPT = 4
_policies_lock = threading.Lock()


@dataclass(frozen=True, eq=False)
class PolicyParams:
    """A skill or a candidate, as it is sent to workers. `latent` has the shape (latent_size,)."""

    latent: np.ndarray
    version: int | None = None
    """None unless it is a skill."""
    weights: Weights = field(default_factory=dict)
    perturbations: np.ndarray | None = None
    """Shaped (episodes, latent_size): what a search adds to the latent, by an episode's position."""

    @classmethod
    def of(cls, skill: Skill, files: Files) -> "PolicyParams":
        skill.require_sound()
        name = skill.weights_file
        return cls(skill.latent, skill.version, arrays.unpack(files.read(name), name) if name else {})

    @cached_property
    def weights_digest(self) -> str | None:
        return digest_of_weights(self.weights)

    @property
    def identity(self) -> bytes:
        """Equal for two that act alike."""
        return self.latent.tobytes() + (self.weights_digest or "").encode()

    def latents_at(self, positions: Sequence[int]) -> np.ndarray:
        """Shaped (latent_size,) if all play the same, and else (positions, latent_size)."""
        return self.latent if self.perturbations is None else self.latent + self.perturbations[positions]

    def policy(self, backbone: Backbone) -> Backbone:
        """The backbone to play it on, which others may be using too."""
        return _policy(backbone, self.weights_digest, self.weights) if self.weights else backbone

    def store_weights(self, files: Files) -> str | None:
        """The file for a skill's row to name."""
        return files.add("weights", [arrays.pack(self.weights)], arrays.SUFFIX)[0] if self.weights else None


NO_POLICY = PolicyParams(np.empty(0, np.float32))
"""For episodes that a person or a script plays."""


def _policy(backbone: Backbone, digest: str | None, weights: Weights) -> Backbone:
    with _policies_lock:
        # Kept on the backbone, so that they are freed with it. The least recently used comes first.
        kept = vars(backbone).setdefault("_skill_policies", {})
        policy = kept.pop(digest) if digest in kept else with_weights(backbone, weights)
        kept[digest] = policy
        if len(kept) > POLICIES_KEPT:
            del kept[next(iter(kept))]
        return policy
