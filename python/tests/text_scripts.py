"""What TextArena, reasoning-gym and OpenEnv give by their own means, in a build's Python.

python text_scripts.py FUNCTION JSON_ARGUMENTS
"""

import importlib
import json
import os
import socket
import sys
import threading


def arena(package, id, players, seed, actions):
    """TextArena's usual loop: who saw what before each move, and the outcome."""
    importlib.import_module(package)
    env, turns = importlib.import_module("textarena").make(id), []
    env.reset(num_players=players, seed=seed)
    for action in actions:
        turns.append(env.get_observation())
        if env.step(action=action)[0]:
            return turns, *env.close()
    return turns, None, None


def item(package, name, place, answer):
    """`place` is a reset's info."""
    importlib.import_module(package)
    made = importlib.import_module("reasoning_gym").create_dataset(name, seed=place["seed"])
    entry = made[place["index"]]
    return entry["question"], entry["answer"], made.score_answer(answer, entry)


def served(entry, folder, reset, actions):
    """A session with the environment's own server, through OpenEnv's own client."""
    # Its web page is optional, and slow to import.
    page = "openenv.core.env_server.web_interface"
    sys.modules.setdefault(page, None)
    import uvicorn
    from openenv.core.generic_client import GenericEnvClient

    if sys.modules[page] is None:
        del sys.modules[page]
    module, _, name = entry.partition(":")
    (inside,) = importlib.import_module(folder).__path__
    sys.path.append(inside)
    listener = socket.create_server(("127.0.0.1", 0))
    app = getattr(importlib.import_module(module), name)
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
    threading.Thread(target=server.run, args=([listener],), daemon=True).start()
    with GenericEnvClient(f"http://127.0.0.1:{listener.getsockname()[1]}").sync() as client:
        results = [client.reset(**reset), *map(client.step, actions)]
        return [(it.observation, it.reward, it.done) for it in results], client.state()


if __name__ == "__main__":
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    json.dump([globals()[sys.argv[1]](*each) for each in json.loads(sys.argv[2])], answers)
    answers.close()
    os._exit(0)
