"""The space of the JSON values that a pydantic model takes."""

from typing import Any, Callable, Dict

from .bridge import Space, Text

MAX_DEPTH = 8
# How far numbers are drawn from a single bound, or from zero. Most that have none are indices.
SPREAD = 3


class Schema(Space):
    """`schema` is JSON Schema. `validate` raises `ValueError` for what lies outside."""

    def __init__(self, schema: Dict[str, Any], validate: Callable[[Any], Any]) -> None:
        super().__init__()
        self.schema, self.validate = schema, validate

    def contains(self, value: Any) -> bool:
        try:
            self.validate(value)
        except (ValueError, TypeError):
            return False
        return True

    def sample(self) -> Any:
        return self.draw(self.schema, 0)

    def draw(self, schema: Dict[str, Any], depth: int) -> Any:
        """Optional fields are left to their defaults, unless all are optional."""
        rng, kind = self.random, schema.get("type")
        if depth > MAX_DEPTH:
            return None
        if schema.get("enum") or schema.get("examples"):
            return rng.choice(schema.get("enum") or schema["examples"])
        if "$ref" in schema:
            return self.draw(self.schema["$defs"][schema["$ref"].rpartition("/")[2]], depth + 1)
        for key in {"anyOf", "oneOf", "allOf"} & schema.keys():
            return self.draw(rng.choice(schema[key]), depth + 1)
        if "const" in schema:
            return schema["const"]
        if kind == "object":
            fields = schema.get("properties", {})
            names = schema.get("required") or [name for name in fields if name != "metadata"]
            return {name: self.draw(fields.get(name, {}), depth + 1) for name in names}
        if kind == "array":
            items = schema.get("prefixItems") or [schema.get("items", {})] * schema.get(
                "minItems", 1
            )
            return [self.draw(item, depth + 1) for item in items]
        if kind in ("integer", "number"):
            return self.number(schema, kind == "integer")
        if kind == "string":
            text = Text()
            text.random = rng
            return text.sample().ljust(schema.get("minLength", 0), "a")[: schema.get("maxLength")]
        return rng.random() < 0.5 if kind == "boolean" else None

    def number(self, schema: Dict[str, Any], is_whole: bool) -> Any:
        low, high = schema.get("minimum"), schema.get("maximum")
        if "exclusiveMinimum" in schema:
            low = schema["exclusiveMinimum"] + is_whole
        if "exclusiveMaximum" in schema:
            high = schema["exclusiveMaximum"] - is_whole
        if low is None:
            low = 0 if high is None or high >= 0 else high - SPREAD
        high = low + SPREAD if high is None else high
        return (
            self.random.randint(int(low), int(high)) if is_whole else self.random.uniform(low, high)
        )
