//! The few letters that the scenes need, as strokes, so that no font is embedded.

use super::{Canvas, Colour, Point};

/// A letter's strokes, apart by commas. Each pair of digits is a point on a grid of 4 by 8.
fn strokes(letter: char) -> &'static str {
    match letter {
        '0' => "10 30 41 47 38 18 07 01 10",
        '1' => "11 20 28",
        '2' => "01 10 30 41 43 07 08 48",
        '3' => "01 10 30 41 43 34 24, 34 45 47 38 18 07",
        '4' => "38 30 05 06 46",
        '5' => "40 00 03 33 44 47 38 18 07",
        '6' => "41 30 10 01 07 18 38 47 44 33 13 04",
        '7' => "00 40 18",
        '8' => "14 03 01 10 30 41 43 34 14 05 07 18 38 47 45 34",
        '9' => "07 18 38 47 41 30 10 01 04 15 35 44",
        'A' => "08 20 48, 16 36",
        'B' => "04 34 43 41 30 00 08 38 47 45 34",
        'G' => "41 30 10 01 07 18 38 47 44 24",
        'J' => "40 47 38 18 07 06",
        'K' => "00 08, 40 05, 14 48",
        'Q' => "10 30 41 47 38 18 07 01 10, 26 49",
        'R' => "08 00 30 41 43 34 04, 24 48",
        'S' => "41 30 10 01 03 14 34 45 47 38 18 07",
        'Y' => "00 24 40, 24 28",
        _ => "",
    }
}

impl Canvas {
    /// Writes `text` around `centre`, in letters of this `height`.
    pub(crate) fn text(&mut self, text: &str, centre: Point, height: f64, colour: Colour) {
        const ADVANCE: f64 = 6.5;
        let unit = height / 8.0;
        for (index, letter) in text.chars().enumerate() {
            let left = (index as f64 - (text.len() as f64 - 1.0) / 2.0) * ADVANCE - 2.0;
            let place = |digits: &str| {
                let [x, y] = [0, 1].map(|at| f64::from(digits.as_bytes()[at] - b'0'));
                [centre[0] + (left + x) * unit, centre[1] + (y - 4.0) * unit]
            };
            for stroke in strokes(letter).split(',') {
                let points: Vec<_> = stroke.split_whitespace().map(place).collect();
                self.line(&points, unit * 1.3, colour);
            }
        }
    }
}
