//! New packages, checks and the doctor.
