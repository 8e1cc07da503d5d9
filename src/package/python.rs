//! What is recorded about a Python package.
