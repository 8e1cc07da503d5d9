//! Spaces, and how their values divide into columns.

use std::collections::HashSet;
use std::fmt;

use crate::{Array, DType, Element, Error, Map, Result, Value};

/// The set of observations or actions that an environment has. The kinds are Gymnasium's.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Space {
    /// Arrays within bounds. The bounds have the space's dtype, and each is a single number or has
    /// the space's shape.
    #[non_exhaustive]
    Box {
        shape: Vec<usize>,
        low: Array,
        high: Array,
    },
    /// An `i64` in `start..start + n`.
    #[non_exhaustive]
    Discrete {
        n: i64,
        start: i64,
    },
    /// Arrays of whole numbers, each in `start..start + nvec`. Both have the space's dtype and shape.
    #[non_exhaustive]
    MultiDiscrete {
        nvec: Array,
        start: Array,
    },
    /// Arrays of `i8`, each 0 or 1.
    #[non_exhaustive]
    MultiBinary {
        shape: Vec<usize>,
    },
    Tuple(Vec<Space>),
    Dict(Vec<(String, Space)>),
    #[non_exhaustive]
    Text {
        min_length: usize,
        max_length: usize,
        charset: String,
    },
    /// Any number of items: a tuple of them or, with `stack`, one array.
    #[non_exhaustive]
    Sequence {
        item: Box<Space>,
        stack: bool,
    },
    /// A tuple of nodes, edges and edge links.
    #[non_exhaustive]
    Graph {
        node: Box<Space>,
        edge: Option<Box<Space>>,
    },
    /// A tuple of an index and a value from the space with that index.
    OneOf(Vec<Space>),
    /// A package's own kind of space, known by name alone.
    #[non_exhaustive]
    Custom {
        name: String,
    },
}

/// A part of a space that is not a tuple or a dict. In a batch, each leaf is one column.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Leaf {
    /// The keys and indexes that lead to the leaf, joined by dots; empty for the space itself.
    pub path: String,
    /// The leaf's own space.
    pub space: Space,
}

impl Space {
    /// Arrays of `shape` whose elements all lie in `low..=high`.
    pub fn boxed<T: Element>(low: T, high: T, shape: &[usize]) -> Self {
        Self::Box { shape: shape.to_vec(), low: Array::scalar(low), high: Array::scalar(high) }
    }

    /// Vectors with bounds for each element.
    pub fn bounded<T: Element>(low: &[T], high: &[T]) -> Self {
        Self::from_bounds(Array::vector(low), Array::vector(high), &[low.len()])
    }

    /// Arrays of `shape`, with bounds of any dtype that are single numbers or have that shape.
    pub fn from_bounds(low: Array, high: Array, shape: &[usize]) -> Self {
        Self::Box { shape: shape.to_vec(), low, high }
    }

    /// One of `0..n`.
    pub fn discrete(n: i64) -> Self {
        Self::discrete_from(0, n)
    }

    /// One of `start..start + n`.
    pub fn discrete_from(start: i64, n: i64) -> Self {
        Self::Discrete { n, start }
    }

    /// Vectors of `i64` whose element `i` is one of `0..nvec[i]`.
    pub fn multi_discrete(nvec: &[i64]) -> Self {
        Self::multi_discrete_from(&vec![0; nvec.len()], nvec)
    }

    /// Vectors of `i64` whose element `i` is one of `start[i]..start[i] + nvec[i]`.
    pub fn multi_discrete_from(start: &[i64], nvec: &[i64]) -> Self {
        Self::MultiDiscrete { nvec: Array::vector(nvec), start: Array::vector(start) }
    }

    /// Arrays of `i8` that are each 0 or 1.
    pub fn multi_binary(shape: &[usize]) -> Self {
        Self::MultiBinary { shape: shape.to_vec() }
    }

    /// Text of `min_length..=max_length` characters from `charset`.
    pub fn text(min_length: usize, max_length: usize, charset: &str) -> Self {
        Self::Text { min_length, max_length, charset: charset.into() }
    }

    /// One value from each space.
    pub fn tuple(spaces: impl IntoIterator<Item = Space>) -> Self {
        Self::Tuple(spaces.into_iter().collect())
    }

    /// One value from each space, by name. Values are written and read in this order.
    pub fn dict<K: Into<String>>(spaces: impl IntoIterator<Item = (K, Space)>) -> Self {
        Self::Dict(spaces.into_iter().map(|(key, space)| (key.into(), space)).collect())
    }

    /// The dtype and shape of a value, if every value is an array of the same size.
    pub fn layout(&self) -> Option<(DType, &[usize])> {
        match self {
            Self::Box { shape, low, .. } => Some((low.dtype(), shape)),
            Self::Discrete { .. } => Some((DType::I64, &[])),
            Self::MultiDiscrete { nvec, .. } => Some((nvec.dtype(), nvec.shape())),
            Self::MultiBinary { shape } => Some((DType::I8, shape)),
            _ => None,
        }
    }

