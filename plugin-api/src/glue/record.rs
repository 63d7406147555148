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
    let mut joined = [0; LEN];
    let mut free = joined.as_mut_slice();
    while let [first, rest @ ..] = parts {
        let (filled, remaining) = free.split_at_mut(first.len());
        filled.copy_from_slice(first.as_bytes());
        (free, parts) = (remaining, rest);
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
