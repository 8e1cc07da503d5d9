//! Counts numbers into the buckets that tensorboardX uses by default.

use std::iter::successors;
use std::sync::LazyLock;

use super::events::HistogramProto;

/// Edges that grow by a tenth from 1e-12 to 1e20 on both sides of zero, and a bucket at each end
/// for what lies beyond.
static EDGES: LazyLock<Vec<f64>> = LazyLock::new(|| {
    let growing = successors(Some(1e-12), |edge| Some(edge * 1.1)).take_while(|&edge| edge < 1e20);
    let positive: Vec<f64> = growing.chain([f64::MAX]).collect();
    positive.iter().rev().map(|edge| -edge).chain([0.0]).chain(positive.clone()).collect()
});

/// The histogram of the finite `numbers`, if there are any.
pub(super) fn histogram(numbers: &[f64]) -> Option<HistogramProto> {
    let finite = || numbers.iter().copied().filter(|number| number.is_finite());
    let (min, max) = (finite().reduce(f64::min)?, finite().reduce(f64::max)?);
    let right_edge = |number| EDGES.partition_point(|&edge| edge <= number).min(EDGES.len() - 1);
    // An empty bucket comes first, because that is how TensorBoard learns the leftmost edge.
    let (first, last) = (right_edge(min) - 1, right_edge(max));
    let mut buckets = vec![0.0; last - first + 1];
    finite().for_each(|number| buckets[right_edge(number) - first] += 1.0);
    Some(HistogramProto {
        min,
        max,
        count: buckets.iter().sum(),
        sum: finite().sum(),
        sum_squares: finite().map(|number| number * number).sum(),
        limits: EDGES[first..=last].to_vec(),
        buckets,
    })
}
