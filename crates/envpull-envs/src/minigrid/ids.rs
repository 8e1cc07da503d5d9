//! The ids, under the original's names.

use envpull_sdk::{Map, Value, abi};

use super::MiniGrid;
use crate::values::tuple;
use crate::{CoreEnv, MINIGRID};

const DESCRIPTION: &str = "Turn left (0) or right (1), go forward (2), pick up (3), drop (4), \
    toggle a door or a box (5) or say that you are done (6), seeing your direction, the mission, \
    and the object, colour and state of 7 by 7 cells ahead. Success earns 1, less up to 0.9 for \
    the steps that it took.";

/// Takes each task with its summary, and then each of its ids with its kwargs.
macro_rules! ids {
    ($($task:ident $summary:literal { $($name:literal ($($key:ident = $value:expr),*))+ })+) => {
        &[$($(CoreEnv {
            name: concat!("MiniGrid-", $name),
            environment: abi::cloneable::<MiniGrid, _>("MiniGrid\0"),
            kwargs: || Map::new().with("task", stringify!($task))$(.with(stringify!($key), $value))*,
            max_episode_steps: None,
            reward_threshold: None,
            group: MINIGRID,
            summary: $summary,
            description: DESCRIPTION,
        },)+)+]
    };
}

pub(crate) const IDS: &[CoreEnv] = ids! {
    BlockedUnlockPickup "Move a ball out of the way, unlock a door and pick up the box behind it." {
        "BlockedUnlockPickup-v0" ()
    }
    Crossing "Reach the goal through the one gap in each of several walls or streams of lava." {
        "LavaCrossingS9N1-v0" (size = 9, num_crossings = 1)
        "LavaCrossingS9N2-v0" (size = 9, num_crossings = 2)
        "LavaCrossingS9N3-v0" (size = 9, num_crossings = 3)
        "LavaCrossingS11N5-v0" (size = 11, num_crossings = 5)
        "SimpleCrossingS9N1-v0" (size = 9, num_crossings = 1, obstacle_type = "wall")
        "SimpleCrossingS9N2-v0" (size = 9, num_crossings = 2, obstacle_type = "wall")
        "SimpleCrossingS9N3-v0" (size = 9, num_crossings = 3, obstacle_type = "wall")
        "SimpleCrossingS11N5-v0" (size = 11, num_crossings = 5, obstacle_type = "wall")
    }
    DistShift "Reach the goal past two strips of lava, one of which differs between the ids." {
        "DistShift1-v0" (strip2_row = 2)
        "DistShift2-v0" (strip2_row = 5)
    }
    DoorKey "Pick up a key, unlock a door and reach the goal." {
        "DoorKey-5x5-v0" (size = 5)
        "DoorKey-6x6-v0" (size = 6)
        "DoorKey-8x8-v0" (size = 8)
        "DoorKey-16x16-v0" (size = 16)
    }
    DynamicObstacles "Reach the goal among moving balls, with three actions; a collision costs 1." {
        "Dynamic-Obstacles-5x5-v0" (size = 5, n_obstacles = 2)
        "Dynamic-Obstacles-Random-5x5-v0" (size = 5, agent_start_pos = Value::Null, n_obstacles = 2)
        "Dynamic-Obstacles-6x6-v0" (size = 6, n_obstacles = 3)
        "Dynamic-Obstacles-Random-6x6-v0" (size = 6, agent_start_pos = Value::Null, n_obstacles = 3)
        "Dynamic-Obstacles-8x8-v0" ()
        "Dynamic-Obstacles-16x16-v0" (size = 16, n_obstacles = 8)
    }
    Empty "Cross an empty room to the goal." {
        "Empty-5x5-v0" (size = 5)
        "Empty-Random-5x5-v0" (size = 5, agent_start_pos = Value::Null)
        "Empty-6x6-v0" (size = 6)
        "Empty-Random-6x6-v0" (size = 6, agent_start_pos = Value::Null)
        "Empty-8x8-v0" ()
        "Empty-16x16-v0" (size = 16)
    }
    Fetch "Pick up the key or ball that the mission names, and no other." {
        "Fetch-5x5-N2-v0" (size = 5, numObjs = 2)
        "Fetch-6x6-N2-v0" (size = 6, numObjs = 2)
        "Fetch-8x8-N3-v0" ()
    }
    FourRooms "Find the goal in four connected rooms." {
        "FourRooms-v0" ()
    }
    GoToDoor "Stand beside the door that the mission names, and say so." {
        "GoToDoor-5x5-v0" ()
        "GoToDoor-6x6-v0" (size = 6)
        "GoToDoor-8x8-v0" (size = 8)
    }
    GoToObject "Stand beside the thing that the mission names, and say so." {
        "GoToObject-6x6-N2-v0" ()
        "GoToObject-8x8-N2-v0" (size = 8, numObjs = 2)
    }
    KeyCorridor "Find a key in the rooms along a corridor, and pick up what it locks away." {
        "KeyCorridorS3R1-v0" (room_size = 3, num_rows = 1)
        "KeyCorridorS3R2-v0" (room_size = 3, num_rows = 2)
        "KeyCorridorS3R3-v0" (room_size = 3, num_rows = 3)
        "KeyCorridorS4R3-v0" (room_size = 4, num_rows = 3)
        "KeyCorridorS5R3-v0" (room_size = 5, num_rows = 3)
        "KeyCorridorS6R3-v0" (room_size = 6, num_rows = 3)
    }
    LavaGap "Reach the goal through the one gap in a stream of lava." {
        "LavaGapS5-v0" (size = 5)
        "LavaGapS6-v0" (size = 6)
        "LavaGapS7-v0" (size = 7)
    }
    LockedRoom "Fetch a key from one of six rooms, and reach the goal in the locked one." {
        "LockedRoom-v0" ()
    }
    Memory "See a thing, walk down a corridor, and turn to the one like it." {
        "MemoryS17Random-v0" (size = 17, random_length = true)
        "MemoryS13Random-v0" (size = 13, random_length = true)
        "MemoryS13-v0" (size = 13)
        "MemoryS11-v0" (size = 11)
        "MemoryS9-v0" (size = 9)
        "MemoryS7-v0" (size = 7)
    }
    MultiRoom "Reach the goal at the end of a chain of rooms." {
        "MultiRoom-N2-S4-v0" (minNumRooms = 2, maxNumRooms = 2, maxRoomSize = 4)
        "MultiRoom-N4-S5-v0" (minNumRooms = 6, maxNumRooms = 6, maxRoomSize = 5)
        "MultiRoom-N4-S5-v1" (minNumRooms = 4, maxNumRooms = 4, maxRoomSize = 5)
        "MultiRoom-N6-v0" (minNumRooms = 6, maxNumRooms = 6)
    }
    ObstructedDoor "Pick up a ball behind a locked door that may be blocked, with its key in a box." {
        "ObstructedMaze-1Dl-v0" (key_in_box = false, blocked = false)
        "ObstructedMaze-1Dlh-v0" (blocked = false)
        "ObstructedMaze-1Dlhb-v0" ()
    }
    ObstructedMaze "Find a ball in nine rooms, whose locked doors may be blocked and their keys in boxes." {
        "ObstructedMaze-2Dl-v0" (agent_room = tuple([2, 1]), key_in_box = false, blocked = false, num_quarters = 1, num_rooms_visited = 4)
        "ObstructedMaze-2Dlh-v0" (agent_room = tuple([2, 1]), blocked = false, num_quarters = 1, num_rooms_visited = 4)
        "ObstructedMaze-2Dlhb-v0" (agent_room = tuple([2, 1]), num_quarters = 1, num_rooms_visited = 4)
        "ObstructedMaze-1Q-v0" (num_quarters = 1, num_rooms_visited = 5)
        "ObstructedMaze-2Q-v0" (agent_room = tuple([2, 1]), num_quarters = 2, num_rooms_visited = 11)
        "ObstructedMaze-Full-v0" ()
    }
    ObstructedMazeV1 "Find a ball in nine obstructed rooms, in which no ball ever covers a key." {
        "ObstructedMaze-2Dlhb-v1" (agent_room = tuple([2, 1]), num_quarters = 1, num_rooms_visited = 4)
        "ObstructedMaze-1Q-v1" (num_quarters = 1, num_rooms_visited = 5)
        "ObstructedMaze-2Q-v1" (agent_room = tuple([2, 1]), num_quarters = 2, num_rooms_visited = 11)
        "ObstructedMaze-Full-v1" ()
    }
    Playground "Explore nine rooms with doors and things, and no reward." {
        "Playground-v0" ()
    }
    PutNear "Carry one thing next to another, as the mission says." {
        "PutNear-6x6-N2-v0" ()
        "PutNear-8x8-N3-v0" (size = 8, numObjs = 3)
    }
    RedBlueDoors "Open the red door, and then the blue one." {
        "RedBlueDoors-6x6-v0" (size = 6)
        "RedBlueDoors-8x8-v0" ()
    }
    Unlock "Pick up a key and unlock a door." {
        "Unlock-v0" ()
    }
    UnlockPickup "Unlock a door and pick up the box behind it." {
        "UnlockPickup-v0" ()
    }
};
