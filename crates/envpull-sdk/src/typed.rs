//! Moves one environment's typed observations and actions in and out of a batch's columns.

use crate::{Element, Error, Inputs, Outputs, Result, Value};

/// Writes the leaves of one observation, in the order in which its space declares them.
pub struct Writer<'a, 'b> {
    outputs: &'a mut Outputs<'b>,
    row: usize,
    column: usize,
}

impl Writer<'_, '_> {
    /// The next leaf's elements, to fill in place. All of them must be written.
    #[inline]
    pub fn next_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        self.column += 1;
        self.outputs.row(self.column - 1, self.row)
    }

    /// Sets the next leaf, which has no fixed size.
    pub fn next_value(&mut self, value: &Value) -> Result<()> {
        self.column += 1;
        self.outputs.set_value(self.column - 1, self.row, value)
    }
}

/// Reads the leaves of one action, in the order in which its space declares them.
pub struct Reader<'a> {
    inputs: Inputs<'a>,
    row: usize,
    column: usize,
}

impl<'a> Reader<'a> {
    /// The next leaf's elements.
    #[inline]
    pub fn next_slice<T: Element>(&mut self) -> Result<&'a [T]> {
        self.column += 1;
        self.inputs.row(self.column - 1, self.row)
    }

    /// The next leaf, which has no fixed size.
    pub fn next_value(&mut self) -> Result<Value> {
        self.column += 1;
        self.inputs.value(self.column - 1, self.row)
    }
}

/// What [`Env::observe`](crate::Env::observe) can return.
///
/// | Space | Type |
/// |---|---|
/// | Discrete | `i64` |
/// | Box, MultiDiscrete, MultiBinary | a number, array, slice or `Vec` of the space's element type |
/// | Text | `&str` or `String` |
/// | Tuple, Dict | a tuple of these in the declared order, or your own type |
pub trait Observation {
    /// Writes each leaf.
    fn write(&self, writer: &mut Writer) -> Result<()>;
}

/// What [`Env::step`](crate::Env::step) can take: the owned forms of the [`Observation`] types.
pub trait Action: Send + 'static {
    /// A value to read into. It is kept between steps, so a `Vec` allocates once.
    fn blank() -> Self;

    /// Reads each leaf.
    fn read(&mut self, reader: &mut Reader) -> Result<()>;
}

/// Writes `observation` to exactly the columns `first..end` of one row.
#[inline]
pub(crate) fn write(
    observation: &impl Observation,
    outputs: &mut Outputs,
    row: usize,
    [first, end]: [usize; 2],
) -> Result<()> {
    let mut writer = Writer { outputs, row, column: first };
    observation.write(&mut writer)?;
    same_count("parts", end - first, writer.column - first)
}

/// Reads `action` from exactly the columns `first..end` of one row.
#[inline]
pub(crate) fn read(
    action: &mut impl Action,
    inputs: Inputs,
    row: usize,
    [first, end]: [usize; 2],
) -> Result<()> {
    let mut reader = Reader { inputs, row, column: first };
    action.read(&mut reader)?;
    same_count("parts", end - first, reader.column - first)
}

#[inline]
fn same_count(what: &str, declared: usize, used: usize) -> Result<()> {
    #[cold]
    fn differ(what: &str, declared: usize, used: usize) -> Error {
        Error::new(format!("the space has {declared} {what}, but the code uses {used}"))
    }
    if declared == used { Ok(()) } else { Err(differ(what, declared, used)) }
}

#[inline]
fn copy<T: Element>(from: &[T], to: &mut [T], declared: usize, used: usize) -> Result<()> {
    same_count("elements", declared, used)?;
    to.copy_from_slice(from);
    Ok(())
}

impl<T: Element> Observation for [T] {
    #[inline]
    fn write(&self, writer: &mut Writer) -> Result<()> {
        let cells = writer.next_slice()?;
        copy(self, cells, cells.len(), self.len())
    }
}

impl<T: Element, const N: usize> Observation for [T; N] {
    #[inline]
    fn write(&self, writer: &mut Writer) -> Result<()> {
        self.as_slice().write(writer)
    }
}

impl<T: Element> Observation for Vec<T> {
    #[inline]
    fn write(&self, writer: &mut Writer) -> Result<()> {
        self.as_slice().write(writer)
    }
}

impl Observation for str {
    #[inline]
    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.column += 1;
        writer.outputs.set_text(writer.column - 1, writer.row, self)
    }
}

impl Observation for String {
    #[inline]
    fn write(&self, writer: &mut Writer) -> Result<()> {
        self.as_str().write(writer)
    }
}

impl Observation for Value {
    fn write(&self, writer: &mut Writer) -> Result<()> {
        writer.next_value(self)
    }
}

impl<T: Observation + ?Sized> Observation for &T {
    #[inline]
    fn write(&self, writer: &mut Writer) -> Result<()> {
        (**self).write(writer)
    }
}

impl<T: Element, const N: usize> Action for [T; N] {
    fn blank() -> Self {
        [T::default(); N]
    }

    #[inline]
    fn read(&mut self, reader: &mut Reader) -> Result<()> {
        let cells = reader.next_slice()?;
        copy(cells, self, cells.len(), N)
    }
}

impl<T: Element> Action for Vec<T> {
    fn blank() -> Self {
        Self::new()
    }

    #[inline]
    fn read(&mut self, reader: &mut Reader) -> Result<()> {
        reader.next_slice()?.clone_into(self);
        Ok(())
    }
}

impl Action for String {
    fn blank() -> Self {
        Self::new()
    }

    fn read(&mut self, reader: &mut Reader) -> Result<()> {
        let value = reader.next_value()?;
        *self = value.to().ok_or_else(|| Error::new(format!("the action {value} is not text")))?;
        Ok(())
    }
}

impl Action for Value {
    fn blank() -> Self {
        Self::Null
    }

    fn read(&mut self, reader: &mut Reader) -> Result<()> {
        *self = reader.next_value()?;
        Ok(())
    }
}

macro_rules! numbers {
    ($($rust:ty)*) => {$(
        impl Observation for $rust {
            #[inline]
            fn write(&self, writer: &mut Writer) -> Result<()> {
                [*self].write(writer)
            }
        }

        impl Action for $rust {
            fn blank() -> Self {
                Self::default()
            }

            #[inline]
            fn read(&mut self, reader: &mut Reader) -> Result<()> {
                std::array::from_mut(self).read(reader)
            }
        }
    )*};
}
numbers!(i8 i16 i32 i64 u8 u16 u32 u64 f32 f64);

macro_rules! tuples {
    ($(($($T:ident $index:tt)*))*) => {$(
        #[allow(unused_variables)]
        impl<$($T: Observation),*> Observation for ($($T,)*) {
            #[inline]
            fn write(&self, writer: &mut Writer) -> Result<()> {
                $(self.$index.write(writer)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($T: Action),*> Action for ($($T,)*) {
            fn blank() -> Self {
                ($($T::blank(),)*)
            }

            #[inline]
            fn read(&mut self, reader: &mut Reader) -> Result<()> {
                $(self.$index.read(reader)?;)*
                Ok(())
            }
        }
    )*};
}
tuples! {
    () (A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5) (A 0 B 1 C 2 D 3 E 4 F 5 G 6) (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
}
