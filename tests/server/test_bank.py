import pytest

from agent_runtime import HostError
from toys import GO_LEFT, GO_RIGHT, WALK


def test_a_client_searches_shares_and_tidies(start_host):
    client = start_host().client

    def status_of(method, *arguments, **options):
        with pytest.raises(HostError) as refusal:
            method(*arguments, **options)
        return refusal.value.status

    client.add_task(WALK | {"name": "dash"})
    client.register("dash", latent=GO_RIGHT)
    assert client.note("dash", 1, "Straight on.").note == "Straight on."
    assert status_of(client.submit, "eval", "walk", skill="dash@5") == 404
    best = client.wait(client.submit("search", "walk", episodes=16).id).result["ranking"][0]
    assert (best["task"], best["version"], best["mean"]) == ("line.dash", 1, 10)

    client.export_skills("set.zip", ["dash"])
    client.register("walk", latent=GO_LEFT)
    assert status_of(client.import_skills, "set.zip", rename={"dash": "walk"}) == 409
    [imported] = client.import_skills("set.zip", rename={"dash": "walk"}, on_clash="replace").tasks
    assert imported.action == "replaced" and client.skills("walk")[-1].copied_from.task == "line.dash"

    assert not client.remove_task("dash", dry_run=True).removed
    job = client.submit("eval", "dash", skill="walk", episodes=100_000)
    assert client.remove_task("dash").jobs == [job.id] and client.job(job.id).state == "cancelled"
    assert status_of(client.task, "dash") == 404 and client.removed_tasks()[0].task == "line.dash"
    assert client.restore_task("dash").skills[0].versions == 2
    client.remove_task("dash")
    assert client.prune_bank().deleted_tasks == ["line.dash"]
    assert status_of(client.restore_task, "dash") == 404
