//! The rules for choosing a package's dependencies. They are keyed by era and by dependency, and
//! never by the package itself.

use std::collections::BTreeSet;

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::Era;
use envpull_package::request::BuildOptions;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::interpreter::minor_at;
use super::requirement::Requirement;

/// The last Python with `distutils`, `imp` and wheels for NumPy 1 that old packages can live with.
pub(super) const BRIDGE_PYTHON: u32 = 11;
/// It has wheels of the releases from 2021 on, and of most of today's.
const LOWEST_PYTHON: u32 = 10;
const BEFORE: SignedDuration = SignedDuration::from_hours(2 * 365 * 24);
pub(super) const BRIDGE_GYM: &str = "gym==0.26.2";

/// What the bridge runs on, and why.
pub(super) const BRIDGE: [(&str, &str); 3] = [
    (BRIDGE_GYM, "envpull bridges every earlier gym to the last one"),
    ("numpy<2", "gym does not run on NumPy 2"),
    ("setuptools<81", "later versions have no pkg_resources"),
];

/// A dependency that can no longer be installed, and what stands in for it.
pub(super) struct Successor {
    pub dead: &'static str,
    pub heir: &'static str,
    pub note: &'static str,
}

pub(super) const SUCCESSORS: [Successor; 5] = [
    Successor {
        dead: "doom-py",
        heir: "vizdoom>=1.2,<1.4",
        note: "doom-py no longer builds; two scenario files, defend_the_center and deathmatch, \
               differ from doom-py's",
    },
    Successor { dead: "box2d-py", heir: "box2d>=2.3.10", note: "box2d-py builds only with SWIG" },
    Successor { dead: "box2d-kengz", heir: "box2d>=2.3.10", note: "box2d-kengz no longer builds" },
    Successor { dead: "sklearn", heir: "scikit-learn", note: "sklearn refuses to be installed" },
    Successor { dead: "pil", heir: "pillow", note: "PIL has no release for Python 3" },
];

/// A release of an era's library that is no longer the last, with what it ran on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Vintage {
    name: &'static str,
    /// How the pins begin that are of it.
    pins: &'static [&'static str],
    pub bounds: [&'static str; 2],
    python: u32,
}

/// The last gyms with `Monitor`, and with the algorithmic and the toy text environments.
const GYM_21: Vintage = Vintage {
    name: "gym 0.21",
    pins: &["gym==0.21.", "gym==0.20."],
    bounds: ["gym<0.22", "numpy<1.23"],
    python: 10,
};
const GYM_19: Vintage = Vintage {
    name: "gym 0.19",
    pins: &["gym==0.19."],
    bounds: ["gym<0.20", "numpy<1.23"],
    python: 10,
};
/// The last Gymnasium whose wrappers pass attributes on.
const GYMNASIUM_29: Vintage = Vintage {
    name: "Gymnasium 0.29",
    pins: &["gymnasium==0."],
    bounds: ["gymnasium<1", "numpy<2"],
    python: 11,
};

impl Vintage {
    pub(super) fn is_of(self, distribution: &str) -> bool {
        Requirement::known(self.bounds[0]).name == distribution
    }

    pub(super) fn is_among(self, pins: &[String]) -> bool {
        pins.iter().any(|pin| self.pins.iter().any(|start| pin.starts_with(start)))
    }
}

/// One way to choose a package's dependencies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DependencyPlan {
    /// The last gym, with the bridge, and today's versions of the rest.
    Bridged,
    /// What the package declares, as it was at a date, on the Python of that time.
    OfItsDay(Timestamp),
    /// The same, of a date well before its commit: the last commits seldom touch the code.
    BeforeItsDay(Timestamp),
    /// What the package declares, as it is now.
    Today,
    /// What the package declares, on an earlier release of its library.
    Earlier(&'static Vintage),
    /// As `Bridged` or `Today`, with the lowest versions that the package allows.
    Lowest,
    /// As `Bridged` or `Today`, without the package's bounds on versions.
    Loosened,
    /// As `Bridged` or `Today`, without what its environments do not import or cannot have.
    Pruned,
    /// As `Loosened` and `Pruned` together.
    Barest,
    /// What the user's `--as-of` or `--constraints` say, with nothing overridden.
    Exact(Option<Timestamp>),
}

impl DependencyPlan {
    /// The plans to try, best first.
    pub(super) fn all(
        era: Era,
        date: Option<Timestamp>,
        options: &BuildOptions,
    ) -> Result<Vec<Self>> {
        if options.as_of.is_some() || !options.constraints.is_empty() {
            return Ok(vec![Self::Exact(as_of(options)?)]);
        }
        let (gym_21, gym_19) = (Self::Earlier(&GYM_21), Self::Earlier(&GYM_19));
        let gymnasium_29 = Self::Earlier(&GYMNASIUM_29);
        let days = date.map(|date| {
            let before = date.checked_sub(BEFORE).unwrap_or(date);
            (Self::OfItsDay(date), Self::BeforeItsDay(before))
        });
        let first: &[Self] = match (era, days) {
            (Era::Gym, Some((day, before))) => {
                &[Self::Bridged, day, Self::Pruned, gym_21, before, gym_19, Self::Lowest]
            }
            (Era::Gym, None) => {
                &[Self::Bridged, gym_21, Self::Today, Self::Pruned, gym_19, Self::Lowest]
            }
            (Era::Gymnasium, Some((day, before))) => {
                &[day, Self::Today, Self::Pruned, gymnasium_29, Self::Lowest, before]
            }
            (Era::Gymnasium, None) => &[Self::Today, Self::Pruned, gymnasium_29, Self::Lowest],
        };
        Ok([first, &[Self::Loosened, Self::Barest]].concat())
    }

