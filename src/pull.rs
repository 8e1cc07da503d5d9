//! A pull, from top to bottom. `pull`, `update`, `sync`, `derive` and `remove` each state a [`Plan`],
//! and [`Pull::apply`] carries it out:
//!
//! 1. [resolve](resolve::resolve) one version of each package.
//! 2. For each, after those that it depends on, [obtain](Pull::obtain) its build:
//!    1. [decide] to reuse one, to restore the lock's, or to build anew;
//!    2. [fetch](sources::fetch) its code;
//!    3. [build](Task::run) it aside;
//!    4. [name](names::give) its ids;
//!    5. [probe](probe::build) them.
//! 3. [Retain](retain::keep_dropped) the old builds of ids that were dropped.
//! 4. [Compare](compare::compare_builds) each id that both locks have.
//! 5. [Commit](Pull::commit) the new lock.
//!
//! Until the last step, nothing that `make` reads has changed.

pub(crate) mod advice;
mod change;
mod compare;
mod conflict;
mod decide;
mod kinds;
mod ledger;
mod names;
mod plan;
mod probe;
mod project_file;
mod resolve;
mod retain;
pub(crate) mod scope;
mod sources;
pub(crate) mod transaction;

use envpull_fetch::kinds::Task;
use envpull_fetch::{Fetcher, Job};
use envpull_package::draft::Draft;
use envpull_package::lock::{Lock, Package};
use envpull_python::install;
use envpull_store::Record;
use tempfile::TempDir;

use self::decide::{Decision, Recheck, decide};
use self::ledger::Ledger;
use self::resolve::Chosen;
use self::scope::{Installed, Scope};
use self::transaction::Snapshot;
use crate::registry::Catalog;
use crate::{Progress, Registry, Result};

pub use self::change::{Change, Outcome};
pub(crate) use self::plan::Plan;
pub(crate) use self::scope::Probe;

pub(crate) struct Pull<'a> {
    registry: &'a Registry,
    job: &'a Job,
    pub(crate) fetcher: Fetcher<'a>,
}

impl<'a> Pull<'a> {
    pub(crate) fn new(registry: &'a Registry, job: &'a Job) -> Self {
        Self {
            registry,
            job,
            fetcher: Fetcher::new(job, registry.project(), install::named_repository),
        }
    }

