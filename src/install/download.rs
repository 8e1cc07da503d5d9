//! Downloads over HTTP.
