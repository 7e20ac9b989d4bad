"""The adapters, against MineStudio's own classes. TEST_PUBLISHED_SIZES=1 runs them at the published sizes."""

import shutil
import sys
import tracemalloc
from pathlib import Path

import huggingface_hub.hub_mixin
import numpy as np
import pytest
import safetensors.torch
import torch

from agent_runtime import AgentRuntimeError
from agent_runtime.contracts import Episode, Preferences, Round, Schedule
from agent_runtime.contracts.weights import checked_weights
from agent_runtime.learning import LatentScorer
from agent_runtime.media import video
from agent_runtime.registry.plugin_host import PluginHost
from agent_runtime.rollouts.actor import Actor
from agent_runtime.rollouts.feature_cache import MAX_BYTES_IN_MEMORY, FeatureCache
from agent_runtime.testing import check_backbone
from agent_runtime_plugins.worlds.minecraft import actions
from minestudio_toys import GROOT_FRAME, IS_PUBLISHED_SIZE, TinyGroot, TinySteve

HOST = PluginHost()
STEPS = 20
tiny_only = pytest.mark.skipif(IS_PUBLISHED_SIZE, reason="It would take hours.")


@pytest.fixture
def load(checkpoints):
    def load_one(name, **settings):
        kind, more = (TinySteve, {}) if name == "steve" else (TinyGroot, {"frame_size": GROOT_FRAME})
        backbone = kind(kind.Settings(**{"folder": checkpoints.folder / name} | more | settings))
        backbone.module.requires_grad_(False)
        return backbone

    return load_one


def frames_for(backbone, episodes=2, steps=STEPS):
    return np.random.default_rng(0).integers(
        256, size=(episodes, steps, *[backbone.frame_size] * 2, 3), dtype=np.uint8
    )


def ours(backbone, frames, latents):
    features = torch.stack([backbone.perceive(frame) for frame in frames])
    return backbone.act(features, None, latents, backbone.initial_memory(len(frames)))[0]


def gap(distribution, logits, temperature=1):
    theirs = [(logits[head].squeeze(2) / temperature).log_softmax(-1) for head in ("buttons", "camera")]
    return max(
        float((head.log_probs - their).abs().max())
        for head, their in zip(distribution.heads, theirs, strict=True)
    )


@pytest.mark.parametrize(("guidance", "temperature"), [(0, 1), (6, 2)])
def test_steve_gives_minestudios_logits_renormalised(
    checkpoints, load, record_property, guidance, temperature
):
    backbone = load("steve", guidance=guidance, temperature=temperature)
    frames = frames_for(backbone)
    latents = torch.randn(2, 512, generator=torch.Generator().manual_seed(0))
    condition = {"mineclip_embeds": latents, "cond_scale": guidance}
    logits = checkpoints.steve({"image": torch.tensor(frames), "condition": condition})[0]["pi_logits"]
    found = gap(ours(backbone, frames, latents), logits, temperature)
    record_property("gap", found)
    assert found < 1e-5
    assert backbone.sampling() == {"guidance": guidance, "temperature": temperature}


