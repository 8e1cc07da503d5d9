//! One batch of rows that differ in their kwargs, where the C interface has one map for a batch.

use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use envpull_sdk::{Command, DType, Description, Map, Value, abi};

use super::{CallError, Created, Handed, Instance, lend};

/// A batch for each run of rows with equal kwargs, after the row at which it begins.
struct Mixed {
    parts: Vec<(usize, Instance)>,
    columns: Vec<abi::Column>,
}

impl Instance {
    /// Creates a batch from the value of a `create` request, and gives its description.
    pub fn create(functions: abi::Environment, request: &Map) -> Result<(Self, Value), CallError> {
        match request.get("member_kwargs").and_then(Value::as_items) {
            Some(members @ [_, ..]) => create(functions, request, members),
            _ => Self::create_alike(functions, request),
        }
    }
}

/// Each row's own kwargs go over those of the request.
fn create(
    functions: abi::Environment,
    request: &Map,
    members: &[Value],
) -> Result<(Instance, Value), CallError> {
    let shared: Map = request.get("kwargs").and_then(Value::to).unwrap_or_default();
    let origin: usize = request.get("first").and_then(Value::to).unwrap_or(0);
    let plain = request.iter().filter(|entry| entry.0 != "member_kwargs");
    let mut request: Map = plain.map(|(key, value)| (key, value.clone())).collect();
    let (mut parts, mut first, mut described) = (Vec::new(), 0, Value::Null);
    for run in members.chunk_by(|a, b| a == b) {
        let mut kwargs = shared.clone();
        kwargs.extend(run[0].to::<Map>().unwrap_or_default());
        request = request.with("kwargs", kwargs).with("count", run.len());
        request.insert("first", origin + first);
        let (part, own) =
            Instance::create_alike(functions, &request).map_err(|it| it.after(first))?;
        if first == 0 {
            described = own;
        } else if Description::from_value(&own).ok() != Description::from_value(&described).ok() {
            return Err(
                CallError::new("environment", "its members differ in their spaces").after(first)
            );
        }
        parts.push((first, part));
        first += run.len();
    }
    if let Value::Map(fields) = &mut described {
        fields.remove(abi::DIVISIBLE);
    }
    let functions = abi::Environment {
        step: Some(step),
        render: Some(render),
        destroy: Some(destroy),
        copy: functions.copy.and(Some(copy)),
        attributes: functions.attributes.and(Some(attributes)),
        ..functions
    };
    let created = Created { functions, batch: boxed(parts), count: members.len() };
    Ok((Instance { created: Arc::new(created), handed: Handed::default() }, described))
}

impl CallError {
    /// As the failure of a part that begins at the row `first`.
    fn after(self, first: usize) -> Self {
        Self { row: Some(first.saturating_add(self.row.unwrap_or(0))), ..self }
    }
}

fn boxed(parts: Vec<(usize, Instance)>) -> NonNull<c_void> {
    NonNull::from(Box::leak(Box::new(Mixed { parts, columns: Vec::new() }))).cast()
}

/// `column`, from the row `first` on.
fn from_row(column: &abi::Column, first: usize) -> abi::Column {
    let size = DType::from_code(column.dtype).map_or(size_of::<abi::Value>(), DType::size);
    let skipped = if column.data.is_null() { 0 } else { first * column.width * size };
    abi::Column { data: column.data.wrapping_byte_add(skipped), ..*column }
}

unsafe extern "C" fn step(batch: *mut c_void, rows: *const abi::Rows, host: *const abi::Host) {
    // SAFETY: only `Instance` calls these functions, with a `Mixed`, valid rows for all of its parts,
    // and a host whose context is a `Handed`. Each part gets its own rows of every buffer.
    unsafe {
        let (Mixed { parts, columns }, rows) = (&mut *batch.cast(), &*rows);
        let handed = &mut *(*host).context.cast::<Handed>();
        for (first, part) in parts {
            let (first, count, mut working_on) = (*first, part.count(), abi::NO_ROW);
            let commands = abi::slice(rows.commands.add(first), count);
            if commands.iter().all(|&command| command == Command::Skip as u8) {
                continue;
            }
            columns.clear();
            for whole in [rows.actions, rows.observations, rows.infos] {
                columns.extend(
                    abi::slice(whole.items, whole.count).iter().map(|it| from_row(it, first)),
                );
            }
            let (actions, outputs) = columns.split_at(rows.actions.count);
            let (observations, infos) = outputs.split_at(rows.observations.count);
            rows.working_on.write_volatile(first);
            let stepped = part.step(&abi::Rows {
                count,
                commands: commands.as_ptr(),
                seeds: rows.seeds.add(first),
                actions: lend(actions),
                observations: lend(observations),
                infos: lend(infos),
                rewards: rows.rewards.add(first),
                terminated: rows.terminated.add(first),
                truncated: rows.truncated.add(first),
                agent_rewards: rows.agent_rewards.wrapping_add(first * rows.agent_count),
                agent_status: rows.agent_status.wrapping_add(first * rows.agent_count),
                working_on: &mut working_on,
                first: 0,
                ..*rows
            });
            if let Err(failure) = stepped {
                handed.failure = Some(failure.after(first));
                return;
            }
            let Handed { infos, observations, .. } = &mut part.handed;
            let moved = |row: usize| first.saturating_add(row);
            handed.infos.extend(infos.drain(..).map(|(row, info)| (moved(row), info)));
            handed.observations.extend(observations.drain(..).map(|it| (moved(it.0), it.1, it.2)));
        }
    }
}

/// The part that has `row`, and its own number for that row.
unsafe fn part_of<'a>(batch: *mut c_void, row: usize) -> (&'a Created, usize) {
    // SAFETY: as in `step`.
    let parts = unsafe { &(*batch.cast::<Mixed>()).parts };
    let (first, part) = &parts[parts.partition_point(|part| part.0 <= row) - 1];
    (&part.created, row - first)
}

unsafe extern "C" fn render(batch: *mut c_void, row: usize, host: *const abi::Host) {
    // SAFETY: as in `step`.
    unsafe {
        let (part, row) = part_of(batch, row);
        part.functions.render.inspect(|render| render(part.batch.as_ptr(), row, host));
    }
}

unsafe extern "C" fn attributes(
    batch: *mut c_void,
    row: usize,
    access: *const abi::Access,
    host: *const abi::Host,
) {
    // SAFETY: as in `step`.
    unsafe {
        let (part, row) = part_of(batch, row);
        part.functions.attributes.inspect(|offer| offer(part.batch.as_ptr(), row, access, host));
    }
}

unsafe extern "C" fn copy(batch: *const c_void, host: *const abi::Host) -> *mut c_void {
    // SAFETY: as in `step`.
    unsafe {
        let parts = (*batch.cast::<Mixed>()).parts.iter();
        match parts.map(|(first, part)| Ok((*first, part.copy()?))).collect() {
            Ok(parts) => boxed(parts).as_ptr(),
            Err(failure) => {
                (*(*host).context.cast::<Handed>()).failure = Some(failure);
                null_mut()
            }
        }
    }
}

unsafe extern "C" fn destroy(batch: *mut c_void) {
    // SAFETY: it came from `boxed`, and is not used again.
    drop(unsafe { Box::from_raw(batch.cast::<Mixed>()) });
}
