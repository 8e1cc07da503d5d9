//! A lock that has been read whole, with its ids indexed.

use std::collections::HashMap;

use envpull_package::id::EnvId;
use envpull_package::lock::{Holder, Lock};
use envpull_store::Build;

/// The longest chain of bases.
pub(crate) const MAX_BASES: usize = 64;

pub(crate) struct Catalog {
    pub(crate) lock: Lock,
    /// Builds that stand in for the store's of the same names.
    pub(crate) staged: HashMap<String, Build>,
    places: HashMap<EnvId, Place>,
}

#[derive(Clone, Copy)]
enum Place {
    Package(usize),
    Retained(usize),
    Derived(usize),
}

impl Catalog {
    pub(crate) fn new(lock: Lock) -> Self {
        let mut places = HashMap::new();
        let retained: fn(usize) -> Place = Place::Retained;
        for (packages, place) in [(&lock.retained, retained), (&lock.packages, Place::Package)] {
            for (at, package) in packages.iter().enumerate() {
                places.extend(package.ids.iter().map(|id| (id.clone(), place(at))));
            }
        }
        let derived = lock.derived.iter().enumerate();
        places.extend(derived.filter_map(|(at, env)| Some((env.links()?.0, Place::Derived(at)))));
        Self { lock, staged: HashMap::new(), places }
    }

    pub(crate) fn holder(&self, id: &EnvId) -> Option<Holder<'_>> {
        Some(match *self.places.get(id)? {
            Place::Package(at) => Holder::Package(&self.lock.packages[at]),
            Place::Retained(at) => Holder::Package(&self.lock.retained[at]),
            Place::Derived(at) => Holder::Derived(&self.lock.derived[at]),
        })
    }
}
