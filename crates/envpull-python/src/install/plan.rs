//! The rules for choosing a package's dependencies. They are keyed by era and by dependency, and
//! never by the package itself.

use std::collections::BTreeSet;

use envpull_base::{Error, ErrorKind, Result};
use envpull_package::python::Era;
use envpull_package::request::BuildOptions;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::requirement::Requirement;

/// The last Python with `distutils`, `imp` and wheels for NumPy 1 that old packages can live with.
pub(super) const BRIDGE_PYTHON: u32 = 11;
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

/// Modules that packages import without declaring them, with the distributions that provide each.
/// The first is the one to install. No other name is ever guessed from an import.
const PROVIDERS: [(&str, &[&str]); 18] = [
    ("gym", &["gym"]),
    ("gymnasium", &["gymnasium"]),
    ("pettingzoo", &["pettingzoo"]),
    ("numpy", &["numpy"]),
    ("scipy", &["scipy"]),
    ("pandas", &["pandas"]),
    ("matplotlib", &["matplotlib"]),
    ("networkx", &["networkx"]),
    ("imageio", &["imageio"]),
    ("six", &["six"]),
    ("yaml", &["pyyaml"]),
    ("PIL", &["pillow"]),
    ("pkg_resources", &["setuptools<81"]),
    ("pyglet", &["pyglet<2"]),
    ("Box2D", &["box2d>=2.3.10", "box2d-py", "box2d-kengz"]),
    ("pygame", &["pygame", "pygame-ce"]),
    (
        "cv2",
        &[
            "opencv-python-headless",
            "opencv-python",
            "opencv-contrib-python",
            "opencv-contrib-python-headless",
        ],
    ),
    ("doom_py", &["doom-py", "vizdoom"]),
];

pub(super) fn providers(module: &str) -> Vec<Requirement> {
    let row = PROVIDERS.iter().find(|row| row.0 == module);
    row.into_iter().flat_map(|row| row.1).map(|text| Requirement::known(text)).collect()
}

/// One way to choose a package's dependencies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum DependencyPlan {
    /// The last gym, with the bridge, and today's versions of the rest.
    Bridged,
    /// What the package declares, as it was at a date, on the Python of that time.
    OfItsDay(Timestamp),
    /// What the package declares, as it is now.
    Today,
    /// As `Bridged` or `Today`, without the package's bounds on versions.
    Loosened,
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
        let of_its_day = date.map(Self::OfItsDay);
        let plans = match era {
            Era::Gym => {
                [Some(Self::Bridged), of_its_day.or(Some(Self::Today)), Some(Self::Loosened)]
            }
            Era::Gymnasium => [of_its_day, Some(Self::Today), Some(Self::Loosened)],
        };
        Ok(plans.into_iter().flatten().collect())
    }

    /// The date after which releases are left out.
    pub(super) fn date(self) -> Option<Timestamp> {
        match self {
            Self::OfItsDay(date) | Self::Exact(Some(date)) => Some(date),
            _ => None,
        }
    }

    pub(super) fn is_exact(self) -> bool {
        matches!(self, Self::Exact(_))
    }

    pub(super) fn bridges(self, era: Era) -> bool {
        era == Era::Gym && matches!(self, Self::Bridged | Self::Loosened)
    }

    pub(super) fn describe(self) -> String {
        match (self, self.date()) {
            (_, Some(date)) => format!("the dependencies of {}", date.strftime("%F")),
            (Self::Bridged, _) => "gym 0.26 and the bridge".into(),
            (Self::Loosened, _) => "its version bounds dropped".into(),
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

/// Bounds on the tools that build source from before `date` on Python 3.`minor`, best first.
pub(super) fn build_bounds(
    date: Option<Timestamp>,
    minor: u32,
) -> &'static [&'static [&'static str]] {
    // Later tools refuse the sloppy versions in old metadata, such as gym 0.21's, and then drop
    // `pkg_resources`. The oldest do not run on Python 3.12.
    const BOUNDS: [&[&str]; 3] = [&["setuptools<66", "wheel<0.39"], &["setuptools<81"], &[]];
    let is_old = date.is_some_and(|date| date.to_zoned_datetime(TimeZone::UTC).year() < 2023);
    &BOUNDS[usize::from(!is_old || minor >= 12)..]
}
