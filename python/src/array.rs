//! Moves the library's arrays to and from NumPy's. All that touches NumPy's memory is here.

use std::ffi::c_int;
use std::ptr;

use envpull::{Array, DType, ErrorKind};
use numpy::npyffi::{self, NpyTypes, PY_ARRAY_API, npy_intp};
use numpy::prelude::*;
use numpy::{PyArrayDescr, PyUntypedArray};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::{ffi, intern};

use crate::error::refuse;
use crate::shutdown::guard_thread;

pub(crate) type NumpyArray<'py> = Bound<'py, PyUntypedArray>;

fn descriptor(py: Python<'_>, dtype: DType) -> PyResult<&Bound<'_, PyArrayDescr>> {
    static BY_CODE: PyOnceLock<Vec<Py<PyArrayDescr>>> = PyOnceLock::new();
    let all = BY_CODE.get_or_try_init(py, || {
        let dtypes = (1..).map_while(DType::from_code);
        dtypes.map(|dtype| PyArrayDescr::new(py, dtype.name()).map(Bound::unbind)).collect()
    })?;
    Ok(all[dtype as usize - 1].bind(py))
}

/// The library's name for the elements of `array`, whatever their byte order.
pub(crate) fn dtype_of(array: &NumpyArray<'_>) -> Option<DType> {
    name_of(&array.dtype())
}

/// Whether the library has the dtype of this NumPy array or scalar.
pub(crate) fn has_plain_dtype(object: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(name_of(object.getattr(intern!(object.py(), "dtype"))?.cast()?).is_some())
}

fn name_of(descriptor: &Bound<'_, PyArrayDescr>) -> Option<DType> {
    Some(match (descriptor.kind(), descriptor.itemsize()) {
        (b'b', 1) => DType::Bool,
        (b'i', 1) => DType::I8,
        (b'i', 2) => DType::I16,
        (b'i', 4) => DType::I32,
        (b'i', 8) => DType::I64,
        (b'u', 1) => DType::U8,
        (b'u', 2) => DType::U16,
        (b'u', 4) => DType::U32,
        (b'u', 8) => DType::U64,
        (b'f', 2) => DType::F16,
        (b'f', 4) => DType::F32,
        (b'f', 8) => DType::F64,
        _ => return None,
    })
}

/// Where the elements of `array` are, and its flags.
fn header(array: &NumpyArray<'_>) -> (*mut u8, c_int) {
    // SAFETY: the array is alive, and this thread is attached.
    let fields = unsafe { &*npyffi::_PyArray_GET_ITEM_DATA(array.as_array_ptr()) };
    (fields.data.cast(), fields.flags)
}

/// A NumPy array over `data`, or over new memory that is not yet written if `data` is null.
///
/// # Safety
///
/// `data` must be null, or hold such an array for as long as the result lives.
unsafe fn construct<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
    data: *mut u8,
) -> PyResult<NumpyArray<'py>> {
    let descriptor = descriptor(py, dtype)?.clone().into_dtype_ptr();
    let flags = if data.is_null() { 0 } else { npyffi::NPY_ARRAY_WRITEABLE };
    // SAFETY: NumPy takes over the descriptor, only reads the shape, and checks its rank and size.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewFromDescr(
            py,
            npyffi::get_type_object(py, NpyTypes::PyArray_Type),
            descriptor,
            shape.len() as c_int,
            shape.as_ptr().cast::<npy_intp>().cast_mut(),
            ptr::null_mut(),
            data.cast(),
            flags,
            ptr::null_mut(),
        );
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}

/// A new NumPy array with a copy of `bytes`, which must fill `shape`.
pub(crate) fn from_bytes<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
    bytes: &[u8],
) -> PyResult<NumpyArray<'py>> {
    assert_eq!(shape.iter().product::<usize>() * dtype.size(), bytes.len());
    // SAFETY: the new array is contiguous, has room for exactly these bytes, and is not yet shared.
    unsafe {
        let array = construct(py, dtype, shape, ptr::null_mut())?;
        ptr::copy_nonoverlapping(bytes.as_ptr(), header(&array).0, bytes.len());
        Ok(array)
    }
}

