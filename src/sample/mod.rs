//! From environments and policies to training batches.
