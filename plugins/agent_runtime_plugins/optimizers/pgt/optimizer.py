"""The plugin class."""

from agent_runtime.contracts import Candidate, Optimizer, Schedule


class Pgt(Optimizer):
    """x"""

    name = "pgt"

    def schedule(self, task, world):
        return Schedule(3, 256, 8)

    def improve(self, r):
        from agent_runtime_plugins.optimizers.pgt.loss import pgt_gradient
        from agent_runtime_plugins.optimizers.scoring import Scorer

        s = Scorer(r.backbone, r.episodes, r.latent)
        d = -pgt_gradient(s(r.latent, True), r.preferences, 0.1).numpy()
        d /= (d**2).sum() ** 0.5
        kl = float(s(r.latent + d).kl.sum() / s.steps.sum())
        return Candidate(r.latent + d * (0.03 / kl) ** 0.5, {"kl": kl})
