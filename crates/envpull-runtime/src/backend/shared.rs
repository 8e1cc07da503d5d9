//! The buffers that a host shares with one worker. The worker may write anything there at any time,
//! so the host only ever copies bytes in and out, and makes no reference to them.

use std::fs::File;
use std::io;

use envpull_sdk::{AgentStatus, Array, Command, Description, Map, Space, abi};
use memmap2::{MmapOptions, MmapRaw};

use super::rows::{Cells, Columns, Rows};

/// Where one buffer starts, and how many bytes each row has.
#[derive(Clone, Copy)]
struct Buffer {
    offset: usize,
    stride: usize,
}

pub(super) struct Shared {
    memory: MmapRaw,
    working_on: Buffer,
    commands: Buffer,
    seeds: Buffer,
    rewards: Buffer,
    terminated: Buffer,
    truncated: Buffer,
    agent_rewards: Buffer,
    agent_status: Buffer,
    actions: Vec<Option<Buffer>>,
    observations: Vec<Option<Buffer>>,
    infos: Vec<Option<Buffer>>,
}

impl Shared {
    /// Lays out `file` for `count` rows. The caller has checked that they fit in memory.
    pub(super) fn new(file: &File, description: &Description, count: usize) -> io::Result<Self> {
        let mut size = 0;
        let mut place = |stride: usize| {
            let offset = size;
            size += (stride * count).next_multiple_of(64);
            Buffer { offset, stride }
        };
        let agents = description.agents.len();
        let [
            working_on,
            commands,
            seeds,
            rewards,
            terminated,
            truncated,
            agent_rewards,
            agent_status,
        ] = [8, 1, 8, 8, 1, 1, 8 * agents, agents].map(&mut place);
        let mut columns = |space: &Space| {
            let strides = space.leaves().into_iter().map(|leaf| {
                leaf.space.layout().and_then(|(dtype, shape)| Array::size_of(dtype, shape))
            });
            strides.map(|stride| stride.map(&mut place)).collect()
        };
        let actions = columns(&description.action_space);
        let observations = columns(&description.observation_space);
        let infos = columns(&description.info_space);
        if file.metadata()?.len() < size as u64 {
            file.set_len(size as u64)?;
        }
        let memory = MmapOptions::new().len(size).map_raw(file)?;
        Ok(Self {
            memory,
            working_on,
            commands,
            seeds,
            rewards,
            terminated,
            truncated,
            agent_rewards,
            agent_status,
            actions,
            observations,
            infos,
        })
    }

    /// The same layout and contents, in the empty `file`.
    pub(super) fn duplicate(&self, file: &File) -> io::Result<Self> {
        file.set_len(self.size() as u64)?;
        let memory = MmapOptions::new().len(self.size()).map_raw(file)?;
        // SAFETY: both mappings have this length, and neither file can shrink.
        unsafe { memory.as_mut_ptr().copy_from_nonoverlapping(self.memory.as_ptr(), self.size()) }
        let Self { actions, observations, infos, .. } = self;
        let [actions, observations, infos] = [actions, observations, infos].map(Vec::clone);
        Ok(Self { memory, actions, observations, infos, ..*self })
    }

    /// Leaves out the first `rows`. The others stay where they are.
    pub(super) fn skip(&mut self, rows: usize) {
        let Self { commands, seeds, rewards, terminated, truncated, .. } = self;
        let fixed = [commands, seeds, rewards, terminated, truncated];
        let by_agent = [&mut self.agent_rewards, &mut self.agent_status];
        let columns = [&mut self.actions, &mut self.observations, &mut self.infos];
        let all = fixed.into_iter().chain(by_agent).chain(columns.into_iter().flatten().flatten());
        all.for_each(|buffer| buffer.offset += rows * buffer.stride);
    }

    /// Appends what a step reads here, each part after its `u32` offset and length.
    pub(super) fn note_inputs(&self, rows: &mut Rows, out: &mut Vec<u8>) {
        fn note(out: &mut Vec<u8>, place: Buffer, rows: usize, bytes: impl Iterator<Item = u8>) {
            out.extend(
                [place.offset, rows * place.stride]
                    .map(|it| (it as u32).to_le_bytes())
                    .as_flattened(),
            );
            out.extend(bytes);
        }
        let count = rows.commands.len();
        note(out, self.commands, count, rows.commands.iter().map(|&command| command as u8));
        if rows.commands.contains(&Command::SeedAndReset) {
            note(out, self.seeds, count, rows.seeds.iter().flat_map(|seed| seed.to_ne_bytes()));
        }
        for (place, cells) in self.actions.iter().zip(rows.actions.iter_mut()) {
            if let (Some(place), Cells::Bytes(bytes)) = (place, cells) {
                note(out, *place, count, bytes.iter().copied());
            }
        }
    }

