from fastmcp import FastMCP
from openenv.core.env_server import create_app
from openenv.core.env_server.mcp_environment import MCPEnvironment
from openenv.core.env_server.mcp_types import CallToolAction, CallToolObservation
from openenv.core.env_server.types import Observation, State


class Tally(MCPEnvironment):
    def __init__(self):
        tools, self.total = FastMCP("tally"), 0

        @tools.tool
        def add(amount: int) -> int:
            self.total += amount
            return self.total

        super().__init__(tools)

    def reset(self, seed=None, **kwargs):
        self.total = 0
        return Observation(metadata={"ready": True})

    def _step_impl(self, action, **kwargs):
        raise NotImplementedError

    @property
    def state(self):
        return State(total=self.total)


app = create_app(Tally, CallToolAction, CallToolObservation)