    /// The leaves, depth first.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.collect_leaves("", &mut leaves);
        leaves
    }

    fn collect_leaves(&self, path: &str, leaves: &mut Vec<Leaf>) {
        let mut descend = |key: &dyn fmt::Display, space: &Self| {
            let dot = if path.is_empty() { "" } else { "." };
            space.collect_leaves(&format!("{path}{dot}{key}"), leaves);
        };
        match self {
            Self::Tuple(spaces) => {
                spaces.iter().enumerate().for_each(|(at, space)| descend(&at, space))
            }
            Self::Dict(spaces) => spaces.iter().for_each(|(key, space)| descend(key, space)),
            leaf => leaves.push(Leaf { path: path.into(), space: leaf.clone() }),
        }
    }

    /// The space as plain data, in the form that `envpull.h` describes.
    pub fn to_value(&self) -> Value {
        let of = |kind: &str| Map::new().with("type", kind);
        let all = |spaces: &[Self]| spaces.iter().map(Self::to_value).collect::<Vec<_>>();
        let map = match self {
            Self::Box { shape, low, high } => of("box")
                .with("dtype", low.dtype().name())
                .with("shape", shape.clone())
                .with("low", low.clone())
                .with("high", high.clone()),
            Self::Discrete { n, start } => of("discrete").with("n", *n).with("start", *start),
            Self::MultiDiscrete { nvec, start } => of("multi_discrete")
                .with("dtype", nvec.dtype().name())
                .with("nvec", nvec.clone())
                .with("start", start.clone()),
            Self::MultiBinary { shape } => of("multi_binary").with("shape", shape.clone()),
            Self::Tuple(spaces) => of("tuple").with("spaces", all(spaces)),
            Self::Dict(spaces) => {
                let entries = spaces.iter().map(|(key, space)| (key.as_str(), space.to_value()));
                of("dict").with("spaces", entries.collect::<Map>())
            }
            Self::Text { min_length, max_length, charset } => of("text")
                .with("min_length", *min_length)
                .with("max_length", *max_length)
                .with("charset", charset.as_str()),
            Self::Sequence { item, stack } => {
                of("sequence").with("item", item.to_value()).with("stack", *stack)
            }
            Self::Graph { node, edge } => of("graph")
                .with("node", node.to_value())
                .with("edge", edge.as_deref().map(Self::to_value)),
            Self::OneOf(spaces) => of("one_of").with("spaces", all(spaces)),
            Self::Custom { name } => of("custom").with("name", name.as_str()),
        };
        map.into()
    }

    /// Reads what [`to_value`](Self::to_value) wrote, and refuses a space that cannot exist.
    /// This also makes the kinds that have no constructor here, such as a sequence or a graph.
    pub fn from_value(value: &Value) -> Result<Self> {
        let map = value.as_map().ok_or_else(|| Error::new(format!("{value} is not a space")))?;
        let field = |key| map.get(key).ok_or_else(|| Error::new(format!("a space lacks `{key}`")));
        let inner = |key| Self::from_value(field(key)?).map(Box::new);
        let all = || {
            let items = field("spaces")?.as_items();
            let items = items.ok_or_else(|| Error::new("`spaces` must be a list"))?;
            items.iter().map(Self::from_value).collect::<Result<Vec<_>>>()
        };
        let dtype = |default: DType| {
            let name = map.get_or("dtype", default.name().to_owned())?;
            DType::from_name(&name).ok_or_else(|| Error::new(format!("{name:?} is not a dtype")))
        };
        let space = match map.require::<String>("type")?.as_str() {
            "box" => {
                let dtype = dtype(DType::F32)?;
                let (low, high) = (numbers(field("low")?, dtype)?, numbers(field("high")?, dtype)?);
                Self::Box { shape: map.require("shape")?, low, high }
            }
            "discrete" => Self::Discrete { n: map.require("n")?, start: map.get_or("start", 0)? },
            "multi_discrete" => {
                let nvec = numbers(field("nvec")?, dtype(DType::I64)?)?;
                let start = match map.get("start") {
                    Some(start) => numbers(start, nvec.dtype())?,
                    None => Array::zeros(nvec.dtype(), nvec.shape())?,
                };
                Self::MultiDiscrete { nvec, start }
            }
            "multi_binary" => Self::MultiBinary { shape: map.require("shape")? },
            "tuple" => Self::Tuple(all()?),
            "dict" => {
                let entries = field("spaces")?.as_map();
                let entries = entries.ok_or_else(|| Error::new("`spaces` must be a map"))?.iter();
                let entry =
                    |(key, space): (&str, _)| Ok((key.to_owned(), Self::from_value(space)?));
                Self::Dict(entries.map(entry).collect::<Result<_>>()?)
            }
            "text" => Self::Text {
                min_length: map.get_or("min_length", 1)?,
                max_length: map.require("max_length")?,
                charset: map.require("charset")?,
            },
            "sequence" => {
                Self::Sequence { item: inner("item")?, stack: map.get_or("stack", false)? }
            }
            "graph" => {
                let has_edges = map.get("edge").is_some_and(|edge| *edge != Value::Null);
                Self::Graph {
                    node: inner("node")?,
                    edge: has_edges.then(|| inner("edge")).transpose()?,
                }
            }
            "one_of" => Self::OneOf(all()?),
            "custom" => Self::Custom { name: map.require("name")? },
            other => return Err(Error::new(format!("{other:?} is not a kind of space"))),
        };
        match space.flaw() {
            Some(flaw) => Err(Error::new(format!("the space {space} {flaw}"))),
            None => Ok(space),
        }
    }

    /// Why this space, apart from those inside it, cannot exist.
    fn flaw(&self) -> Option<&'static str> {
        if self.layout().is_some_and(|(dtype, shape)| Array::size_of(dtype, shape).is_none()) {
            return Some("is too large");
        }
        let is_range = |start: i128, n: i128| n > 0 && start + n - 1 <= i128::from(i64::MAX);
        match self {
            Self::Box { shape, low, high } => {
                if [low, high]
                    .iter()
                    .any(|bound| !bound.shape().is_empty() && bound.shape() != shape)
                {
                    return Some("has bounds of another shape");
                }
                let at = |bound: &Array, index: usize| bound.float_at(index % bound.len());
                let count = if shape.contains(&0) { 0 } else { low.len().max(high.len()) };
                let ordered = (0..count).all(|index| at(low, index) <= at(high, index));
                (!ordered).then_some("has a lower bound that is NaN or above its upper bound")
            }
            Self::Discrete { n, start } => {
                (!is_range((*start).into(), (*n).into())).then_some("has no values, or too many")
            }
            Self::MultiDiscrete { nvec, start } => {
                let sound = !nvec.dtype().is_float()
                    && nvec.shape() == start.shape()
                    && (0..nvec.len())
                        .all(|at| is_range(start.integer_at(at), nvec.integer_at(at)));
                (!sound).then_some("needs whole numbers above zero, and a start for each")
            }
            Self::Dict(spaces) => {
                let keys: HashSet<_> = spaces.iter().map(|entry| &entry.0).collect();
                (keys.len() < spaces.len()).then_some("has the same key twice")
            }
            Self::Text { min_length, max_length, charset } => {
                (min_length > max_length || charset.is_empty()).then_some("has no values")
            }
            Self::OneOf(spaces) => spaces.is_empty().then_some("has no values"),
            _ => None,
        }
    }
}

