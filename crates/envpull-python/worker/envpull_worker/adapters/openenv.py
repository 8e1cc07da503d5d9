"""OpenEnv's environments, played as its server plays a session, but with no server.

Only the module that builds the server's app names an environment's factory and its classes of
action and observation. So it is imported, and the app is asked for them.
"""

import contextlib
import functools
import importlib
import importlib.util
import inspect
import json
import os
import re
import sys
from typing import Any, Dict, List, Optional, Tuple

from .. import imports, registrations
from ..failures import Failure
from .bridge import Bridged, Step, refuse_options
from .gym import parameters
from .schema import Schema

LIBRARY = "openenv.core.env_server"
SERVES = re.compile(rb"\b(create_(fastapi_|web_interface_)?app|HTTPEnvServer)\(")


def ids(modules: List[str]) -> List[Dict[str, Any]]:
    found: List[Dict[str, Any]] = []
    for top in sorted({name.partition(".")[0] for name in modules} - {"openenv", "openenv_core"}):
        for module, path in registrations.files_of(top):
            declared = manifest_above(os.path.dirname(path))
            wanted, _, app = str(declared.get("app") or "server.app").partition(":")
            # A wheel often has another name for the folder that the manifest counts from.
            tail = wanted.split(".")[-2:]
            if module.split(".")[-len(tail) :] == tail and (declared or serves(path)):
                import_library()
                name = declared.get("name") or [top, *module.split(".")[:-2]][-1]
                found.append(
                    {
                        "id": "*/" + re.sub(r"[^A-Za-z0-9_.]+", "-", str(name)) + "-v0",
                        "entry": f"{module}:{app or 'app'}#openenv:",
                        "kwargs": {},
                        "summary": registrations.text(declared.get("description")),
                    }
                )
    return found


@functools.lru_cache(None)
def manifest_above(folder: str, levels: int = 2) -> Dict[str, Any]:
    path = os.path.join(folder, "openenv.yaml")
    if not os.path.isfile(path):
        return manifest_above(os.path.dirname(folder), levels - 1) if levels else {}
    yaml = importlib.import_module("yaml")
    with open(path, "rb") as file:
        try:
            declared = yaml.safe_load(file)
        except yaml.YAMLError as error:
            raise Failure("manifest", f"openenv.yaml is not YAML: {error}") from None
    return declared if isinstance(declared, dict) else {}


def serves(path: str) -> bool:
    with open(path, "rb") as file:
        return SERVES.search(file.read()) is not None


def find(_: str, request: Dict[str, Any]) -> registrations.Found:
    server = server_of(request["entry"].partition("#")[0])

    def create(**kwargs: Any) -> Any:
        env = server._env_factory(**kwargs)
        env.envpull_server = server
        return env

    create.__signature__ = inspect.signature(server._env_factory)  # type: ignore[attr-defined]
    return create, None, request["kwargs"]


@functools.lru_cache(None)
def server_of(entry: str) -> Any:
    import_library()
    app = import_app(entry)
    for route in getattr(app, "routes", ()):
        for cell in getattr(getattr(route, "endpoint", None), "__closure__", None) or ():
            with contextlib.suppress(ValueError):
                if isinstance(cell.cell_contents, sys.modules[LIBRARY].HTTPEnvServer):
                    return cell.cell_contents
    hint = "build it with OpenEnv's `create_app`"
    raise Failure("manifest", f"{entry} is no app that serves an OpenEnv environment", hint)


def import_library() -> None:
    """Without its web page, which is optional and takes most of the time and memory."""
    page = LIBRARY + ".web_interface"
    if LIBRARY not in sys.modules:
        sys.modules[page] = None  # type: ignore[assignment]
        with contextlib.suppress(ImportError):
            importlib.import_module(LIBRARY)
        del sys.modules[page]
    importlib.import_module(LIBRARY)


def import_app(entry: str) -> Any:
    """A server is started in its environment's folder, so some import from there."""
    try:
        return imports.load(entry)
    except ImportError:
        module = entry.partition(":")[0]
        root = sys.modules.get(".".join(module.split(".")[:-2]))
        if not hasattr(root, "__path__"):
            raise
    folders = list(root.__path__)  # type: ignore[union-attr]
    sys.path.extend(folders)
    for name in (name for folder in folders for name in os.listdir(folder)):
        stem = name[: -len(".py")] if name.endswith(".py") else name
        spec = importlib.util.find_spec(stem) if stem.isidentifier() and stem[0] != "_" else None
        if spec and str(spec.origin).startswith(tuple(folders)):
            imports.OWN.add(stem)
    return imports.load(entry)


