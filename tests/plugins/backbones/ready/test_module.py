"""Users' own torch modules, against calling those modules directly."""

from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from gymnasium import spaces
from pydantic import ValidationError

import user_modules
from agent_runtime.contracts import AgentRuntimeError
from agent_runtime.contracts.weights import with_weights
from agent_runtime.testing import check_backbone
from agent_runtime_benchmarks.support import zoo_tasks
from agent_runtime_plugins.backbones.ready.module import ModuleBackbone
from agent_runtime_plugins.worlds.registered import GymnasiumWorld
from ready_policies import (
    Player,
    actions_along,
    build,
    log_prob_of_blanks,
    random_latent,
    trained,
    weights_after_a_step,
)

VECTOR = spaces.Box(-3, 3, (5,))
IMAGE = spaces.Box(0, 255, (5, 5, 3), np.uint8)
GOAL = spaces.Dict(goal=spaces.Box(-3, 3, (2,)), arm=spaces.Dict(joints=spaces.Box(-3, 3, (3,))))
GRID = spaces.Dict(
    image=spaces.Box(0, 9, (7, 7, 3), np.uint8), direction=spaces.Discrete(4), mission=spaces.Text(20)
)
CHOICE = spaces.Discrete(3)
TORQUES = spaces.Box(-2, 2, (3,))
ACTOR_LAYERS = ["actor.0", "actor.2"]


def tensor(array):
    return torch.tensor(np.array(array))[None]


# For each: the settings, the two spaces, and the greedy action as its owner computes it.
MODULES = {
    "logits": ({"output": "logits"}, VECTOR, CHOICE, lambda net, seen: net(tensor(seen)).argmax(-1)),
    "q_values": ({"output": "q_values"}, VECTOR, CHOICE, lambda net, seen: net(tensor(seen)).argmax(-1)),
    "squashed": (
        {"output": "mean_log_std", "arguments": {"outputs": 6}, "squash": True, "low": -2, "high": 2},
        VECTOR,
        TORQUES,
        lambda net, seen: 2 * net(tensor(seen))[:, :3].tanh(),
    ),
    "actor-critic": (
        {"factory": "ActorCritic", "output": "mean_log_std", "layers": ACTOR_LAYERS},
        VECTOR,
        TORQUES,
        lambda net, seen: net(tensor(seen))[0],
    ),
    "keys": (
        {"output": "action", "keys": ["goal", "arm/joints"]},
        GOAL,
        TORQUES,
        lambda net, seen: net(tensor([*seen["goal"], *seen["arm"]["joints"]])),
    ),
    "convolution": (
        {"factory": "Convolutional", "output": "action", "layers": ["convolution", "head.0"]},
        IMAGE,
        TORQUES,
        lambda net, seen: net(tensor(seen)),
    ),
    "encoder": (
        {"factory": "Instructed", "output": "logits", "actions": 7, "encoder": "encode", "method": "decide"},
        GRID,
        spaces.Discrete(7),
        lambda net, seen: net(
            {key: [part] if key == "mission" else tensor(part) for key, part in seen.items()}
        ).argmax(-1),
    ),
}


def module(**settings):
    return build(
        ModuleBackbone, **{"source": user_modules.__file__, "factory": "mlp", "actions": 3} | settings
    )


def saved(name):
    settings = MODULES[name][0]
    torch.manual_seed(1)
    network = getattr(user_modules, settings.get("factory", "mlp"))(**settings.get("arguments", {}))
    torch.save(network.state_dict(), "weights.pt")
    return network.requires_grad_(False), module(file="weights.pt", **settings)


def samples(space, count=12):
    space.seed(1)
    return [space.sample() for _ in range(count)]