    /// Changes the registry whole or not at all, beside any number of other changes.
    ///
    /// Builds take long, so the steps first run with no lock held. If another change lands
    /// meanwhile, they run again under the lock, and find their builds in the store.
    pub(crate) fn apply<'p>(
        &self,
        plan: impl Fn(&Snapshot) -> Result<Plan<'p>>,
    ) -> Result<(Catalog, Vec<Change>)> {
        let run = |state: &Snapshot| self.run(&plan(state)?, &state.old_lock());
        let _activity = transaction::begin(self.job)?;
        let first = Snapshot::read(self.registry, &self.job.progress)?;
        let ledger = run(&first)?;
        if first.holds(&ledger.catalog.lock) {
            return self.commit(ledger, None);
        }
        let _alone = transaction::exclude_others(self.registry, self.job)?;
        let now = Snapshot::read(self.registry, &Progress::default())?;
        let ledger = if now == first { ledger } else { run(&now)? };
        self.commit(ledger, Some(&now))
    }

    /// Every step but the last.
    pub(crate) fn run(&self, plan: &Plan, old: &Lock) -> Result<Ledger> {
        let Plan { wanted, pinned, unlocked, merged, .. } = plan;
        let chosen = resolve::resolve(&self.fetcher, &wanted.requested, pinned, unlocked, merged)?;
        let (needed, mut ledger) = (plan.needed_among(&chosen), Ledger::new(plan, old, &chosen));
        let restore = |package: &Package, scope: &Scope| {
            self.obtain(&Chosen::Locked(package.clone().into()), Recheck::AsLocked, scope)
        };

        for chosen in chosen {
            let draft = chosen.draft();
            let key = draft.source.key();
            if let (Chosen::Locked(package), false) = (&chosen, needed.contains(&key)) {
                ledger.keep(package);
                continue;
            }
            let (scope, previous) = (self.scope(&ledger, plan), ledger.previous(&key));
            let bases = retain::restore_bases(previous, &chosen, old, &scope, &restore)?;
            plan.refuse_moved_tag(previous, &draft, &self.fetcher)?;
            let recheck = plan.recheck(&draft, self.registry.project());
            let mut installed = self.obtain(&chosen, recheck, &scope)?;
            let renew = ledger.is_replaced_by(&installed.package, self.registry.project())
                || (plan.accept_changes && unlocked.contains(&key));
            compare::keep_samples(&scope, &mut installed, renew, plan.accept_changes)?;
            ledger.changes.extend(bases);
            ledger.enter(installed, self.registry.project());
        }

        retain::keep_dropped(&mut ledger, &self.job.progress);
        names::check_lock(&ledger.catalog.lock, self.registry)?;
        if plan.verifies {
            let (retained, changes) =
                retain::restore_all(plan, &self.scope(&ledger, plan), &restore)?;
            ledger.catalog.lock.retained = retained;
            ledger.changes.extend(changes);
        }
        (plan.veto)(&ledger.catalog.lock)?;
        let scope = self.scope(&ledger, plan);
        plan.derived_to_probe.iter().try_for_each(|id| probe::derived(id, &scope))?;
        if ledger.catalog.lock != *old && !plan.accept_changes {
            compare::compare_builds(&scope, old, &restore)?;
        }
        if ledger.catalog.lock != *old && self.registry.project().is_some() {
            install::add_hashes(&self.fetcher, &mut ledger.catalog.lock)?;
        }
        ledger.report_removed(&self.job.progress);
        Ok(ledger)
    }

    /// The build of one package.
    fn obtain(&self, chosen: &Chosen, recheck: Recheck, scope: &Scope) -> Result<Installed> {
        let decide = |warnings| decide(chosen, recheck, scope, &self.fetcher, warnings);
        let quiet = Progress::default();
        if let Decision::Reuse(installed) = decide(&quiet)? {
            return Ok(*installed);
        }
        // Another process may have built it while this one waited.
        let _alone = self.job.store.lock(&scope.draft_name(&chosen.draft()), &self.job.progress)?;
        let (draft, locked) = match decide(&self.job.progress)? {
            Decision::Reuse(installed) => return Ok(*installed),
            Decision::Restore(locked) => (Draft::from(locked), Some(locked)),
            Decision::Build(draft) => (*draft, None),
        };

        let checkout = sources::fetch(&self.fetcher, &draft)?;
        let stale = advice::StaleTag { draft: &draft, scope, fetcher: &self.fetcher };
        let builder = kinds::of(&checkout, &draft.source.name());
        let builder = builder.map_err(|error| stale.explain(error))?;
        let command = &advice::command(&draft, scope);
        if !builder.registers_ids() {
            names::check_manifest(&draft, &checkout.manifest, scope)?;
        } else if locked.is_none() {
            names::check_source(&draft, &checkout, builder, scope)?;
        }

        let staged = self.job.store.scratch()?;
        let out = &staged.path().to_owned();
        let task = Task {
            fetcher: &self.fetcher,
            draft: &draft,
            checkout: &checkout,
            pins: locked.map(|locked| &locked.pins),
            trial: &probe::trial(&draft, &checkout.manifest, out, scope),
            out,
            command,
        };
        let made = task.run(builder).map_err(|error| stale.explain(checkout.explain(error)));
        let (mut record, own_name) = made?;
        if locked.is_none() {
            stale.warn();
        }

        let built = match names::give(&draft, own_name.as_deref(), &mut record) {
            Err(refusal) if advice::offers_adoption(&refusal) => {
                // Nothing names it, so the refusal stands however this ends.
                self.keep_for_adoption(&draft, own_name.as_deref(), staged, record, scope).ok();
                return Err(advice::on_refusal(refusal, &draft, scope));
            }
            built => built?,
        };
        let build = probe::build(&built, out, record, scope)?;
        let package = locked.map_or(Ok(built), |locked| names::as_locked(locked, &build.record))?;
        let package = names::claim(package, scope)?;

        let name = scope.build_name(&package);
        if locked.is_none() {
            self.job.store.note_draft(&scope.draft_name(&draft), &name)?;
        }
        // An editable package's build keeps its name through every edit, so the old lock uses it.
        if package.options.editable && recheck != Recheck::AsLocked && self.job.store.has(&name) {
            return Ok(Installed { package, build, is_new: true, staged: Some(staged) });
        }
        let build = self.job.store.commit(staged, build.record, &name)?;
        Ok(Installed { package, build, is_new: true, staged: None })
    }

    /// Stores a build whose ids were refused as the one that `--adopt` would make.
    fn keep_for_adoption(
        &self,
        draft: &Draft,
        own_name: Option<&str>,
        staged: TempDir,
        mut record: Record,
        scope: &Scope,
    ) -> Result<()> {
        let mut adopted = draft.clone();
        adopted.options.adopt = true;
        let package = names::give(&adopted, own_name, &mut record)?;
        let (store, name) = (&self.job.store, scope.build_name(&package));
        if !store.has(&name) {
            let build = probe::build(&package, staged.path(), record, scope)?;
            store.commit(staged, build.record, &name)?;
        }
        store.note_draft(&scope.draft_name(&adopted), &name)
    }

    /// Puts editable builds in place, and the lock in that of `replaced`.
    fn commit(
        &self,
        ledger: Ledger,
        replaced: Option<&Snapshot>,
    ) -> Result<(Catalog, Vec<Change>)> {
        self.job.progress.check_interrupt()?;
        let Ledger { mut catalog, mut changes, staged, .. } = ledger;
        change::advise_on_trust(&mut changes, &catalog.lock, self.registry)?;
        for (name, folder) in staged {
            let build =
                catalog.staged.remove(&name).expect("each folder was entered with its build");
            self.job.store.commit(folder, build.record, &name)?;
        }
        replaced.map(|state| state.write(self.registry, &catalog.lock)).transpose()?;
        Ok((catalog, changes))
    }

    fn scope<'b>(&'b self, ledger: &'b Ledger, plan: &'b Plan) -> Scope<'b> {
        Scope {
            registry: self.registry,
            job: self.job,
            catalog: &ledger.catalog,
            probe: plan.probe,
            requested: &plan.wanted.requested,
        }
    }
}
