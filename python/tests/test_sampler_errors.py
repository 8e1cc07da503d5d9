"""What the sampler refuses, and how it starts and stops in the background."""

import gc
import os
import queue
import threading
import warnings

import envpull
import gymnasium
import numpy as np
import pytest
from envpull import errors
from envpull.sample import AsyncSampler, MeanStdFilter, Sampler
from support import script
from test_sampler import by_role, cartpole, lean, tag_policies


def fail(*_):
    raise KeyError("lost")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"soft_horizon": True}, "needs a `horizon`"),
        ({"horizon": 501}, "stops after 500 steps"),
        ({"horizon": -1}, "negative"),
        ({"horizon": 2.5}, "whole number"),
        ({"rollout_fragment_length": None}, "at least 1"),
        ({"batch_mode": "complete"}, "'complete_episodes'"),
        ({"count_steps_by": "agents"}, "'agent_steps'"),
        ({"columns": "prev_action"}, "choose from"),
        ({"columns": None}, "a list of names"),
        ({"clip_rewards": "sign"}, "must be a number"),
        ({"clip_rewards": -1}, "above zero"),
        ({"gae": 0.99}, "gamma, lambda"),
        ({"policy": 3}, "must be a function"),
        ({"policy": {}}, "needs a policy"),
        ({"policy": {0: lean}}, "must be text"),
        ({"initial_state": np.zeros(3)}, "must be a list"),
        ({"observation_filter": "MeanStdFilter"}, "must be a MeanStdFilter"),
        ({"observation_filter": {"other": MeanStdFilter()}}, "names 'other'"),
        ({"observation_space": gymnasium.spaces.Discrete(2)}, "there is none"),
        ({"callbacks": {"on_episode_stop": print}}, "'on_episode_stop' is no callback"),
        ({"callbacks": print}, "has no callback"),
        ({"min_ready": 3}, "from 1 to"),
    ],
)
def test_unfit_options_are_usage_errors(options, words):
    with pytest.raises(errors.UsageError, match=words):
        cartpole(**options)


def test_environments_that_cannot_be_taken_over():
    envs = envpull.make_vec("CartPole-v1", num_envs=2)
    with pytest.raises(errors.UsageError, match="no wrapper"):
        Sampler(envpull.make("CartPole-v1"), lean)
    with pytest.raises(errors.UsageError, match="`num_envs` cannot change"):
        Sampler(envs, lean, num_envs=3)
    with pytest.raises(errors.ArgumentError, match="rollout_length"):
        cartpole(rollout_length=5)
    with pytest.raises(errors.LimitError, match="one sample needs"):
        cartpole(rollout_fragment_length=10**15)
    Sampler(envs, lean)
    with pytest.raises(errors.ClosedError):
        envs.reset()


@pytest.mark.parametrize(
    ("returned", "words"),
    [
        (np.zeros(3, int), '"actions" are unfit'),
        (np.zeros((2, 2), int), '"actions" are unfit'),
        ([0.5, 1], '"actions" are unfit'),
        (None, '"actions" are unfit'),
        ({"action": [0, 1]}, '"actions" are unfit'),
        ({"actions": [0, 1], "vf_preds": [1.0]}, "must have 2 rows"),
        ({"actions": [0, 1], "note": ["a", "b"]}, '"note" are unfit'),
        ({"actions": [0, 1], "obs": [0, 1]}, "the sampler's own column"),
    ],
)
def test_unfit_outputs_are_policy_errors(returned, words):
    with pytest.raises(errors.PolicyError, match=words):
        cartpole(lambda _: returned).sample()


def test_a_recurrent_policy_must_give_its_state():
    with pytest.raises(errors.PolicyError, match="state_out_0"):
        cartpole(initial_state=[np.zeros(2)]).sample()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"policy": fail}, 'policy "default_policy" failed'),
        ({"policy_mapping_fn": fail}, "the policy mapping failed"),
        ({"observation_fn": fail}, "the observation function failed"),
        ({"postprocess": fail}, "postprocessing failed"),
        ({"callbacks": {"on_episode_end": fail}}, "`on_episode_end` failed"),
        ({"callbacks": {"on_sample_end": fail}}, "`on_sample_end` failed"),
    ],
)
def test_an_exception_is_named_and_kept_as_the_cause(options, words):
    sampler = cartpole(**options)
    with pytest.raises(errors.PolicyError, match=f"{words}.*KeyError: 'lost'") as caught:
        sampler.sample()
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(errors.PolicyError if "policy" in options else errors.ClosedError):
        sampler.sample()


def test_postprocessing_must_keep_columns_aligned():
    with pytest.raises(errors.PolicyError, match="'returns' must have a row for each"):
        cartpole(postprocess=lambda *_: {"returns": np.zeros(1)}).sample()


def test_agents_without_a_fitting_policy(tag):
    with pytest.raises(errors.PolicyError, match='agent "chaser" has no policy'):
        Sampler(tag, tag_policies())
    with pytest.raises(errors.PolicyError, match='mapped to "flee", which is no policy'):
        Sampler(tag, {"chase": lean}, policy_mapping_fn=by_role).sample()
    with pytest.raises(errors.PolicyError, match="have different spaces"):
        Sampler(tag, lean)


def test_ctrl_c_in_a_policy_loses_nothing():
    calls = iter(range(10**6))

    def policy(inputs):
        if next(calls) == 50:
            raise KeyboardInterrupt
        return lean(inputs)

    sampler = cartpole(policy)
    with pytest.raises(KeyboardInterrupt):
        sampler.sample()
    np.testing.assert_array_equal(sampler.sample()["obs"], cartpole().sample()["obs"])