class Session:
    """One environment. Actions and observations are the JSON that its server takes and gives."""

    def __init__(self, env: Any) -> None:
        self.env, self.server = env, env.envpull_server
        self.unwrapped, library = env, sys.modules[LIBRARY]
        self.serialize = library.serialize_observation
        self.deserialize = library.deserialize_action
        self.only_field = only_field(self.server.action_cls)
        self.to_json = importlib.import_module("pydantic").TypeAdapter(Dict[str, Any]).dump_json
        # It takes a third of the time of `json.loads`.
        self.from_json = getattr(importlib.import_module("pydantic_core"), "from_json", json.loads)
        self.action_space = Schema(action_schema(self.server.action_cls), self.read_action)
        self.observation_space = observations(self.server.observation_cls)
        self.loop: Any = None
        self.tools: Any = None
        self.resetting, self.stepping = self.method("reset"), self.method("step")
        self.keywords = parameters(self.resetting)

    def method(self, name: str) -> Any:
        """The server prefers the asynchronous form, where the environment has written one."""
        usual = getattr(sys.modules[LIBRARY].Environment, name + "_async", None)
        own = getattr(self.env, name + "_async", None)
        return getattr(self.env, name) if getattr(own, "__func__", None) in (None, usual) else own

    def read_action(self, action: Any) -> Any:
        if self.only_field and not isinstance(action, dict):
            action = {self.only_field: action}
        return self.deserialize(fields_of(action), self.server.action_cls)

    def finish(self, result: Any) -> Any:
        if not inspect.isawaitable(result):
            return result
        if self.loop is None:
            self.loop = importlib.import_module("asyncio").new_event_loop()
            if hasattr(self.env, "mcp_session"):
                # Otherwise each tool call connects anew, and forgets what the last one kept.
                self.tools = self.env.mcp_session()
                self.loop.run_until_complete(self.tools.__aenter__())
        return self.loop.run_until_complete(result)

    def plain(self, observation: Any) -> Tuple[Dict[str, Any], Dict[str, Any]]:
        """The server's reply, and the metadata, which some of its versions leave out."""
        whole = {"metadata": observation.metadata, **self.serialize(observation)}
        reply: Dict[str, Any] = self.from_json(self.to_json(whole))
        return reply, reply["metadata"]

    def reset(self, seed: Optional[int], options: Dict[str, Any]) -> Tuple[Any, Dict[str, Any]]:
        if "**" not in self.keywords:
            refuse_options(options, *self.keywords)
        if seed is not None and {"seed", "**"} & set(self.keywords):
            options = {**options, "seed": seed}
        reply, info = self.plain(self.finish(self.resetting(**options)))
        # Gymnasium's reset has no place for these.
        early = {key: reply[key] for key in ("reward", "done") if reply[key]}
        return reply["observation"], {**early, **info}

    def step(self, action: Any) -> Step:
        try:
            typed = self.read_action(action)
        except ValueError as error:
            hint = "`action_space.schema` describes an action"
            raise Failure("action", str(error), hint, "ValueError") from None
        reply, info = self.plain(self.finish(self.stepping(typed)))
        reward = 0.0 if reply["reward"] is None else reply["reward"]
        return reply["observation"], reward, reply["done"], False, info

    @property
    def state(self) -> Any:
        """As the server gives it."""
        state = self.env.state
        fields = state.model_dump() if hasattr(state, "model_dump") else dict(state or {})
        return self.from_json(self.to_json(fields))

    def close(self) -> None:
        try:
            if self.tools is not None:
                self.loop.run_until_complete(self.tools.__aexit__(None, None, None))
        finally:
            self.env.close()


def fields_of(action: Any) -> Dict[str, Any]:
    if not isinstance(action, dict):
        raise ValueError(f"an action is a dict of its fields, not {action!r:.80}")
    return action


@functools.lru_cache(None)
def only_field(kind: Any) -> Optional[str]:
    """Its value alone may stand for the action, as it does in lists of legal moves."""
    required = action_schema(kind).get("required", ())
    return required[0] if len(required) == 1 else None


@functools.lru_cache(None)
def action_schema(kind: Any) -> Dict[str, Any]:
    library = sys.modules[LIBRARY]
    schema: Dict[str, Any] = kind.model_json_schema()
    if kind is not getattr(library, "CallToolAction", None):
        return schema
    # A random call of a stranger's tool could do anything, so random play only lists them.
    listing = library.ListToolsAction.model_json_schema()
    return {"anyOf": [schema, listing], "examples": [{"type": "list_tools"}]}


def observations(kind: Any) -> Schema:
    """A reset or a tool call may give another class than the app names, so any dict lies inside."""
    return Schema(observation_schema(kind), fields_of)


@functools.lru_cache(None)
def observation_schema(kind: Any) -> Dict[str, Any]:
    schema: Dict[str, Any] = kind.model_json_schema()
    for name in ("reward", "done"):
        schema.get("properties", {}).pop(name, None)
    return schema


class Sessions(Bridged):
    def __init__(self, env: Any, render_mode: Optional[str]) -> None:
        super().__init__(Session(env), render_mode)


PLAYER = Sessions
