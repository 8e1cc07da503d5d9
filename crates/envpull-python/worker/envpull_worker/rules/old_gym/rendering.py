"""`gym.envs.classic_control.rendering`, which gym dropped in 0.22, drawn with NumPy.

The original needed OpenGL and a display. This one has the same shapes in the same places, without
smoothing, and never opens a window.
"""

import math
from typing import Any, List, Sequence, Tuple

import numpy as np

RAD2DEG = 180 / math.pi
Point = Sequence[float]


class Pen:
    """Where and how a shape is drawn: what OpenGL kept as its state."""

    def __init__(self, pixels: Any, matrix: Any) -> None:
        self.pixels, self.matrix = pixels, matrix
        self.color: Tuple[float, ...] = (0, 0, 0, 1)
        self.width = 1.0

    def place(self, points: Sequence[Point]) -> Any:
        flat = np.array([point[:2] for point in points], float).reshape(-1, 2)
        return flat @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def fill(self, corners: Any) -> None:
        """Paints the pixels whose centres lie within a polygon."""
        if len(corners) < 3 or not np.isfinite(corners).all():
            return
        size = self.pixels.shape[1::-1]
        left, bottom = np.clip(np.floor(corners.min(0)), 0, size).astype(int)
        right, top = np.clip(np.ceil(corners.max(0)), 0, size).astype(int)
        x, y = np.arange(left, right) + 0.5, np.arange(bottom, top)[:, None] + 0.5
        inside = np.zeros((top - bottom, right - left), bool)
        for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, 1, 0)):
            if y0 != y1:
                inside ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * (x1 - x0) / (y1 - y0))
        area, alpha = self.pixels[bottom:top, left:right], self.color[3]
        paint = np.clip(self.color[:3], 0, 1) * 255
        area[inside] = np.rint(area[inside] * (1 - alpha) + paint * alpha)

    def stroke(self, points: Any) -> None:
        for start, end in zip(points, points[1:]):
            along = end - start
            if along.any():
                side = along[::-1] * (1, -1) / np.hypot(*along) * max(self.width, 1) / 2
                self.fill(np.array([start + side, end + side, end - side, start - side]))


class Attr:
    def apply(self, pen: Pen) -> None:
        """Changes the pen for the shape that has this attribute."""


class Transform(Attr):
    def __init__(self, translation: Point = (0, 0), rotation: float = 0, scale: Point = (1, 1)):
        self.translation, self.rotation, self.scale = translation, rotation, scale

    def set_translation(self, newx: float, newy: float) -> None:
        self.translation = (float(newx), float(newy))

    def set_rotation(self, new: float) -> None:
        self.rotation = float(new)

    def set_scale(self, newx: float, newy: float) -> None:
        self.scale = (float(newx), float(newy))

    def apply(self, pen: Pen) -> None:
        cos, sin = math.cos(self.rotation), math.sin(self.rotation)
        (x, y), (wide, high) = self.translation, self.scale
        own = [[cos * wide, -sin * high, x], [sin * wide, cos * high, y], [0, 0, 1]]
        pen.matrix = pen.matrix @ np.array(own)


class Color(Attr):
    def __init__(self, vec4: Tuple[float, ...]) -> None:
        self.vec4 = vec4

    def apply(self, pen: Pen) -> None:
        pen.color = self.vec4


class LineWidth(Attr):
    def __init__(self, stroke: float) -> None:
        self.stroke = stroke

    def apply(self, pen: Pen) -> None:
        pen.width = self.stroke


class LineStyle(Attr):
    """Dashes are drawn as whole lines."""

    def __init__(self, style: int) -> None:
        self.style = style


class Geom:
    def __init__(self) -> None:
        self._color = Color((0, 0, 0, 1))
        self.attrs: List[Attr] = [self._color]

    def add_attr(self, attr: Attr) -> None:
        self.attrs.append(attr)

    def set_color(self, r: float, g: float, b: float, alpha: float = 1) -> None:
        self._color.vec4 = (r, g, b, alpha)

    def draw(self, outer: Pen) -> None:
        pen = Pen(outer.pixels, outer.matrix)
        pen.color = outer.color
        for attr in reversed(self.attrs):
            attr.apply(pen)
        self.paint(pen)

    def paint(self, pen: Pen) -> None:
        raise NotImplementedError(f"{type(self).__name__} draws with OpenGL, which is not there")


