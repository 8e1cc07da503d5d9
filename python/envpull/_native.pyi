from typing import Any

__version__: str

def main(args: list[str]) -> int: ...

# The parts of the recorders and the sampler, which their own modules type.
def __getattr__(name: str) -> Any: ...
