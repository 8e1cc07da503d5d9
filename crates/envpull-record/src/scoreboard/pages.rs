//! The pages. Whatever comes from a record goes through `maud`, which escapes it, and none of it
//! becomes a link.

use std::borrow::Cow;
use std::collections::BTreeMap;

use envpull_base::text::digest;
use envpull_base::text::printable;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value as Json;

use super::chart::{MAX_CURVES, curves, sparkline};
use super::rank::{Clip, EnvPage, Ranking, ScoredRun, WINDOW};
use super::read::VIDEO_PREFIX;
use crate::files::slug;

/// No script runs, whatever a page holds. `file:` is for a site that is opened from the disk.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; \
                      img-src 'self' file: data:; media-src 'self' file:";
/// Browsers refuse to load many more videos than this on one page.
const MAX_PLAYERS: usize = 24;

pub(super) const INDEX: &str = "index.html";

pub(super) fn page_name(id: &str) -> String {
    // Ids that differ only in case or punctuation must not share a file.
    format!("{}-{}.html", slug(id), &digest(id)[..8])
}

pub(super) fn video_name(clip: &Clip) -> String {
    let extension = clip.path.extension().unwrap_or_default().to_ascii_lowercase();
    let hash = digest(clip.path.as_os_str().as_encoded_bytes());
    format!("{VIDEO_PREFIX}{}.{}", &hash[..16], extension.display())
}

fn page(title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (printable(title)) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body { main { (body) } }
        }
    }
}

pub(super) fn index(environments: &[EnvPage]) -> Markup {
    let mut groups: BTreeMap<_, Vec<&EnvPage>> = BTreeMap::new();
    for environment in environments {
        let group = environment.about.group.as_deref().filter(|group| !group.trim().is_empty());
        groups.entry((group.is_none(), group.unwrap_or("Other"))).or_default().push(environment);
    }
    let runs = environments.iter().map(run_count).sum();
    let body = html! {
        h1 { "Scoreboard" }
        p.quiet { (counted(runs, "run")) " of " (counted(environments.len(), "environment")) }
        @for ((_, group), environments) in groups {
            h2 { (printable(group)) }
            div.cards { @for environment in environments { (card(environment)) } }
        }
    };
    page("Scoreboard", body)
}

fn card(environment: &EnvPage) -> Markup {
    let (best, tables) = (environment.tables[0].best(), environment.tables.len());
    html! {
        a.card href=(page_name(&environment.id)) {
            h3 { (printable(&environment.id)) }
            p { (printable(environment.about.summary.as_deref().unwrap_or_default())) }
            div.figures { strong { (decimal(best.score)) } (sparkline(best)) }
            div.figures {
                span.quiet {
                    (counted(run_count(environment), "run"))
                    @if tables > 1 { ", " (tables) " tables" }
                }
                @if environment.tables[0].runs.iter().any(|scored| scored.reached.is_some()) {
                    span.badge.reached { "Threshold reached" }
                } @else if best.run.about.reward_threshold.is_some() {
                    span.badge { "Not reached" }
                }
            }
        }
    }
}

pub(super) fn environment(environment: &EnvPage) -> Markup {
    let about = &environment.about;
    let mut players = 0..MAX_PLAYERS;
    let body = html! {
        nav {
            a href=(INDEX) { "Scoreboard" }
            @if let Some(group) = &about.group { " / " (printable(group)) }
        }
        h1 { (printable(&environment.id)) }
        @if let Some(summary) = &about.summary { p.summary { (printable(summary)) } }
        @if let Some(text) = &about.description { p.description { (printable(text.trim())) } }
        @for table in &environment.tables {
            section {
                (settings(table))
                div.scroll { (curves(&table.runs, table.best().run.about.reward_threshold)) }
                (ranking(table))
                div.videos {
                    @for clip in &table.videos { (video(clip, players.next().is_some())) }
                }
                @for (at, (run, transcript)) in table.transcripts.iter().enumerate() {
                    details open[at == 0] {
                        summary { (printable(run)) " · episode " (transcript.episode) }
                        pre { (printable(&transcript.text)) }
                    }
                }
            }
        }
        p.quiet {
            "A score is the mean return of a run's last " (WINDOW) " episodes, or of all if it has "
            "fewer. The threshold is reached when such a mean first meets it. Runs share a table "
            "only if their build, working copy, kwargs, wrappers and time limit are the same."
        }
    };
    page(&environment.id, body)
}

