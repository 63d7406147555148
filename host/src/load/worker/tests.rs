//! What a lane does with whatever a worker sends.