/// A new NumPy array with a copy of these `rows` of `bytes`, which must fill `shape`.
pub(crate) fn from_rows<'py>(
    py: Python<'py>,
    dtype: DType,
    shape: &[usize],
    bytes: &[u8],
    rows: &[usize],
) -> PyResult<NumpyArray<'py>> {
    let size = shape[1..].iter().product::<usize>() * dtype.size();
    let shape = [&[rows.len()], &shape[1..]].concat();
    // SAFETY: the new array is contiguous, has `size` bytes for each row, and is not yet shared.
    unsafe {
        let array = construct(py, dtype, &shape, ptr::null_mut())?;
        for (place, row) in rows.iter().enumerate() {
            let row = &bytes[row * size..][..size];
            ptr::copy_nonoverlapping(row.as_ptr(), header(&array).0.add(place * size), size);
        }
        Ok(array)
    }
}

pub(crate) fn bytes_of_floats(floats: &[f64]) -> &[u8] {
    // SAFETY: a float has no padding.
    unsafe { std::slice::from_raw_parts(floats.as_ptr().cast(), size_of_val(floats)) }
}

pub(crate) fn bytes_of_flags(flags: &[bool]) -> &[u8] {
    // SAFETY: a bool is one byte.
    unsafe { std::slice::from_raw_parts(flags.as_ptr().cast(), flags.len()) }
}

/// A new NumPy array with a copy of `array`.
pub(crate) fn to_numpy<'py>(py: Python<'py>, array: &Array) -> PyResult<NumpyArray<'py>> {
    from_bytes(py, array.dtype(), array.shape(), array.bytes())
}

/// Keeps an array's memory for as long as NumPy points into it.
#[pyclass(frozen, module = "envpull._native")]
struct Memory {
    _array: Array,
}

/// Hands `array` to NumPy without a copy.
pub(crate) fn into_numpy(py: Python<'_>, mut array: Array) -> PyResult<NumpyArray<'_>> {
    let (dtype, shape) = (array.dtype(), array.shape().to_vec());
    let data = array.bytes_mut().as_mut_ptr();
    let memory = Bound::new(py, Memory { _array: array })?;
    // SAFETY: the elements are on the heap and stay put, and NumPy takes over their only owner.
    unsafe {
        let array = construct(py, dtype, &shape, data)?;
        match PY_ARRAY_API.PyArray_SetBaseObject(py, array.as_array_ptr(), memory.into_ptr()) {
            0 => Ok(array),
            _ => Err(PyErr::fetch(py)),
        }
    }
}

/// The NumPy scalar with these bytes.
pub(crate) fn scalar<'py>(
    py: Python<'py>,
    dtype: DType,
    bytes: &[u8],
) -> PyResult<Bound<'py, PyAny>> {
    from_bytes(py, dtype, &[], bytes)?.get_item(())
}

/// Whether `object` is a NumPy scalar, such as `np.float32(1)`.
pub(crate) fn is_scalar(object: &Bound<'_, PyAny>) -> bool {
    // SAFETY: both pointers are to live objects.
    unsafe {
        let generic = npyffi::get_type_object(object.py(), NpyTypes::PyGenericArrType_Type);
        ffi::PyObject_TypeCheck(object.as_ptr(), generic) != 0
    }
}

/// The memory of `array`, if it is laid out as the library's arrays of `dtype` are.
fn memory(array: &NumpyArray<'_>, dtype: DType) -> Option<(*mut u8, usize)> {
    let plain = array.is_c_contiguous()
        && dtype_of(array) == Some(dtype)
        && array.dtype().is_native_byteorder() != Some(false);
    plain.then(|| (header(array).0, array.len() * dtype.size()))
}