def test_groot_gives_minestudios_logits_and_latent(checkpoints, load, record_property):
    backbone = load("groot", clips=Path())
    frames = frames_for(backbone)
    output = checkpoints.groot({"image": torch.tensor(frames)})[0]
    found = gap(ours(backbone, frames, output["posterior_dist"]["z"]), output["pi_logits"])
    record_property("gap", found)
    assert found < 1e-5
    ramps = [np.indices((90, 160, 3)).sum(0).astype(np.uint8) // 2 + 10 * step for step in range(10)]
    video.write(Path("dig_dirt.mp4"), ramps, 20)
    theirs = checkpoints.groot.encode_video("dig_dirt.mp4", (GROOT_FRAME,) * 2)["posterior_dist"][
        "z"
    ].flatten()
    assert torch.cosine_similarity(torch.tensor(backbone.encode_text("Dig dirt!")), theirs, 0) > 0.999
    with pytest.raises(AgentRuntimeError, match=r"Save one as dig_down.mp4"):
        backbone.encode_text("dig down")


def test_steve_samples_as_the_original_by_default_and_groot_as_minestudios(load):
    assert load("steve").sampling() == {"guidance": 6, "temperature": 2}
    assert load("groot").sampling() == {"temperature": 1}


def test_groot_finds_a_built_in_tasks_clip_by_the_authors_name_for_it(load):
    backbone = load("groot", clips=Path())
    for shade, name in enumerate(["collect_dirt", "craft_stonecutter"]):
        video.write(Path(f"{name}.mp4"), [np.full((64, 64, 3), 200 * shade, np.uint8)] * 2, 20)
    by_task = backbone.encode_text("dig dirt")
    stonecutter = backbone.encode_text("use the stonecutter to cut stone")
    assert not np.allclose(by_task, stonecutter)
    shutil.copy("craft_stonecutter.mp4", "dig_dirt.mp4")
    assert np.allclose(backbone.encode_text("dig dirt"), stonecutter)


@tiny_only
def test_downloaded_weights_are_kept_unless_a_revision_is_named(checkpoints, load, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(Path("hub").absolute()))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    cache = Path("hub", "models--" + TinySteve.published.replace("/", "--"))
    downloaded = "a" * 40
    uploaded = "b" * 40
    for commit in (downloaded, uploaded):
        shutil.copytree(checkpoints.folder / "steve", cache / "snapshots" / commit)
    file = cache / "snapshots" / uploaded / "model.safetensors"
    safetensors.torch.save_file(
        {key: value * 2 for key, value in safetensors.torch.load_file(file).items()}, file
    )
    (cache / "refs").mkdir()
    (cache / "refs/main").write_text(downloaded)
    download = huggingface_hub.hub_mixin.hf_hub_download

    def from_a_hub_that_has_moved_on(*arguments, revision=None, **options):
        return download(*arguments, revision=revision or uploaded, **options)

    monkeypatch.setattr(huggingface_hub.hub_mixin, "hf_hub_download", from_a_hub_that_has_moved_on)
    original = load("steve").fingerprint
    assert load("steve", folder=None).fingerprint == original
    assert load("steve", folder=None, revision=uploaded).fingerprint != original


def test_doctor_shows_why_the_policies_cannot_be_imported(checkpoints, monkeypatch):
    settings = TinySteve.Settings(folder=checkpoints.folder / "steve")
    before = {check.what: check.ok for check in TinySteve.checkup(settings)}
    monkeypatch.setitem(sys.modules, "minestudio.models", None)
    [broken] = [check for check in TinySteve.checkup(settings) if check.ok != before[check.what]]
    assert not broken.ok and "minestudio.models" in broken.found


def test_steve_takes_a_clip_and_a_seed_for_its_prior(checkpoints, load):
    clip = frames_for(backbone := load("steve"))[0]
    theirs = checkpoints.steve.prepare_condition({"video": clip[:16], "cond_scale": 0})["mineclip_embeds"][0]
    assert np.allclose(backbone.encode_video(iter(clip)), theirs, atol=1e-5)
    if not IS_PUBLISHED_SIZE:  # The real MineCLIP would download its tokenizer.
        mean, first, again = (load("steve", prior_seed=seed).encode_text("dig") for seed in (None, 1, 1))
        assert np.array_equal(first, again) and not np.allclose(first, mean)


@pytest.mark.parametrize("name", ["steve", "groot"])
def test_acting_step_by_step_equals_scoring_the_whole_episode(load, name):
    backbone = load(name)
    frames = frames_for(backbone, 1)
    latent = torch.randn(1, backbone.latent_size)
    whole = ours(backbone, frames, latent)
    memory = backbone.initial_memory(1)
    for step, frame in enumerate(frames[0]):
        stepped, memory = backbone.act(backbone.perceive(frame[None])[None], None, latent, memory)
        for single, every in zip(stepped.heads, whole.heads, strict=True):
            assert torch.allclose(single.log_probs[:, 0], every.log_probs[:, step], atol=1e-4)


@tiny_only
@pytest.mark.parametrize("name", ["steve", "groot"])
def test_it_conforms_and_loads_strictly(checkpoints, load, name):
    backbone = load(name)
    check_backbone(backbone, frames_for(backbone)[0, :3])
    file = Path(shutil.copytree(checkpoints.folder / name, "partial"), "model.safetensors")
    weights = safetensors.torch.load_file(file)
    safetensors.torch.save_file(
        {key: weight for key, weight in weights.items() if "final_ln" not in key}, file
    )
    with pytest.raises(AgentRuntimeError, match=r"(?s)Cannot load partial.*final_ln"):
        load(name, folder=Path("partial"))


def played(backbone, count, steps, keep=lambda features: features.copy):
    latent = np.ones(backbone.latent_size, np.float32)
    episodes = []
    for seed, frames in enumerate(frames_for(backbone, count, steps + 1)):
        actor = Actor(backbone, latent, [seed])
        features = backbone.perceive(frames)
        taken = np.concatenate([actor.act(row[None]) for row in features[:-1]])
        rewards = np.full(steps, seed / steps)
        episodes.append(Episode(seed, seed, taken, rewards, {}, False, frames.copy, keep(features.numpy())))
    return latent, episodes


@tiny_only
@pytest.mark.parametrize("name", ["steve", "groot"])
def test_every_optimizer_works(load, name):
    backbone = load(name)
    latent, episodes = played(backbone, 4, 5)
    for optimizer in HOST.classes("optimizer").values():
        if optimizer.offline or optimizer.name == "cma-es":  # Neither steps by KL.
            continue
        lasting = {}
        for task in ("first", "second")[: 1 + optimizer.shares_weights]:
            named = type("Task", (), {"full_name": task, "horizon": 5})
            this_round = Round(
                1,
                Schedule(1, 256),  # With fewer episodes, `pgt` takes a shorter step.
                named,
                backbone,
                latent,
                episodes,
                Preferences.from_scores(episodes),
                None,
                {},
                np.random.default_rng(0),
                lasting=lasting,
            )
            candidate = optimizer().improve(this_round)
        assert candidate.metrics["kl"] == pytest.approx(0.05, rel=0.3), optimizer.name
        weights = checked_weights(candidate.weights or {}, backbone, optimizer.name)
        assert not any(key.startswith(("prior", "value_head", "video_encoder")) for key in weights)


@tiny_only
@pytest.mark.parametrize("name", ["steve", "groot"])
def test_appo_trains_the_latent(load, name):
    backbone = load(name)
    appo = HOST.find("optimizer", "appo")
    backbone.micro_batch_steps = 10
    latent, episodes = played(backbone, 4, 5)
    given = (episodes, Preferences.from_scores(episodes), None, {}, np.random.default_rng(0))
    this_round = Round(1, Schedule(1), None, backbone, latent, *given, by_reward=False)
    brief = appo.Settings(steps=6, width=8, reward_width=8, reward_epochs=1, batch_size=8, segment_pairs=2)
    assert appo(brief).improve(this_round).metrics["kl"] > 0


@tiny_only
def test_scoring_reads_features_from_disk_and_keeps_none(load):
    backbone = load("groot", frame_size=256)
    shelf = FeatureCache(Path())
    peaks = []
    backbone.micro_batch_steps = 8
    for count in (2, 8):
        latent, episodes = played(backbone, count, 16, shelf.keep)
        tracemalloc.start()
        scorer = LatentScorer(backbone, episodes, latent)
        assert scorer(latent + 1, True).gradients.any()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert not any(batch._distribution for batch in scorer._batches)
    assert episodes[0].features().nbytes > MAX_BYTES_IN_MEMORY
    assert peaks[1] < peaks[0] + episodes[0].features().nbytes


def test_actions_are_minestudios():
    from minestudio.simulator.entry import ActionTransformer, CameraConfig, CameraHierarchicalMapping

    mapping = CameraHierarchicalMapping(11)
    transformer = ActionTransformer(**CameraConfig().action_transformer_kwargs)
    sampled = np.stack([np.arange(8641), np.arange(8641) * 7 % 121], 1)
    keys = transformer.policy2env(mapping.to_factored({"buttons": sampled[:, :1], "camera": sampled[:, 1:]}))
    found = [actions.to_keys(action) for action in sampled]
    assert all(np.allclose([pressed[key] for pressed in found], keys[key]) for key in keys)
    chance = np.random.default_rng(0)
    keys = {key: (chance.random(500) < 0.2).astype(int) for key in actions.KEYS} | {
        "camera": chance.normal(0, 4, (500, 2))
    }
    back = mapping.from_factored(transformer.env2policy(keys))
    found = [actions.from_keys({key: keys[key][row] for key in keys}) for row in range(500)]
    assert np.array_equal(found, np.hstack([back["buttons"], back["camera"]]))
