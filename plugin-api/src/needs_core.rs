//! Makes a 1.0 host refuse a library that uses what core 1.1 added.
#![allow(unsafe_code)]

/// A manifest record whose format a 1.0 host does not read. The linker keeps it only in a library
/// that calls [`needs_core_1_1`], so other libraries still load in such a host.
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__praison"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".praison"))]
static RECORD: [u8; 37] = *b"{\"format\":2,\"kind\":\"needs_core_1_1\"}\n";

#[inline(never)]
pub(crate) fn needs_core_1_1() {
    std::hint::black_box(&RECORD);
}