fn settings(table: &Ranking) -> Markup {
    let (heading, about) = (&table.best().run.heading, &table.best().run.about);
    let short = |hash: &str| hash.chars().take(12).collect::<String>();
    let kwargs: Vec<_> = keywords(&heading.kwargs).collect();
    let wrappers: Vec<_> = heading.wrappers.iter().map(call).collect();
    let facts = [
        ("Kwargs", Some(kwargs.join(", "))),
        ("Wrappers", Some(wrappers.join(", "))),
        ("Time limit", heading.max_episode_steps.map(|steps| counted(steps as usize, "step"))),
        ("Threshold", about.reward_threshold.map(|threshold| threshold.to_string())),
        ("Source", heading.source.clone()),
        ("Version", heading.version.clone()),
        ("Commit", heading.commit.as_deref().map(short)),
        ("Build", Some(short(&heading.build))),
        ("Working copy", heading.working_copy.as_deref().map(short)),
    ];
    html! {
        dl {
            @for (name, fact) in facts {
                @if let Some(fact) = fact.filter(|fact| !fact.is_empty()) {
                    div { dt { (name) } dd { (printable(&fact)) } }
                }
            }
        }
        @if let Some(command) = &about.pull_command {
            pre { code { (printable(command)) } }
        } @else if heading.build == "core" {
            p.quiet { "Built into envpull, so there is nothing to pull." }
        }
    }
}

fn ranking(table: &Ranking) -> Markup {
    let has_threshold = table.runs.iter().any(|scored| scored.run.about.reward_threshold.is_some());
    html! {
        div.scroll {
            table {
                thead {
                    tr {
                        th { "Rank" } th { "Run" } th.number { "Score" }
                        @if has_threshold { th { "Threshold" } }
                        th.number { "Episodes" } th.number { "Steps" } th.number { "Seed" }
                        th { "Started (UTC)" }
                    }
                }
                tbody {
                    @for (index, scored) in table.runs.iter().enumerate() {
                        (row(index, scored, has_threshold))
                    }
                }
            }
        }
    }
}

fn row(index: usize, scored: &ScoredRun, has_threshold: bool) -> Markup {
    let run = &scored.run;
    let minute = run.heading.run.get(..16).unwrap_or_default().replace('T', " ");
    html! {
        tr {
            td { (index + 1) }
            td.name {
                @if index < MAX_CURVES { span class={ "key c" (index) } {} }
                (printable(&run.name))
            }
            td.number { strong { (decimal(scored.score)) } }
            @if has_threshold {
                td {
                    @match scored.reached {
                        Some(step) => span.badge.reached { "Reached at step " (whole(step)) },
                        None => span.badge { "Not reached" },
                    }
                }
            }
            td.number { (whole(run.episodes.len() as u64)) }
            td.number { (whole(scored.steps)) }
            td.number { @if let Some((_, seed)) = run.seed { (seed) } }
            td { (printable(&minute)) }
        }
    }
}

fn video(clip: &Clip, preload: bool) -> Markup {
    let source = video_name(clip);
    let stem = clip.path.file_stem().unwrap_or_default().to_string_lossy();
    let title = printable(stem.strip_prefix("rl-video-").unwrap_or(&stem));
    html! {
        figure {
            @if source.ends_with(".gif") {
                img src=(source) alt=(title) loading="lazy";
            } @else {
                // Asking for a time makes a browser show that frame before the video is played.
                video src={ (source) "#t=0.001" } controls muted loop playsinline
                    preload=(if preload { "metadata" } else { "none" }) {}
            }
            figcaption { (printable(&clip.run)) " · " (title) }
        }
    }
}

fn keywords(kwargs: &serde_json::Map<String, Json>) -> impl Iterator<Item = String> {
    kwargs.iter().map(|(key, value)| format!("{key}={}", argument(value)))
}

fn argument(value: &Json) -> Cow<'static, str> {
    if value.get("$none").is_some() { "null".into() } else { value.to_string().into() }
}

/// A wrapper as one would write a call of it.
fn call(wrapper: &Json) -> String {
    let args = wrapper["args"].as_array().into_iter().flatten().map(|arg| argument(arg).into());
    let kwargs = wrapper["kwargs"].as_object().into_iter().flat_map(keywords);
    let all: Vec<String> = args.chain(kwargs).collect();
    format!("{}({})", wrapper["entry"].as_str().unwrap_or_default(), all.join(", "))
}

fn run_count(environment: &EnvPage) -> usize {
    environment.tables.iter().map(|table| table.runs.len()).sum()
}

fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", whole(count as u64), if count == 1 { "" } else { "s" })
}

fn whole(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", whole(thousands), number % 1000),
    }
}

fn decimal(number: f64) -> String {
    match number.abs() {
        size if !size.is_finite() => "not finite".into(),
        0.0 => "0.00".into(),
        1.0..1e9 => format!("{number:.2}"),
        1e-3..1.0 => format!("{number:.4}"),
        _ => format!("{number:.2e}"),
    }
}
