//! A maze. The agent sees the whole grid, and moves up, right, down or left.

mod grid;

use envpull_sdk::{
    Config, Context, Description, Env, Frame, Observation, RenderMode, Result, Space, Step,
};

use crate::grid::{AGENT, FLOOR, GOAL, Grid, WALL};

#[derive(Clone)]
struct Maze {
    grid: Grid,
    /// A maze from a file stays as it is. Any other is carved anew in each episode.
    is_fixed: bool,
    position: usize,
    render_mode: Option<RenderMode>,
}

impl Env for Maze {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        let size = config.get("size", 4)?;
        let map: Option<String> = config.get("map", None)?;
        let grid = match &map {
            Some(path) => Grid::load(&config.assets().join(path))?,
            None => Grid::square(size)?,
        };
        Ok(Self {
            position: grid.start,
            grid,
            is_fixed: map.is_some(),
            render_mode: config.render_mode(),
        })
    }

    fn describe(&self) -> Description {
        let grid = Space::boxed(FLOOR, AGENT, &[self.grid.height, self.grid.width]);
        Description::new(grid, Space::discrete(4))
            .rendering(&[RenderMode::RgbArray, RenderMode::Ansi], 10.0)
    }

    fn reset(&mut self, context: &mut Context) -> Result<()> {
        if !self.is_fixed {
            self.grid.carve(context.rng());
            // The cell where the agent stood may be a wall now.
            self.position = self.grid.start;
        }
        self.move_to(self.grid.start);
        Ok(())
    }

    fn step(&mut self, action: &i64, _: &mut Context) -> Result<Step> {
        let ahead = self.grid.beside(self.position, *action as usize);
        if let Some(open) = ahead.filter(|&cell| self.grid.cells[cell] != WALL) {
            self.move_to(open);
        }
        let arrived = self.position == self.grid.goal;
        Ok(Step::reward(if arrived { 1.0 } else { -0.01 }).terminated(arrived))
    }

    fn observe(&self) -> impl Observation {
        &self.grid.cells
    }

    fn render(&mut self) -> Result<Frame> {
        match self.render_mode {
            Some(RenderMode::Ansi) => Ok(self.grid.to_text()),
            _ => self.grid.to_pixels(),
        }
    }
}

impl Maze {
    fn move_to(&mut self, cell: usize) {
        self.grid.cells[self.position] = FLOOR;
        self.grid.cells[self.grid.goal] = GOAL;
        self.grid.cells[cell] = AGENT;
        self.position = cell;
    }
}

envpull_sdk::export!(Maze);
