//! Adding, refreshing and publishing to indexes.