@pytest.mark.parametrize("name", MODULES)
def test_version_0_is_the_module_and_a_folded_skill_loads_into_it(name):
    network, backbone = saved(name)
    _, seen, actions, greedy = MODULES[name]
    observations = samples(seen)
    backbone.check_spaces(seen, actions)
    check_backbone(backbone, observations[:4], "any words")
    original = actions_along(backbone, observations)
    assert np.allclose(original, torch.cat([greedy(network, each) for each in observations]), atol=1e-6)

    latent = random_latent(backbone, 3)
    steered = actions_along(backbone, observations, latent)
    backbone.export_policy(latent, {}, Path("skill.pt"))
    network.load_state_dict(torch.load("skill.pt"))
    assert np.allclose(steered, torch.cat([greedy(network, each) for each in observations]), atol=1e-5)
    assert not np.allclose(steered, original)
    assert np.array_equal(actions_along(backbone, observations), original)


def test_the_hidden_layers_are_steered_but_no_head_and_nothing_that_an_encoder_runs():
    assert saved("logits")[1].latent_size == saved("squashed")[1].latent_size == 8 + 7
    assert saved("convolution")[1].latent_size == 4 + 8
    assert module(factory="ActorCritic", output="action", method="actor").latent_size == 8 + 7
    assert saved("encoder")[1].latent_size == 8  # Its second layer is as wide as a head.


def test_each_output_gives_its_distribution():
    [seen] = samples(VECTOR, 1)

    def distribution(**settings):
        player = Player(module(**settings))
        player(seen)
        return player.distribution

    torch.manual_seed(0)
    outputs = user_modules.mlp()(torch.tensor(seen))
    assert torch.allclose(distribution(output="logits").log_probs, outputs.log_softmax(0))
    assert torch.allclose(
        distribution(output="q_values", temperature=2).log_probs, (outputs / 2).log_softmax(0)
    )
    assert torch.allclose(distribution(output="action", noise=0.3).normal.scale, torch.tensor(0.3))
    spread = distribution(factory="ActorCritic", output="mean_log_std").normal.scale
    assert torch.allclose(spread, torch.tensor([-1, 0, 0.5]).exp())


@pytest.mark.parametrize("part", ["lora", "vera", "full", "bitfit"])
@pytest.mark.parametrize("name", ["actor-critic", "keys", "convolution", "encoder"])
def test_weights_are_trained_played_and_exported(name, part):
    _, backbone = saved(name)
    observations = samples(MODULES[name][1], 6)
    weights, before, after = weights_after_a_step(backbone, observations, part)
    assert after > before == pytest.approx(log_prob_of_blanks(backbone, observations), rel=1e-4)
    assert log_prob_of_blanks(with_weights(backbone, weights), observations) == pytest.approx(after, rel=1e-4)
    backbone.export_policy(backbone.neutral_latent(), weights, Path("skill.npz"))
    exported = module(file="skill.npz", **MODULES[name][0])
    assert log_prob_of_blanks(exported, observations) == pytest.approx(after, rel=1e-4)


def test_the_fingerprint_follows_the_weights_and_their_use_but_not_the_format():
    network, backbone = saved("logits")
    safetensors.torch.save_file(network.state_dict(), "weights.safetensors")
    backbone.export_policy(backbone.neutral_latent(), {}, Path("weights.npz"))
    for file in ("weights.safetensors", "weights.npz"):
        assert module(file=file, output="logits").fingerprint == backbone.fingerprint
    others = [
        module(output="logits"),
        module(file="weights.pt", output="q_values"),
        module(file="weights.pt", output="logits", layers=["2", "0"]),
    ]
    assert len({each.fingerprint for each in [backbone, *others]}) == 4


