//! Merges two branches' versions of a project, entry by entry.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::definition::Definition;
use super::lock::{Lock, Package};
use super::request::{Request, Requests};
use super::source::{Source, tag_version};
use super::wanted::Wanted;

pub struct MergedLock {
    pub lock: Lock,
    /// The keys of the packages about which the two sides differ.
    pub differing: HashSet<String>,
    /// The pins that gave way where both sides had changed a package.
    pub overruled: Vec<Package>,
}

/// What a lock says of one source. The pin is known to meet only the request beside it.
#[derive(Clone, Default, PartialEq)]
struct MergedPin {
    request: Option<(String, Request)>,
    package: Option<Package>,
}

/// Every pin that either side has. Where both changed one, that which `wanted` asks for stays, or
/// else the higher version.
pub fn merge_locks(
    base: Option<Lock>,
    ours: Lock,
    theirs: Lock,
    wanted: Option<&Wanted>,
) -> MergedLock {
    let sides = [base.as_ref(), Some(&ours), Some(&theirs)];
    let (entries, mut overruled) = (sides.map(|lock| lock.map(by_source)), Vec::new());
    let merged = merge(&entries, |_, ours, theirs| {
        let rank = |it: &MergedPin| {
            let is_wanted = match (&it.request, wanted) {
                (Some((name, request)), Some(wanted)) => {
                    wanted.requested.get(name) == Some(request)
                }
                _ => false,
            };
            (is_wanted, it.package.as_ref().and_then(|it| tag_version(it.version.as_deref()?)))
        };
        let (kept, other) = if rank(theirs) > rank(ours) { (theirs, ours) } else { (ours, theirs) };
        overruled.extend(other.package.clone());
        kept.clone()
    });
    let mut lock = Lock { requested: Requests::new(), packages: Vec::new(), ..ours.clone() };
    let mut differing = HashSet::new();
    let [_, one, other] = entries.map(Option::unwrap_or_default);
    for key in one.keys().chain(other.keys()).collect::<BTreeSet<_>>() {
        let kept = merged.get(key).cloned().unwrap_or_default();
        // What one side removed, the other may have come to depend on. The resolver drops the rest.
        let any = || one.get(key).or(other.get(key))?.package.clone();
        lock.packages.extend(kept.package.or_else(any));
        lock.requested.extend(kept.request);
        differing.extend(Some(key.clone()).filter(|key| one.get(key) != other.get(key)));
    }

    let retained = sides.map(|lock| {
        let packages = lock?.retained.iter();
        Some(
            packages
                .flat_map(|it| it.ids.iter().map(|id| (id.clone(), it.build_name(None))))
                .collect(),
        )
    });
    let mut holders = merge(&retained, |_, ours: &String, _| ours.clone());
    lock.retained = ours.retained.iter().chain(&theirs.retained).cloned().collect();
    for package in &mut lock.retained {
        let name = package.build_name(None);
        package.ids.retain(|id| holders.get(id) == Some(&name) && holders.remove(id).is_some());
    }
    let derived = sides.map(|lock| Some(by_id(&lock?.derived)));
    lock.derived = merge(&derived, |_, ours, _| ours.clone()).into_values().collect();
    lock.unknown.extend(theirs.unknown.into_iter().filter(|it| !ours.unknown.contains_key(&it.0)));
    lock.sort();
    MergedLock { lock, differing, overruled }
}

/// What either side asks for, or else the name of something that they have changed differently.
pub fn merge_wanted(
    base: Option<&Wanted>,
    ours: &Wanted,
    theirs: &Wanted,
) -> Result<Wanted, String> {
    let (sides, mut disputed) = ([base, Some(ours), Some(theirs)], None);
    let requested = merge(&sides.map(|it| Some(it?.requested.clone())), |name, ours, _| {
        disputed = Some(name.clone());
        ours.clone()
    });
    let derived = merge(&sides.map(|it| Some(by_id(&it?.derived))), |id, ours, _| {
        disputed = Some(id.clone());
        ours.clone()
    });
    let mut derived: Vec<_> = derived.into_values().collect();
    derived.sort_by_cached_key(Definition::links);
    disputed.map_or(Ok(Wanted { requested, derived }), Err)
}

/// Merges the base's entries, if they are known, ours and theirs. A change beats a removal, and
/// `choose` settles two changes.
fn merge<K: Ord + Clone, V: PartialEq + Clone>(
    sides: &[Option<BTreeMap<K, V>>; 3],
    mut choose: impl FnMut(&K, &V, &V) -> V,
) -> BTreeMap<K, V> {
    let keys: BTreeSet<_> = sides.iter().flatten().flat_map(BTreeMap::keys).collect();
    let entry = |key: &K| {
        let value = match sides.each_ref().map(|side| side.as_ref()?.get(key)) {
            [base, same, other] | [base, other, same] if base == same => other?.clone(),
            [_, Some(ours), Some(theirs)] if ours != theirs => choose(key, ours, theirs),
            [_, ours, theirs] => ours.or(theirs)?.clone(),
        };
        Some((key.clone(), value))
    };
    keys.into_iter().filter_map(entry).collect()
}

fn by_source(lock: &Lock) -> BTreeMap<String, MergedPin> {
    let mut entries = BTreeMap::<_, MergedPin>::new();
    for (name, request) in lock.requested.clone() {
        let key = name.parse().map_or(name.clone(), |source: Source| source.key());
        entries.entry(key).or_default().request = Some((name, request));
    }
    for package in &lock.packages {
        entries.entry(package.source.key()).or_default().package = Some(package.clone());
    }
    entries
}

fn by_id(envs: &[Definition]) -> BTreeMap<String, Definition> {
    envs.iter().map(|env| (env.id.clone(), env.clone())).collect()
}