    /// Where a frame's pixels start in the file.
    pub(super) fn size(&self) -> usize {
        self.memory.len()
    }

    /// The value of the `attach` request, without `spin`.
    pub(super) fn to_request(&self) -> Map {
        let offsets = |places: &[Option<Buffer>]| -> Vec<_> {
            places.iter().map(|place| place.map(|place| place.offset)).collect()
        };
        Map::new()
            .with("size", self.size())
            .with("working_on", self.working_on.offset)
            .with("commands", self.commands.offset)
            .with("seeds", self.seeds.offset)
            .with("rewards", self.rewards.offset)
            .with("terminated", self.terminated.offset)
            .with("truncated", self.truncated.offset)
            .with("agent_rewards", self.agent_rewards.offset)
            .with("agent_status", self.agent_status.offset)
            .with("actions", offsets(&self.actions))
            .with("observations", offsets(&self.observations))
            .with("infos", offsets(&self.infos))
    }

    /// The row that the worker last said it was working on.
    pub(super) fn working_on(&self) -> usize {
        usize::from_ne_bytes(self.get(self.working_on.offset))
    }

    /// Copies in all that a step reads.
    pub(super) fn write_inputs(&mut self, rows: &mut Rows) {
        self.put(self.working_on, &[abi::NO_ROW]);
        self.put(self.commands, rows.commands);
        self.put(self.seeds, rows.seeds);
        self.put(self.rewards, rows.rewards);
        self.put(self.terminated, rows.terminated);
        self.put(self.truncated, rows.truncated);
        self.put(self.agent_rewards, rows.agent_rewards);
        for (place, cells) in self.actions.iter().zip(rows.actions.iter_mut()) {
            if let (Some(place), Cells::Bytes(bytes)) = (place, cells) {
                self.put(*place, bytes);
            }
        }
    }

    /// Copies out the results of the rows that were not skipped.
    pub(super) fn read_results(&self, rows: &mut Rows) {
        let mut first = 0;
        for run in rows.commands.chunk_by(|a, b| (*a == Command::Skip) == (*b == Command::Skip)) {
            let played = first..first + run.len();
            first = played.end;
            if run[0] == Command::Skip {
                continue;
            }
            self.read_columns(&self.observations, &mut rows.observations, &played);
            self.read_columns(&self.infos, &mut rows.infos, &played);
            for cell in played.start * rows.agents..played.end * rows.agents {
                rows.agent_rewards[cell] =
                    f64::from_ne_bytes(self.get(self.agent_rewards.offset + 8 * cell));
                let [bits] = self.get(self.agent_status.offset + cell);
                rows.agent_status[cell] = AgentStatus::from_bits(bits);
            }
            for row in played {
                rows.rewards[row] = f64::from_ne_bytes(self.get(self.rewards.offset + 8 * row));
                rows.terminated[row] = self.get(self.terminated.offset + row) != [0];
                rows.truncated[row] = self.get(self.truncated.offset + row) != [0];
            }
        }
    }

    fn read_columns(
        &self,
        places: &[Option<Buffer>],
        columns: &mut Columns,
        rows: &std::ops::Range<usize>,
    ) {
        for (place, cells) in places.iter().zip(columns.iter_mut()) {
            if let (Some(Buffer { offset, stride }), Cells::Bytes(bytes)) = (place, cells) {
                self.read(
                    offset + rows.start * stride,
                    &mut bytes[rows.start * stride..rows.end * stride],
                );
            }
        }
    }

    fn get<const N: usize>(&self, offset: usize) -> [u8; N] {
        let mut bytes = [0; N];
        self.read(offset, &mut bytes);
        bytes
    }

    fn read(&self, offset: usize, bytes: &mut [u8]) {
        assert!(offset + bytes.len() <= self.size());
        // SAFETY: the range lies in the mapping, the file cannot shrink, and any bytes are valid.
        unsafe {
            self.memory.as_ptr().add(offset).copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len())
        }
    }

    fn put<T: Copy>(&self, place: Buffer, items: &[T]) {
        let length = size_of_val(items);
        assert!(place.offset + length <= self.size());
        // SAFETY: the range lies in the mapping, and the file cannot shrink.
        unsafe {
            self.memory
                .as_mut_ptr()
                .add(place.offset)
                .copy_from_nonoverlapping(items.as_ptr().cast(), length)
        }
    }
}
