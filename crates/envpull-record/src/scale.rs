//! Makes pictures of any size fit the one size that a video has.

use std::borrow::Cow;
use std::ops::Range;

use super::image::{Image, Size};

/// The largest size of the same shape as `size` that lies within `bounds`.
pub(super) fn fitting((width, height): Size, bounds: Size) -> Size {
    if width * bounds.1 > height * bounds.0 {
        (bounds.0, (height * bounds.0 / width).max(1))
    } else {
        ((width * bounds.1 / height).max(1), bounds.1)
    }
}

/// `size`, made smaller if it does not lie within `bounds`.
pub(super) fn at_most(size: Size, bounds: Size) -> Size {
    if size.0 <= bounds.0 && size.1 <= bounds.1 { size } else { fitting(size, bounds) }
}

/// `image` scaled to fit `size` and centred on black.
pub(super) fn fitted(image: &Image, size: Size) -> Cow<'_, Image> {
    if image.size() == size {
        return Cow::Borrowed(image);
    }
    let scaled = resized(image, fitting(image.size(), size));
    let mut whole = Image::black(size);
    whole.paste(&scaled, (size.0 - scaled.width()) / 2, (size.1 - scaled.height()) / 2);
    Cow::Owned(whole)
}

/// Each pixel is the mean of those it covers, so thin lines outlast shrinking and the cells of a
/// grid world stay sharp when it grows.
pub(super) fn resized(image: &Image, size: Size) -> Image {
    let spans = |from: usize, to: usize| -> Vec<Range<usize>> {
        (0..to).map(|at| at * from / to..((at + 1) * from / to).max(at * from / to + 1)).collect()
    };
    let (columns, rows) = (spans(image.width(), size.0), spans(image.height(), size.1));
    let mut scaled = Image::black(size);
    let mut column_sums = vec![0_u32; image.width() * 3];
    for (target, rows) in scaled.pixels_mut().chunks_mut(size.0 * 3).zip(rows) {
        column_sums.fill(0);
        for row in rows.clone() {
            column_sums.iter_mut().zip(image.row(row)).for_each(|(sum, &v)| *sum += u32::from(v));
        }
        for (pixel, columns) in target.as_chunks_mut::<3>().0.iter_mut().zip(&columns) {
            let covered = &column_sums.as_chunks::<3>().0[columns.clone()];
            let count = (rows.len() * columns.len()) as u64;
            let sum =
                |channel: usize| covered.iter().map(|sums| u64::from(sums[channel])).sum::<u64>();
            *pixel = [0, 1, 2].map(|channel| (sum(channel) / count) as u8);
        }
    }
    scaled
}
