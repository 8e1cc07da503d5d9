"""Use after closing, from threads, across a fork, and under Ctrl-C."""

import threading
import time

import envpull
import numpy as np
import pytest
from envpull import errors
from support import script


def test_use_after_close():
    env, envs = (
        envpull.make("CartPole-v1", render_mode="rgb_array"),
        envpull.make_vec("CartPole-v1"),
    )
    for closed in (env, envs):
        closed.reset()
        closed.close()
        closed.close()
    uses = [
        env.reset,
        env.render,
        lambda: env.step(0),
        envs.reset,
        lambda: envs.step([0]),
        envs.recv,
    ]
    for use in uses:
        with pytest.raises(errors.ClosedError):
            use()


def test_a_long_step_lets_other_threads_run_but_not_in(echo):
    with envpull.make(echo) as env:
        env.reset()
        env.set_attr("delay", 2.0)
        stepping = threading.Thread(target=env.step, args=[3])
        stepping.start()
        refusals = 0
        while stepping.is_alive():
            time.sleep(0.05)
            try:
                env.get_attr("steps")
            except errors.BusyError:
                refusals += 1
        assert refusals > 0
        assert env.get_attr("steps") == 1


def test_threads_that_share_an_environment_get_whole_steps_or_refusals():
    envs = envpull.make_vec("Pendulum-v1", 2048, max_episode_steps=-1)
    alone = envpull.make_vec("Pendulum-v1", 2048, max_episode_steps=-1)
    actions, done = np.ones((2048, 1), np.float32), []

    def hammer():
        for _ in range(20):
            try:
                envs.step(actions)
                done.append(True)
            except errors.BusyError:
                time.sleep(0.001)

    envs.reset(seed=0)
    threads = [threading.Thread(target=hammer) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    alone.reset(seed=0)
    for _ in done:
        alone.step(actions)
    np.testing.assert_equal(envs.step(actions)[0], alone.step(actions)[0])


def test_an_action_that_uses_its_own_environment_is_refused():
    env = envpull.make("Pendulum-v1")
    env.reset()

    class Meddler:
        def __array__(self, *args, **kwargs):
            env.close()

    with pytest.raises(envpull.Error, match="another call"):
        env.step(Meddler())
    assert env.step([0])[2] is False


def test_a_forked_copy_works_or_refuses_and_leaves_the_original_alone(echo):
    report = script(
        """
        import os, sys, warnings, numpy as np, envpull
        warnings.simplefilter("ignore")
        cases = [
            (envpull.make("CartPole-v1"), 0),
            (envpull.make(sys.argv[1]), 0),
            (envpull.make_vec("Acrobot-v1", 20000, num_threads=2), np.zeros(20000, int)),
        ]
        for env, action in cases:
            env.reset(seed=0)
            env.step(action)
        if os.fork() == 0:
            for env, action in cases:
                try:
                    env.step(action)
                    print("stepped")
                except envpull.errors.ClosedError:
                    print("refused")
                env.close()
            print(envpull.make(sys.argv[1]).reset()[1])
            sys.exit()
        print(os.wait()[1], [len(env.step(action)) for env, action in cases])
        """,
        echo,
    )
    core, worker, threaded, fresh, parent = report.splitlines()
    assert (core, worker) == ("stepped", "refused")
    assert threaded in ("stepped", "refused")
    assert (fresh, parent) == ("{'options': {}}", "0 [5, 5, 5]")


def test_ctrl_c_ends_a_step_that_hangs(echo):
    report = script(
        """
        import os, signal, sys, threading, envpull
        env = envpull.make(sys.argv[1])
        env.reset()
        env.set_attr("delay", 3600)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            env.step(0)
        except KeyboardInterrupt:
            print("interrupted")
        env.close()
        """,
        echo,
    )
    assert report == "interrupted\n"


def test_a_signal_handlers_own_exception_comes_through(echo):
    report = script(
        """
        import signal, sys, envpull
        def give_up(*_):
            raise TimeoutError("the alarm")
        envs = envpull.make_vec(sys.argv[1], 2)
        envs.reset()
        envs.set_attr("delay", 3600)
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            envs.step([0, 0])
        except TimeoutError as error:
            print(error)
        """,
        echo,
    )
    assert report == "the alarm\n"


def test_the_interpreter_exits_cleanly_while_daemon_threads_run_python_inside_the_binding(tmp_path):
    report = script(
        """
        import sys, threading, time, envpull
        from envpull.record import RecordVideo
        arrived = threading.Semaphore(0)
        def stay(*args, **kwargs):
            arrived.release()
            while True:
                time.sleep(0.001)
        class Slow:
            __array__ = __index__ = __fspath__ = stay
        class Late:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        drawn = envpull.make("CartPole-v1", render_mode="rgb_array")
        envs = envpull.make_vec("CartPole-v1", 2)
        envs.reset()
        calls = [
            lambda env=envpull.make("CartPole-v1"): env.reset(options={"low": Slow()}),
            lambda env=envpull.make("CartPole-v1"): env.reset(seed=Slow()),
            lambda: envs.step(Slow()),
            envpull.Sampler("CartPole-v1", stay).sample,
            RecordVideo(drawn, sys.argv[1], stay).reset,
        ]
        for call in calls:
            threading.Thread(target=call, daemon=True).start()
            assert arrived.acquire(timeout=30)
        # It is dropped once Python has begun to exit, which gives each thread time to wake.
        sys.late = Late()
        print("leaving")
        """,
        str(tmp_path),
    )
    assert report == "leaving\n"


def test_the_interpreter_exits_cleanly_while_a_daemon_thread_steps(echo):
    report = script(
        """
        import sys, threading, time, envpull
        def play(env):
            while True:
                env.reset()
                env.step(0)
        for id in (sys.argv[1], "CartPole-v1"):
            threading.Thread(target=play, args=[envpull.make(id)], daemon=True).start()
        time.sleep(0.3)
        print("leaving")
        """,
        echo,
    )
    assert report == "leaving\n"
