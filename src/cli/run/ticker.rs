//! Tells how a long episode is going.

use std::time::{Duration, Instant};

use crate::{Error, Progress, Spec};

/// An episode with no limit that lasts this long may never end.
const LONG_EPISODE: u64 = 10_000;
/// How often a terminal's live line changes.
const REFRESH: Duration = Duration::from_millis(500);
/// When the first line is printed. Each later one comes after twice as long, and so a log stays short.
const FIRST_LINE: Duration = Duration::from_secs(5);

pub(super) struct Ticker {
    progress: Progress,
    id: String,
    limit: Option<u32>,
    /// Since an episode last ended.
    steps: u64,
    began: Instant,
    next_refresh: Duration,
    next_line: Duration,
    has_warned_of_length: bool,
    has_warned_of_refusal: bool,
}

impl Ticker {
    pub(super) fn new(spec: &Spec, progress: Progress) -> Self {
        Self {
            progress,
            id: spec.id.clone(),
            limit: spec.max_episode_steps,
            steps: 0,
            began: Instant::now(),
            next_refresh: REFRESH,
            next_line: FIRST_LINE,
            has_warned_of_length: false,
            has_warned_of_refusal: false,
        }
    }

    /// An episode has ended, and its line shows that the run is alive.
    pub(super) fn restart(&mut self) {
        (self.steps, self.began) = (0, Instant::now());
        (self.next_refresh, self.next_line) = (REFRESH, FIRST_LINE);
    }

    pub(super) fn tick(&mut self) {
        self.count_step(self.began.elapsed());
    }

    fn count_step(&mut self, elapsed: Duration) {
        self.steps += 1;
        let Self { progress, id, limit, steps, .. } = self;
        if *steps == LONG_EPISODE && limit.is_none() && !self.has_warned_of_length {
            self.has_warned_of_length = true;
            progress.warn(format_args!(
                "no episode has ended in {steps} steps, and there is no time limit: \
                 set one with --max-episode-steps"
            ));
        }
        if elapsed >= self.next_line {
            self.next_line = elapsed * 2;
            let of = limit.map(|limit| format!(" of at most {limit}")).unwrap_or_default();
            let seconds = elapsed.as_secs();
            progress
                .stage("Playing", format_args!("{id}: step {steps}{of} after {seconds} seconds"));
        }
        if elapsed >= self.next_refresh {
            self.next_refresh = elapsed + REFRESH;
            progress.advance(*steps, limit.map(u64::from), "steps");
        }
    }

    pub(super) fn note_refusal(&mut self, error: &Error) {
        if !std::mem::replace(&mut self.has_warned_of_refusal, true) {
            let cause = error.message().lines().next().unwrap_or_default();
            self.progress.warn(format_args!("a refused action is drawn again: {cause}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Mutex};

    use super::*;
    use crate::Event;

    #[test]
    fn a_long_episode_gets_a_line_each_time_that_its_age_doubles() {
        let lines = Arc::new(Mutex::new(Vec::new()));
        let seen = lines.clone();
        let progress = Progress::new(move |event| {
            if let Event::Stage { subject, .. } = event {
                seen.lock().unwrap().push(subject.to_owned());
            }
        });
        let mut spec = Spec::default();
        (spec.id, spec.max_episode_steps) = ("a/Slow-v0".into(), Some(50));
        let mut ticker = Ticker::new(&spec, progress);
        for length in [19, 4] {
            (1..=length).for_each(|second| ticker.count_step(Duration::from_secs(second)));
            ticker.restart();
        }
        assert_eq!(
            *lines.lock().unwrap(),
            [
                "a/Slow-v0: step 5 of at most 50 after 5 seconds",
                "a/Slow-v0: step 10 of at most 50 after 10 seconds"
            ]
        );
    }
}