/// A number, a list of numbers or an array, as an array of `dtype`.
fn numbers(value: &Value, dtype: DType) -> Result<Array> {
    let given = match value {
        Value::Array(array) if array.dtype() == dtype => return Ok(array.clone()),
        Value::Array(array) => array.clone(),
        Value::Int(number) => Array::scalar(*number),
        Value::Float(number) => Array::scalar(*number),
        list => match (list.to::<Vec<i64>>(), list.to::<Vec<f64>>()) {
            (Some(integers), _) => Array::vector(&integers),
            (_, Some(floats)) => Array::vector(&floats),
            _ => return Err(Error::new(format!("{value} is not a number or an array"))),
        },
    };
    let mut array = Array::zeros(dtype, given.shape())?;
    for index in 0..given.len() {
        if given.dtype().is_float() {
            array.set_float(index, given.float_at(index));
        } else if !array.set_integer(index, given.integer_at(index)) {
            return Err(Error::new(format!("{value} does not fit {dtype}")));
        }
    }
    Ok(array)
}

/// Reads as Gymnasium prints spaces, such as `Box(0, 255, (480, 640, 3), uint8)`.
impl fmt::Display for Space {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn joined<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
            items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
        }
        match self {
            Self::Box { shape, low, high } => {
                let comma = if shape.len() == 1 { "," } else { "" };
                write!(formatter, "Box({low}, {high}, ({}{comma}), {})", joined(shape), low.dtype())
            }
            Self::Discrete { n, start: 0 } => write!(formatter, "Discrete({n})"),
            Self::Discrete { n, start } => write!(formatter, "Discrete({n}, start={start})"),
            Self::MultiDiscrete { nvec, start } if start.bytes().iter().all(|&byte| byte == 0) => {
                write!(formatter, "MultiDiscrete({nvec})")
            }
            Self::MultiDiscrete { nvec, start } => {
                write!(formatter, "MultiDiscrete({nvec}, start={start})")
            }
            Self::MultiBinary { shape } => write!(formatter, "MultiBinary({})", joined(shape)),
            Self::Tuple(spaces) => write!(formatter, "Tuple({})", joined(spaces)),
            Self::Dict(spaces) => {
                let entries = spaces.iter().map(|(key, space)| format!("{key:?}: {space}"));
                write!(formatter, "Dict({})", joined(entries))
            }
            Self::Text { min_length, max_length, .. } => {
                write!(formatter, "Text({min_length}, {max_length})")
            }
            Self::Sequence { item, .. } => write!(formatter, "Sequence({item})"),
            Self::Graph { node, edge: Some(edge) } => write!(formatter, "Graph({node}, {edge})"),
            Self::Graph { node, edge: None } => write!(formatter, "Graph({node})"),
            Self::OneOf(spaces) => write!(formatter, "OneOf({})", joined(spaces)),
            Self::Custom { name } => write!(formatter, "Custom({name:?})"),
        }
    }
}
