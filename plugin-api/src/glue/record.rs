//! Writes a line of the manifest into the library's link section.

/// The length of `parts` joined.
pub const fn joined_len(parts: &[&str]) -> usize {
    match parts {
        [] => 0,
        [first, rest @ ..] => first.len() + joined_len(rest),
    }
}

/// The bytes of `parts` joined.
pub const fn join<const LEN: usize>(mut parts: &[&str]) -> [u8; LEN] {
    let (mut joined, mut filled) = ([0; LEN], 0);
    while let [first, rest @ ..] = parts {
        // A byte at a time, since the oldest supported compiler copies no slice in a constant.
        let mut bytes = first.as_bytes();
        while let [byte, after @ ..] = bytes {
            joined[filled] = *byte;
            (filled, bytes) = (filled + 1, after);
        }
        parts = rest;
    }
    joined
}

/// A reference to a record made of constant strings. The reference must end up in an inventory
/// item: with some linkers, nothing else keeps the record in the file.
#[doc(hidden)]
#[macro_export]
macro_rules! __record {
    ($($part:expr),*) => {{
        const PARTS: &[&str] = &[$($part,)* "\n"];
        #[used]
        #[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__praison"))]
        #[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".praison"))]
        static RECORD: [u8; $crate::glue::joined_len(PARTS)] = $crate::glue::join(PARTS);
        &RECORD
    }};
}