class FilledPolygon(Geom):
    def __init__(self, v: Sequence[Point]) -> None:
        super().__init__()
        self.v = v

    def paint(self, pen: Pen) -> None:
        pen.fill(pen.place(self.v))


class PolyLine(Geom):
    def __init__(self, v: Sequence[Point], close: bool) -> None:
        super().__init__()
        self.v, self.close, self.linewidth = v, close, LineWidth(1)
        self.add_attr(self.linewidth)

    def set_linewidth(self, width: float) -> None:
        self.linewidth.stroke = width

    def paint(self, pen: Pen) -> None:
        pen.stroke(pen.place([*self.v, *self.v[: int(self.close)]]))


class Line(PolyLine):
    def __init__(self, start: Point = (0, 0), end: Point = (0, 0)) -> None:
        super().__init__([], False)
        self.start, self.end = start, end

    def paint(self, pen: Pen) -> None:
        pen.stroke(pen.place([self.start, self.end]))


class Image(Geom):
    """Pictures are left out."""

    def __init__(self, fname: str, width: float, height: float) -> None:
        super().__init__()
        self.width, self.height = width, height

    def paint(self, pen: Pen) -> None:
        pass


class Compound(Geom):
    def __init__(self, gs: Sequence[Geom]) -> None:
        super().__init__()
        self.gs = gs
        for part in gs:
            part.attrs = [attr for attr in part.attrs if not isinstance(attr, Color)]

    def paint(self, pen: Pen) -> None:
        for part in self.gs:
            part.draw(pen)


def make_polygon(v: Sequence[Point], filled: bool = True) -> Geom:
    return FilledPolygon(v) if filled else PolyLine(v, True)


def make_polyline(v: Sequence[Point]) -> Geom:
    return PolyLine(v, False)


def make_circle(radius: float = 10, res: int = 30, filled: bool = True) -> Geom:
    angles = [2 * math.pi * at / res for at in range(res)]
    return make_polygon([(radius * math.cos(a), radius * math.sin(a)) for a in angles], filled)


def make_capsule(length: float, width: float) -> Geom:
    half, far_end = width / 2, make_circle(width / 2)
    far_end.add_attr(Transform((length, 0)))
    middle = make_polygon([(0, -half), (0, half), (length, half), (length, -half)])
    return Compound([middle, make_circle(half), far_end])


class SimpleImageViewer:
    """Showed a frame in a window. A worker has none, and its frames go to the host."""

    isopen = True

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.image = None

    def imshow(self, image: Any) -> None:
        self.image = image

    def close(self) -> None:
        self.isopen = False


class Viewer:
    def __init__(self, width: int, height: int, display: object = None) -> None:
        self.width, self.height, self.isopen = int(width), int(height), True
        self.geoms: List[Geom] = []
        self.onetime_geoms: List[Geom] = []
        self.transform = Transform()

    def close(self) -> None:
        self.isopen = False

    def set_bounds(self, left: float, right: float, bottom: float, top: float) -> None:
        wide, high = self.width / (right - left), self.height / (top - bottom)
        self.transform = Transform((-left * wide, -bottom * high), scale=(wide, high))

    def add_geom(self, geom: Geom) -> None:
        self.geoms.append(geom)

    def add_onetime(self, geom: Geom) -> None:
        self.onetime_geoms.append(geom)

    def render(self, return_rgb_array: bool = False) -> Any:
        pen = Pen(np.full((self.height, self.width, 3), 255, np.uint8), np.eye(3))
        self.transform.apply(pen)
        for geom in self.geoms + self.onetime_geoms:
            geom.draw(pen)
        self.onetime_geoms = []
        return pen.pixels[::-1] if return_rgb_array else self.isopen

    def once(self, geom: Any, color: Sequence[float] = (), linewidth: float = 0) -> Any:
        if len(color):
            geom.set_color(*color)
        if linewidth:
            geom.set_linewidth(linewidth)
        self.add_onetime(geom)
        return geom

    def draw_circle(
        self, radius: float = 10, res: int = 30, filled: bool = True, **style: Any
    ) -> Any:
        return self.once(make_circle(radius, res, filled), **style)

    def draw_polygon(self, v: Sequence[Point], filled: bool = True, **style: Any) -> Any:
        return self.once(make_polygon(v, filled), **style)

    def draw_polyline(self, v: Sequence[Point], **style: Any) -> Any:
        return self.once(make_polyline(v), **style)

    def draw_line(self, start: Point, end: Point, **style: Any) -> Any:
        return self.once(Line(start, end), **style)
