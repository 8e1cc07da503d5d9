//! Learning curves as inline SVG.

use maud::{Markup, html};

use super::rank::ScoredRun;

/// How many of a table's best runs are drawn, each in a colour of the style sheet.
pub(super) const MAX_CURVES: usize = 8;

/// Maps values onto pixels.
struct Axis {
    low: f64,
    high: f64,
    from: f64,
    to: f64,
}

impl Axis {
    fn over(values: impl Iterator<Item = f64>, from: f64, to: f64) -> Self {
        let bounds = values.map(|value| (value, value));
        let (low, high) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 0.0));
        let is_flat = high - low <= high.abs() * 1e-9;
        let margin = if is_flat { (high.abs() / 10.0).max(1.0) } else { 0.0 };
        Self { low: low - margin, high: high + margin, from, to }
    }

    fn pixel(&self, value: f64) -> String {
        let share = (value - self.low) / (self.high - self.low);
        format!("{:.1}", self.from + share * (self.to - self.from))
    }

    /// Up to six round values, with labels that have no more digits than tell them apart.
    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let least = (self.high - self.low) / 5.0;
        let power = 10_f64.powf(least.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        let step = steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * power);
        let first = (self.low / step).ceil();
        let values = (0..6).map(move |index| (first + f64::from(index)) * step + 0.0);
        values.filter(move |&value| value <= self.high + step * 1e-6).map(move |value| {
            let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
            let unit = units.into_iter().find(|unit| {
                step >= unit.0 / 10.0 && self.high.abs().max(self.low.abs()) >= unit.0 * 10.0
            });
            let (unit, suffix) = unit.unwrap_or((1.0, ""));
            let digits = (-(step / unit * 1.001).log10().floor()).max(0.0) as usize;
            let label = match value {
                0.0 => "0".into(),
                _ if digits > 5 || value.abs() >= 1e13 => format!("{value:.1e}"),
                _ => format!("{:.digits$}{suffix}", value / unit),
            };
            (value, label)
        })
    }
}

/// The points that can be drawn. Larger ones would overflow the axis.
fn points(scored: &ScoredRun) -> impl Iterator<Item = (f64, f64)> {
    let drawable = scored.curve.iter().filter(|point| point.1.abs() < 1e300);
    drawable.map(|&(step, mean)| (step as f64, mean))
}

fn line(scored: &ScoredRun, class: &str, across: &Axis, up: &Axis) -> Markup {
    let pixels: Vec<_> = points(scored).map(|(x, y)| (across.pixel(x), up.pixel(y))).collect();
    let pairs: Vec<_> = pixels.iter().map(|(x, y)| format!("{x},{y}")).collect();
    html! {
        g class=(class) {
            polyline points=(pairs.join(" ")) {}
            @if let Some((x, y)) = pixels.last() { circle cx=(x) cy=(y) r="3" {} }
        }
    }
}

pub(super) fn curves(runs: &[ScoredRun], threshold: Option<f64>) -> Markup {
    let (left, right, top, bottom) = (58.0, 816.0, 26.0, 232.0);
    let runs = &runs[..runs.len().min(MAX_CURVES)];
    let threshold = threshold.filter(|threshold| threshold.abs() < 1e300);
    let all = || runs.iter().flat_map(points);
    let across = Axis::over(all().map(|point| point.0).chain([0.0, 5.0]), left, right);
    let up = Axis::over(all().map(|point| point.1).chain(threshold), bottom - 8.0, top);
    html! {
        svg.chart viewBox="0 0 840 274" role="img" aria-label="Mean return by step" {
            text x="0" y="12" { "Mean return" }
            @for (value, label) in up.ticks() {
                @let y = up.pixel(value);
                line.rule x1=(left) x2=(right) y1=(y) y2=(y) {}
                text x=(left - 8.0) y=(y) dy="4" text-anchor="end" { (label) }
            }
            line.axis x1=(left) x2=(right) y1=(bottom) y2=(bottom) {}
            @for (value, label) in across.ticks() {
                text x=(across.pixel(value)) y=(bottom + 17.0) text-anchor="middle" { (label) }
            }
            text x=((left + right) / 2.0) y="270" text-anchor="middle" { "Steps" }
            @if let Some(y) = threshold.map(|threshold| up.pixel(threshold)) {
                line.threshold x1=(left) x2=(right) y1=(y) y2=(y) {}
                text x=(left + 48.0) y=(y) dy="-5" { "Threshold" }
            }
            @for (index, scored) in runs.iter().enumerate().rev() {
                (line(scored, &format!("curve c{index}"), &across, &up))
            }
        }
    }
}

pub(super) fn sparkline(scored: &ScoredRun) -> Markup {
    let across = Axis::over(points(scored).map(|point| point.0), 4.0, 116.0);
    let up = Axis::over(points(scored).map(|point| point.1), 32.0, 4.0);
    html! {
        svg.spark viewBox="0 0 120 36" aria-hidden="true" {
            (line(scored, "curve c0", &across, &up))
        }
    }
}
