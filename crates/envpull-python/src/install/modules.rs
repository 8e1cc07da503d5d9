//! Which distribution provides a module. No name is ever guessed from an import: it is in
//! `modules.txt`, or the package itself has given it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::requirement::{Requirement, normalise};

/// How readily a module that the package does not declare is installed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tier {
    Eager,
    Common,
    Large,
}

static TABLE: LazyLock<BTreeMap<&str, (Tier, Vec<Requirement>)>> = LazyLock::new(|| {
    let (mut table, mut tier) = (BTreeMap::new(), Tier::Eager);
    for line in include_str!("modules.txt").lines().filter(|line| !line.starts_with('#')) {
        match line {
            "" | "[eager]" => {}
            "[common]" => tier = Tier::Common,
            "[large]" => tier = Tier::Large,
            _ => {
                let (module, providers) = line.split_once(' ').unwrap_or((line, line));
                table
                    .insert(module, (tier, providers.split(' ').map(Requirement::known).collect()));
            }
        }
    }
    table
});

pub(super) fn tier(module: &str) -> Option<Tier> {
    TABLE.get(module).map(|row| row.0)
}

/// The distributions that are known to provide `module`, best first.
pub(super) fn providers(module: &str) -> &'static [Requirement] {
    TABLE.get(module).map_or(&[], |row| &row.1)
}

/// Whether the table says what this distribution provides.
pub(super) fn is_known(name: &str) -> bool {
    TABLE.values().flat_map(|row| &row.1).any(|provider| provider.name == name)
}

/// The one of a package's own `requirements` that provides `module`.
pub(super) fn among<'a>(requirements: &'a [Requirement], module: &str) -> Option<&'a Requirement> {
    let name = normalise(module);
    let usual =
        ["#", "py#", "py-#", "python-#", "#-py", "#-python"].map(|it| it.replace('#', &name));
    requirements.iter().find(|it| match providers(module) {
        [] => usual.contains(&it.name),
        known => known.iter().any(|provider| provider.name == it.name),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_comes_from_the_table_or_from_the_package() {
        let first = |module| providers(module).first().map(Requirement::brief);
        assert_eq!(first("sklearn").unwrap(), "scikit-learn");
        assert_eq!(first("typing_extensions").unwrap(), "typing-extensions");
        assert_eq!(first("utils"), None);
        let tiers = ["cv2", "pytz", "torch"].map(|module| tier(module).unwrap());
        assert_eq!(tiers, [Tier::Eager, Tier::Common, Tier::Large]);

        let own = ["yaml", "PyYAML<6", "My-Engine", "PyShapes"].map(Requirement::known);
        let found = ["yaml", "my_engine", "shapes", "utils"].map(|module| among(&own, module));
        assert_eq!(found, [Some(&own[1]), Some(&own[2]), Some(&own[3]), None]);
    }
}