def test_a_sampler_refuses_use_from_within_after_close_and_across_a_fork():
    sampler = cartpole(lambda _: sampler.sample())
    with pytest.raises(errors.PolicyError, match="already sampling"):
        sampler.sample()
    sampler.close()
    with pytest.raises(errors.ClosedError):
        sampler.sample()
    source = """
        import os, envpull
        sampler = envpull.sample.AsyncSampler("CartPole-v1", lambda _: [0])
        if os.fork() == 0:
            try:
                sampler.sample()
            except envpull.errors.ClosedError:
                print("refused")
        else:
            print(os.wait()[1], len(sampler.sample()["t"]))
    """
    assert script(source, timeout=120).split() == ["refused", "0", "200"]


def test_an_endless_episode_warns_before_the_limit():
    def endless():
        options = {"batch_mode": "complete_episodes", "max_buffer_bytes": 10**6}
        return Sampler("Pendulum-v1", lambda _: [[0.0]], max_episode_steps=-1, **options)

    with pytest.warns(UserWarning, match="has not ended"), pytest.raises(errors.LimitError):
        endless().sample()
    with warnings.catch_warnings(), pytest.raises(UserWarning, match="has not ended"):
        warnings.simplefilter("error")
        endless().sample()


def background(policy=lean, **options):
    return AsyncSampler("CartPole-v1", policy, 2, **{"seed": 0, **options})


def sampler_threads():
    return [thread for thread in threading.enumerate() if thread.name == "envpull-sampler"]


def test_the_background_gives_the_same_batches():
    with background() as ours, cartpole() as theirs:
        for _ in range(8):
            np.testing.assert_equal(next(ours), next(theirs))
    assert not sampler_threads()
    with pytest.raises(errors.ClosedError):
        ours.sample()


@pytest.mark.parametrize(("options", "size"), [({}, 5), ({"queue_size": 2}, 2)])
def test_the_queue_is_bounded(options, size):
    made = queue.Queue()
    with background(callbacks={"on_sample_end": made.put}, **options) as sampler:
        first, *_ = [made.get(timeout=60) for _ in range(size)]
        with pytest.raises(queue.Empty):
            made.get(timeout=0.2)
        assert sampler.sample() is first
        made.get(timeout=60)


def failing_after(count):
    calls = iter(range(count))
    return lambda inputs: lean(inputs) if next(calls, None) is not None else fail()


def test_an_error_follows_the_batches_before_it():
    sampler = background(failing_after(450))
    assert [len(sampler.sample()["t"]) for _ in range(2)] == [400, 400]
    with pytest.raises(errors.PolicyError, match="lost"):
        sampler.sample()
    with pytest.raises(errors.ClosedError):
        sampler.sample()


def test_discarding_runs_on_and_still_reports_an_error():
    sampler = background(failing_after(2000), discard=True)
    with pytest.raises(errors.PolicyError, match="lost"):
        sampler.sample()
    assert sampler.metrics()["env_steps_this_iter"] == 4000
    sampler = background(fail, discard=True)
    for thread in sampler_threads():
        thread.join()
    with pytest.raises(errors.PolicyError, match="lost"):
        sampler.close()


@pytest.mark.filterwarnings("ignore:an episode has not ended")
def test_a_sampler_that_is_dropped_stops_in_mid_sample_and_ends_its_workers(echo):
    options = {"batch_mode": "complete_episodes", "max_episode_steps": -1, "length": 10**9}
    stepped = threading.Event()
    before = set(os.listdir("/dev/fd"))
    callbacks = {"on_episode_step": lambda _: stepped.set()}
    sampler = AsyncSampler(echo, lambda inputs: inputs["obs"], callbacks=callbacks, **options)
    assert stepped.wait(60) and sampler.sample(timeout=0) is None
    del sampler
    gc.collect()
    assert not sampler_threads()
    assert set(os.listdir("/dev/fd")) <= before


def test_a_program_exits_cleanly_with_samplers_running():
    source = """
        import envpull
        kinds = [{}, {"discard": True}]
        kept = [envpull.sample.AsyncSampler("CartPole-v1", lambda _: [0], **it) for it in kinds]
        print(len(kept[0].sample()["t"]))
    """
    assert script(source, timeout=120) == "200\n"


@pytest.mark.parametrize("unfit", [{"horizon": 900}, {"rollout_fragment_length": 10**15}])
def test_a_refusal_leaves_the_vector_for_another_try(unfit):
    envs = envpull.make_vec("CartPole-v1", 2)
    with pytest.raises(envpull.Error):
        Sampler(envs, lean, **unfit)
    np.testing.assert_equal(next(Sampler(envs, lean, seed=0)), next(cartpole()))


@pytest.mark.parametrize("options", [{}, {"min_ready": 1}])
def test_closing_does_not_wait_for_a_worker_that_hangs(echo, options):
    envs, has_acted = (
        envpull.make_vec(echo, 1, timeout=1e6, env_kwargs={"timeout": 0}),
        threading.Event(),
    )
    envs.set_attr("delay", 1e6)
    with AsyncSampler(envs, lambda _: has_acted.set() or [0], **options) as sampler:
        assert has_acted.wait(60) and sampler.sample(0.2) is None
    assert not sampler_threads()


def test_a_restart_is_not_silent(echo):
    envs = envpull.make_vec(echo, 1, restart_failed=True)
    envs.set_attr("trouble", "crash")
    with pytest.warns(UserWarning, match="is restarted: the worker ended"):
        batch = next(Sampler(envs, lambda _: [0], rollout_fragment_length=2))
    assert batch["truncateds"].tolist() == [True, False]