def test_an_installed_factory_needs_no_source():
    arguments = {"in_features": 5, "out_features": 3}
    backbone = module(source=None, factory="torch.nn.Linear", arguments=arguments, output="action")
    latent = random_latent(backbone)
    observations = samples(VECTOR)
    moved = actions_along(backbone, observations, latent) - actions_along(backbone, observations)
    assert np.allclose(moved, latent, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"factory": "mpl"}, "defines no 'mpl'.*mlp"),
        ({"source": "absent.py"}, "no file absent.py"),
        ({"source": "broken.py"}, "Loading broken.py failed: ZeroDivisionError.*broken.py"),
        ({"source": None}, "mlp could not be imported.*`source`"),
        ({"source": None, "factory": "builtins.dict"}, "gave a dict, not a torch module"),
        ({"source": None, "factory": "torch.nn.ReLU"}, "no Linear layer to steer"),
        ({"arguments": {"width": 3}}, "The factory 'mlp' failed.*width"),
        ({"file": "weights.h5"}, "must end in one of .pt"),
        ({"file": "absent.pt"}, "no file absent.pt"),
        ({"file": "whole.pt"}, "whole.pt could not be read as a state dict"),
        ({"file": "other.pt"}, "other.pt does not fit the module.*size mismatch"),
        ({"layers": ["1"]}, "no Linear or Conv2d layer '1'"),
        ({"method": "act"}, "no member 'act'"),
        ({"arguments": {"inputs": 4}}, "fails on the task's observations.*shapes cannot be multiplied"),
        ({"arguments": {"outputs": 4}}, r"must give \(1, 3\) for this batch, not \(1, 4\)"),
        ({"actions": 4}, r"among 4 actions.*Discrete\(3\)"),
        ({"keys": ["goal"]}, "no key 'goal'. It is one array"),
        (
            {"factory": "ActorCritic", "method": "actor", "layers": ["critic.0"]},
            "not call its layer 'critic.0'",
        ),
        ({"factory": "ActorCritic", "encoder": "critic", "layers": ["critic.0"]}, "encoder runs the layer"),
    ],
)
def test_a_mistake_is_named_before_any_episode(settings, message):
    Path("broken.py").write_text("1 / 0")
    torch.save(user_modules.mlp(), "whole.pt")
    torch.save(user_modules.mlp(inputs=2).state_dict(), "other.pt")
    with pytest.raises(AgentRuntimeError, match=message):
        module(output="logits", **settings).check_spaces(VECTOR, CHOICE)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"output": "logits", "squash": True}, "is for continuous actions"),
        ({"output": "action", "low": 0}, "no effect without"),
        ({"output": "action", "squash": True, "low": [0, 0]}, "a list of 3"),
    ],
)
def test_settings_that_disagree_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        module(**settings)


def test_an_export_that_would_lose_something_is_refused():
    with pytest.raises(AgentRuntimeError, match="own file"):
        saved("logits")[1].export_policy(np.zeros(15), {}, Path("weights.pt"))
    with pytest.raises(AgentRuntimeError, match="has no bias"):
        module(output="logits", arguments={"bias": False}).export_policy(np.ones(15), {}, Path("skill.pt"))
    assert not Path("skill.pt").exists()


def test_the_zoos_bare_arrays_pick_and_place_as_a_users_module():
    pytest.importorskip("gymnasium_robotics")
    file = trained("her-FetchPickAndPlace-v1.npz")
    keys = ["observation", "achieved_goal", "desired_goal"]
    backbone = module(
        source=None,
        factory=f"{zoo_tasks.__name__}.from_tensorflow",
        file=file,
        output="mean_log_std",
        actions=4,
        squash=True,
        keys=keys,
    )
    arrays = dict(np.load(file))

    def by_numpy(seen):
        values = np.concatenate([seen[key] for key in keys])
        for name in ("fc0", "fc1", "dense"):
            before_activation = (
                values @ arrays[f"model/pi/{name}/kernel:0"] + arrays[f"model/pi/{name}/bias:0"]
            )
            values = before_activation.clip(0)
        return np.tanh(before_activation)

    world = build(GymnasiumWorld, imports=["gymnasium_robotics"])
    reached = []
    with world.make_structured(world.Setup(id="FetchPickAndPlace-v4")) as env:
        backbone.check_spaces(env.observation_space, env.action_space)
        for seed in range(5):
            seen, _ = env.reset(seed=seed)
            player = Player(backbone)
            successes = 0
            for _ in range(50):
                [action] = player(seen)
                assert np.allclose(action, by_numpy(seen), atol=1e-4)
                seen, *_, info = env.step(action)
                successes += info["events"]["is_success"]
            reached.append(successes > 0)
    assert backbone.latent_size == 128 and sum(reached) >= 3
    check_backbone(backbone, [env.reset(seed=seed)[0] for seed in range(3)])
