"""Runs the command on a store of its own."""

import json
import os
import subprocess
import sys
import zipfile


class Machine:
    """A store, and the wheels that it can pull."""

    def __init__(self, folder):
        self.folder = folder

    def release(self, name, source, *metadata):
        with zipfile.ZipFile(self.folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
            about = ["Metadata-Version: 2.1", f"Name: {name}", "Version: 1", *metadata]
            wheel.writestr(f"{name}.py", source)
            wheel.writestr(f"{name}-1.dist-info/METADATA", "\n".join(about) + "\n")
            wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")

    def envpull(self, *args, status=0, env=None):
        own = {"ENVPULL_HOME": str(self.folder / "home"), "UV_FIND_LINKS": str(self.folder)}
        own.update(env or {})
        command = [sys.executable, "-m", "envpull", *args]
        done = subprocess.run(
            command, env={**os.environ, **own}, cwd=self.folder, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def pay(self, id):
        return json.loads(self.envpull("run", id, "--json").stdout.splitlines()[0])["return"]
