//! Pictures: read from frames and tensors, and put side by side.

use std::borrow::Cow;
use std::fmt;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Array, DType, Frame};

/// How many pictures of a batch stand in one row, as in tensorboardX.
const PER_ROW: usize = 8;
/// The longest side, which is the most that a GIF can say.
const MAX_SIDE: usize = u16::MAX as usize;
const MAX_PIXELS: usize = 1 << 28;

/// Width and height.
pub(super) type Size = (usize, usize);

/// An RGB picture. Grey is spread over the three channels, and alpha is left out.
#[derive(Clone, PartialEq)]
pub struct Image {
    size: Size,
    pixels: Vec<u8>,
}

impl Image {
    /// A picture from a CHW array, or from an NCHW array whose pictures stand side by side, eight
    /// to a row. C is 1, 3 or 4. Floats run from 0 to 1, and integers from 0 to 255.
    pub fn new(array: &Array) -> Result<Self> {
        let (count, shape) = match *array.shape() {
            [c @ (1 | 3 | 4), h, w] if !array.is_empty() => (1, [c, h, w]),
            [n, c @ (1 | 3 | 4), h, w] if !array.is_empty() => (n, [c, h, w]),
            _ => return Err(misshapen("an image must be CHW or NCHW", array)),
        };
        let (bytes, length) = (brightness(array), array.len() / count);
        let images = bytes.chunks(length).map(|planes| Self::from_planes(planes, shape));
        Self::side_by_side(&images.collect::<Result<Vec<_>>>()?)
    }

    /// The picture that an environment drew.
    pub fn from_frame(frame: &Frame) -> Result<Self> {
        let Frame::Pixels(array) = frame else {
            return Err(Error::new(ErrorKind::Record, "the frame is text, not pixels")
                .with_hint("make the environment with the render mode `rgb_array`"));
        };
        let (size, channels) = match *array.shape() {
            [h, w] if !array.is_empty() => ((w, h), 1),
            [h, w, c @ (1 | 3 | 4)] if !array.is_empty() => ((w, h), c),
            _ => return Err(misshapen("a frame must be HW or HWC", array)),
        };
        check_size(size)?;
        let bytes = brightness(array);
        let pixels = match channels {
            1 => bytes.iter().flat_map(|&grey| [grey; 3]).collect(),
            3 => bytes.into_owned(),
            _ => bytes.as_chunks().0.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect(),
        };
        Ok(Self { size, pixels })
    }

    /// `images` side by side, eight to a row. Their sizes may differ.
    pub fn side_by_side(images: &[Self]) -> Result<Self> {
        Self::tiled(images, PER_ROW.min(images.len()), images.len().div_ceil(PER_ROW))
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.size.0
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.size.1
    }

    /// Rows of red, green and blue bytes, top row first.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    pub(super) fn size(&self) -> Size {
        self.size
    }

    pub(super) fn row(&self, row: usize) -> &[u8] {
        &self.pixels[row * self.size.0 * 3..][..self.size.0 * 3]
    }

    pub(super) fn pixels_mut(&mut self) -> &mut [u8] {
        &mut self.pixels
    }

    pub(super) fn black(size: Size) -> Self {
        Self { size, pixels: vec![0; size.0 * size.1 * 3] }
    }

    pub(super) fn from_planes(
        planes: &[u8],
        [channels, height, width]: [usize; 3],
    ) -> Result<Self> {
        check_size((width, height))?;
        let mut image = Self::black((width, height));
        let area = width * height;
        let [red, green, blue] = [0, 1, 2].map(|at| &planes[at % channels * area..][..area]);
        let colours = red.iter().zip(green).zip(blue);
        for (pixel, ((r, g), b)) in image.pixels.as_chunks_mut().0.iter_mut().zip(colours) {
            *pixel = [*r, *g, *b];
        }
        Ok(image)
    }

    /// `images` in reading order, in cells as large as the largest of them.
    pub(super) fn tiled(images: &[Self], columns: usize, rows: usize) -> Result<Self> {
        let widest = images.iter().map(Self::width).max();
        let Some((width, height)) = widest.zip(images.iter().map(Self::height).max()) else {
            return Err(Error::new(ErrorKind::Record, "there are no images to put side by side"));
        };
        let size = (width.saturating_mul(columns), height.saturating_mul(rows));
        check_size(size)?;
        let mut whole = Self::black(size);
        for (index, image) in images.iter().enumerate() {
            whole.paste(image, index % columns * width, index / columns * height);
        }
        Ok(whole)
    }

    /// Copies all of `image` in, which must fit.
    pub(super) fn paste(&mut self, image: &Self, left: usize, top: usize) {
        let targets = self.pixels.chunks_mut(self.size.0 * 3).skip(top);
        for (target, row) in targets.zip(image.pixels.chunks(image.size.0 * 3)) {
            target[left * 3..][..row.len()].copy_from_slice(row);
        }
    }
}

impl fmt::Debug for Image {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Image({}x{})", self.size.0, self.size.1)
    }
}

/// The array's numbers as bytes. What lies outside the range is clipped, and NaN is black.
pub(super) fn brightness(array: &Array) -> Cow<'_, [u8]> {
    if let Some(floats) = array.as_slice::<f32>() {
        return floats.iter().map(|float| (float * 255.0) as u8).collect();
    }
    let scale = match array.dtype() {
        DType::U8 => return array.bytes().into(),
        dtype if dtype.is_float() || dtype == DType::Bool => 255.0,
        _ => 1.0,
    };
    (0..array.len()).map(|index| (array.float_at(index) * scale) as u8).collect()
}

pub(super) fn misshapen(rule: &str, array: &Array) -> Error {
    let shape = array.shape();
    let message = format!("{rule} with 1, 3 or 4 channels and no empty axis, not {shape:?}");
    Error::new(ErrorKind::Record, message)
}

fn check_size((width, height): Size) -> Result<()> {
    if width.max(height) <= MAX_SIDE && width * height <= MAX_PIXELS {
        return Ok(());
    }
    let limit = format!("{MAX_SIDE} a side and {MAX_PIXELS} in all");
    Err(Error::new(ErrorKind::Limit, format!("{width}x{height} pixels pass the limit of {limit}")))
}
