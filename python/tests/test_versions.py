"""Runs the other tests on the oldest versions that envpull serves, and on real old gyms."""

from support import run_tests, script, venv_python

OLDEST = ("gymnasium==0.29.1", "numpy<2", "pettingzoo==1.24.3", "pygame-ce", "pytest")


def test_gymnasium_0_29_with_numpy_1_on_python_3_9(maze, tag, echo):
    files = ["env", "vector", "bad_input", "registration", "multi_agent"]
    report = run_tests(venv_python(*OLDEST, python="3.9"), *(f"test_{name}.py" for name in files))
    assert " passed" in report


def test_gym_0_21(tag, echo):
    # Its metadata is malformed in a way that only the tools of its day let pass.
    tools = ("pip==23.3.2", "setuptools==65.5.0", "wheel==0.38.4")
    python = venv_python(*OLDEST, *tools, python="3.9", then_pip=("gym==0.21.0",))
    assert "skipped" not in run_tests(python, "test_compat.py")


def test_gym_0_26(tag, echo):
    python = venv_python(*OLDEST, "gym==0.26.2", python="3.9")
    assert "skipped" not in run_tests(python, "test_compat.py")


def test_an_optional_package_that_is_missing_is_named():
    report = script(
        """
        import envpull
        for use in (lambda: envpull.make_parallel("a/B-v0"), lambda: envpull.sb3):
            try:
                use()
            except envpull.errors.MissingDependencyError as error:
                print(error.hint)
        """,
        python=venv_python("gymnasium"),
    )
    assert report == "pip install pettingzoo\npip install stable-baselines3\n"
