//! Flat, smooth-edged shapes, in pixels from the top left corner.

mod glyphs;

use envpull_sdk::{Array, DType, Frame, Result};
use tiny_skia::{
    Color, FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Rect, Stroke, Transform,
};

use crate::simd::sin_cos;

pub(crate) type Point = [f64; 2];

/// Red, green and blue, as `0xRRGGBB`.
pub(crate) type Colour = u32;

/// The palette that all core environments share.
pub(crate) mod colours {
    use super::Colour;

    pub(crate) const INK: Colour = 0x22304a;
    pub(crate) const SLATE: Colour = 0x8b97a8;
    pub(crate) const PAPER: Colour = 0xfbf8f1;
    pub(crate) const SAND: Colour = 0xebe2cf;
    pub(crate) const MIST: Colour = 0xe6f0f2;
    pub(crate) const ICE: Colour = 0xc5e1ee;
    pub(crate) const WATER: Colour = 0x2f66a8;
    pub(crate) const TEAL: Colour = 0x22928a;
    pub(crate) const GRASS: Colour = 0x93c48b;
    pub(crate) const GOLD: Colour = 0xf4bb3f;
    pub(crate) const CORAL: Colour = 0xe8604c;
}

/// The point at `distance` from `from`, in the direction `angle` clockwise from straight up.
pub(crate) fn towards(from: Point, angle: f64, distance: f64) -> Point {
    let (sin, cos) = sin_cos(angle);
    [from[0] + sin * distance, from[1] - cos * distance]
}

pub(crate) struct Canvas(Pixmap);

impl Canvas {
    pub(crate) fn new(width: u32, height: u32, background: Colour) -> Self {
        let mut pixmap = Pixmap::new(width, height).expect("every scene has a sound size");
        pixmap.fill(opaque(background));
        Self(pixmap)
    }

    pub(crate) fn into_frame(self) -> Result<Frame> {
        let shape = [self.0.height() as usize, self.0.width() as usize, 3];
        let mut pixels = Array::zeros(DType::U8, &shape)?;
        let from = self.0.data().as_chunks::<4>().0;
        for (to, &[red, green, blue, _]) in
            pixels.bytes_mut().as_chunks_mut().0.iter_mut().zip(from)
        {
            *to = [red, green, blue];
        }
        Ok(Frame::Pixels(pixels))
    }

    /// A rectangle whose corners are rounded by `radius`.
    pub(crate) fn rectangle(&mut self, corner: Point, size: Point, radius: f64, colour: Colour) {
        let ([left, top], [width, height]) = (narrow(corner), narrow(size));
        if radius == 0.0 {
            if let Some(area) = Rect::from_xywh(left, top, width, height) {
                self.0.fill_rect(area, &paint(colour), Transform::identity(), None);
            }
            return;
        }
        let (right, bottom, radius) = (left + width, top + height, radius as f32);
        let mut path = PathBuilder::new();
        path.move_to(left, top + radius);
        path.quad_to(left, top, left + radius, top);
        path.line_to(right - radius, top);
        path.quad_to(right, top, right, top + radius);
        path.line_to(right, bottom - radius);
        path.quad_to(right, bottom, right - radius, bottom);
        path.line_to(left + radius, bottom);
        path.quad_to(left, bottom, left, bottom - radius);
        self.fill(path, colour);
    }

    pub(crate) fn circle(&mut self, centre: Point, radius: f64, colour: Colour) {
        let ([x, y], mut path) = (narrow(centre), PathBuilder::new());
        path.push_circle(x, y, radius as f32);
        self.fill(path, colour);
    }

    pub(crate) fn polygon(&mut self, corners: &[Point], colour: Colour) {
        self.fill(through(corners), colour);
    }

    /// A line through `points`, with round ends.
    pub(crate) fn line(&mut self, points: &[Point], width: f64, colour: Colour) {
        let (line_cap, line_join) = (LineCap::Round, LineJoin::Round);
        let stroke = Stroke { width: width as f32, line_cap, line_join, ..Stroke::default() };
        if let Some(path) = through(points).finish() {
            self.0.stroke_path(&path, &paint(colour), &stroke, Transform::identity(), None);
        }
    }

    /// A wheel or a hinge.
    pub(crate) fn joint(&mut self, centre: Point, radius: f64) {
        self.circle(centre, radius, colours::INK);
        self.circle(centre, radius * 0.4, colours::PAPER);
    }

    /// The flag that marks a goal.
    pub(crate) fn flag(&mut self, foot: Point, height: f64) {
        let at = |[right, up]: Point| [foot[0] + right * height, foot[1] - up * height];
        self.polygon(&[[0.0, 1.0], [0.6, 0.78], [0.0, 0.56]].map(at), colours::CORAL);
        self.line(&[foot, at([0.0, 1.0])], height * 0.07, colours::INK);
    }

    fn fill(&mut self, path: PathBuilder, colour: Colour) {
        // A shape that has no area, or a coordinate that is NaN, is left out.
        if let Some(path) = path.finish() {
            self.0.fill_path(&path, &paint(colour), FillRule::Winding, Transform::identity(), None);
        }
    }
}

/// A runaway state is drawn far off the canvas, but within the rasteriser's fixed-point range.
fn narrow(point: Point) -> [f32; 2] {
    point.map(|coordinate| coordinate.clamp(-4000.0, 4000.0) as f32)
}

fn through(points: &[Point]) -> PathBuilder {
    let mut path = PathBuilder::new();
    for [x, y] in points.iter().copied().map(narrow) {
        if path.is_empty() { path.move_to(x, y) } else { path.line_to(x, y) }
    }
    path
}

fn opaque(colour: Colour) -> Color {
    let [_, red, green, blue] = colour.to_be_bytes();
    Color::from_rgba8(red, green, blue, u8::MAX)
}

fn paint(colour: Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color(opaque(colour));
    paint
}