    /// Goes back to the `last_change` of the code instead, where that is long before the `commit`.
    pub(super) fn dated_by(
        self,
        commit: Option<Timestamp>,
        last_change: &dyn Fn() -> Option<Timestamp>,
    ) -> Self {
        let (Self::BeforeItsDay(_), Some(commit)) = (self, commit) else { return self };
        let changed = last_change().filter(|&it| commit.duration_since(it) > BEFORE / 2);
        changed.map_or(self, Self::BeforeItsDay)
    }

    /// The minor version of Python to begin with, and whether it is worth a download.
    pub(super) fn python(self, era: Era, date: Option<Timestamp>) -> (u32, bool) {
        match (self, self.date().or(date.filter(|_| self.is_exact())), era) {
            (_, Some(date), _) => (minor_at(date), true),
            (Self::Earlier(vintage), ..) => (vintage.python, true),
            (Self::Lowest, ..) => (LOWEST_PYTHON, true),
            (.., Era::Gym) => (BRIDGE_PYTHON, true),
            (.., Era::Gymnasium) => (minor_at(Timestamp::now()) - 1, false),
        }
    }

    /// The date after which releases are left out.
    pub(super) fn date(self) -> Option<Timestamp> {
        match self {
            Self::OfItsDay(date) | Self::BeforeItsDay(date) | Self::Exact(Some(date)) => Some(date),
            _ => None,
        }
    }

    pub(super) fn is_exact(self) -> bool {
        matches!(self, Self::Exact(_))
    }

    /// Whether the package gave no reason to expect it to work, so that its failure says little.
    pub(super) fn is_long_shot(self) -> bool {
        self.prunes() || matches!(self, Self::BeforeItsDay(_) | Self::Earlier(_) | Self::Lowest)
    }

    pub(super) fn loosens(self) -> bool {
        matches!(self, Self::Loosened | Self::Barest)
    }

    pub(super) fn prunes(self) -> bool {
        matches!(self, Self::Pruned | Self::Barest)
    }

    pub(super) fn bridges(self, era: Era) -> bool {
        era == Era::Gym
            && (self.loosens() || matches!(self, Self::Bridged | Self::Lowest | Self::Pruned))
    }

    pub(super) fn describe(self) -> String {
        match (self, self.date()) {
            (_, Some(date)) => format!("the dependencies of {}", date.strftime("%F")),
            (Self::Bridged, _) => "gym 0.26 and the bridge".into(),
            (Self::Earlier(vintage), _) => vintage.name.into(),
            (Self::Lowest, _) => "the lowest versions that it declares".into(),
            (Self::Loosened, _) => "its version bounds dropped".into(),
            (Self::Pruned, _) => "only what it needs".into(),
            (Self::Barest, _) => "only what it needs, in any version".into(),
            _ => "today's dependencies".into(),
        }
    }
}

/// Several packages declare neither library, so the imports decide first.
pub(super) fn era_of(declared: &[String], imports: &BTreeSet<String>) -> Era {
    let declared = declared.iter().filter_map(|text| Requirement::parse(text));
    let declared: Vec<_> = declared.map(|requirement| requirement.name).collect();
    let imported = |name: &str| imports.contains(name);
    let declares = |name: &str| declared.iter().any(|declared| declared == name);
    let is_gym = match (imported("gym"), imported("gymnasium")) {
        // These are younger than gym, though one of their games may wrap an environment of it.
        _ if ["textarena", "openenv", "reasoning_gym"].into_iter().any(imported) => false,
        (true, false) => true,
        (false, true) => false,
        _ => declares("gym") && !declares("gymnasium"),
    };
    if is_gym { Era::Gym } else { Era::Gymnasium }
}

/// The last moment that `--as-of` includes.
pub(super) fn as_of(options: &BuildOptions) -> Result<Option<Timestamp>> {
    let Some(typed) = options.as_of.as_deref().map(str::trim) else { return Ok(None) };
    let end_of_day = || {
        let day = typed.replace('/', "-").parse::<Date>().ok()?;
        Some(day.at(23, 59, 59, 0).to_zoned_datetime(TimeZone::UTC).ok()?.timestamp())
    };
    typed.parse().ok().or_else(end_of_day).map(Some).ok_or_else(|| {
        Error::new(ErrorKind::Usage, format!("`{typed}` is not a date"))
            .with_hint("write the year, month and day, as in `--as-of 2021-03-01`")
    })
}

/// Bounds on the tools that build, of which the first that can be met counts.
pub(super) type BuildBounds = &'static [&'static [&'static str]];

/// Those for source that may be from before 2023, on Python 3.`minor`.
pub(super) fn build_bounds(is_old: bool, minor: u32) -> BuildBounds {
    // Later tools refuse the sloppy versions in old metadata, such as gym 0.21's, and then drop
    // `pkg_resources`. Cython 3 reads old source as Python 3. The oldest do not run on Python 3.12.
    const BOUNDS: [&[&str]; 3] =
        [&["setuptools<66", "wheel<0.39", "cython<3"], &["setuptools<81"], &[]];
    &BOUNDS[usize::from(!is_old || minor >= 12)..]
}