/// Copies `array` to `bytes` if it already has this dtype, size and layout, and tells whether it did.
fn copy_exact(array: &NumpyArray<'_>, dtype: DType, bytes: &mut [u8]) -> bool {
    match memory(array, dtype) {
        Some((data, size)) if size == bytes.len() => {
            // SAFETY: the array holds `size` bytes, and `bytes` is borrowed exclusively.
            unsafe { ptr::copy_nonoverlapping(data, bytes.as_mut_ptr(), size) };
            true
        }
        _ => false,
    }
}

/// Fills `target` with `array`, and tells whether it did. That takes the same shape, apart from
/// `skipped` dimensions of one at the front, and elements of which none can be out of range.
pub(crate) fn copy_cast(
    array: &NumpyArray<'_>,
    target: &mut Array,
    skipped: usize,
) -> PyResult<bool> {
    let (py, dtype) = (array.py(), target.dtype());
    if !array.shape().iter().eq(&target.shape()[skipped..]) {
        return Ok(false);
    }
    if copy_exact(array, dtype, target.bytes_mut()) {
        return Ok(true);
    }
    let widens = |from: DType| dtype == DType::I64 && !from.is_float() && from != DType::U64;
    let is_safe = dtype_of(array).is_some_and(|from| dtype.is_float() || widens(from));
    if !is_safe {
        return Ok(false);
    }
    let cast = array.call_method1(intern!(py, "astype"), (descriptor(py, dtype)?, "C"))?;
    Ok(copy_exact(cast.cast()?, dtype, target.bytes_mut()))
}

/// Copies `bytes` over `array` if it still has this dtype and shape, and tells whether it did.
pub(crate) fn overwrite(
    array: &NumpyArray<'_>,
    dtype: DType,
    shape: &[usize],
    bytes: &[u8],
) -> bool {
    let writable = header(array).1 & npyffi::NPY_ARRAY_WRITEABLE != 0;
    match memory(array, dtype) {
        Some((data, size)) if writable && size == bytes.len() && array.shape() == shape => {
            // SAFETY: the array holds `size` bytes, and the GIL keeps it from being resized.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), data, size) };
            true
        }
        _ => false,
    }
}

/// `numpy.asarray(object)`, contiguous and in the machine's byte order.
pub(crate) fn as_numpy<'py>(object: &Bound<'py, PyAny>) -> PyResult<NumpyArray<'py>> {
    guard_thread();
    let py = object.py();
    let flags = npyffi::NPY_ARRAY_C_CONTIGUOUS
        | npyffi::NPY_ARRAY_NOTSWAPPED
        | npyffi::NPY_ARRAY_ENSUREARRAY;
    let (any_dtype, no_context) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the object is alive, and NumPy returns a new reference to an array or sets an error.
    let array: NumpyArray<'py> = unsafe {
        let array = PY_ARRAY_API.PyArray_CheckFromAny(
            py,
            object.as_ptr(),
            any_dtype,
            0,
            0,
            flags,
            no_context,
        );
        Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked()
    };
    let is_long_double = dtype_of(&array).is_none() && array.dtype().kind() == b'f';
    if is_long_double {
        return Ok(array.call_method1(intern!(py, "astype"), ("float64",))?.cast_into()?);
    }
    Ok(array)
}

/// A copy of whatever NumPy can read as an array of numbers, in any layout.
pub(crate) fn from_python(object: &Bound<'_, PyAny>) -> PyResult<Array> {
    let source = as_numpy(object)?;
    let unfit = || {
        let message = format!("an array of {} is not an array of real numbers", source.dtype());
        refuse(ErrorKind::Argument, message)
    };
    let dtype = dtype_of(&source).ok_or_else(unfit)?;
    let mut array = Array::zeros(dtype, source.shape())
        .map_err(|error| refuse(ErrorKind::Limit, error.to_string()))?;
    let copied = copy_exact(&source, dtype, array.bytes_mut());
    if copied { Ok(array) } else { Err(unfit()) }
}
