//! A prefilter that rules out most patterns without a search.

use std::ops::BitOr;

/// The pairs of neighbouring bytes in a text, hashed into 256 bits, with ASCII case ignored.
///
/// A text can contain a pattern's words only if it has all of their bigrams. Checking that takes a
/// few instructions, so only the few rules that pass need a full search.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bigrams([u64; 4]);

impl Bigrams {
    /// Every bigram, for a text that is not known.
    pub(super) const ALL: Self = Self([u64::MAX; 4]);

    /// The bigrams of `text` and of its lower-case form.
    pub fn of(text: &str) -> Self {
        let own = Self::of_bytes(text.as_bytes());
        if text.is_ascii() { own } else { own | Self::of_bytes(text.to_lowercase().as_bytes()) }
    }

    /// The bigrams that a text must have to match `pattern`, in which `*` stands for any text.
    pub fn needed_by(pattern: &str) -> Self {
        let pieces = pattern.as_bytes().split(|byte| *byte == b'*');
        pieces.map(Self::of_bytes).fold(Self::default(), Self::bitor)
    }

    /// Whether this has every bigram of `needed`.
    #[inline]
    pub fn has_all(&self, needed: &Self) -> bool {
        self.0.iter().zip(needed.0).fold(0, |lacking, (own, needed)| lacking | needed & !own) == 0
    }

    fn of_bytes(bytes: &[u8]) -> Self {
        let mut bits = [0; 4];
        for pair in bytes.windows(2) {
            let folded = u32::from(u16::from_le_bytes([pair[0], pair[1]]) | 0x2020);
            let hash = folded.wrapping_mul(0x9e37_79b1) >> 24;
            bits[hash as usize / 64] |= 1 << (hash % 64);
        }
        Self(bits)
    }
}

impl BitOr for Bigrams {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] | other.0[at]))
    }
}

#[test]
fn rules_out_only_a_text_that_lacks_the_words() {
    let may_fit = |pattern, text| Bigrams::of(text).has_all(&Bigrams::needed_by(pattern));
    assert!(may_fit("git*push", "GIT -C x Push"));
    assert!(may_fit("*", ""));
    assert!(may_fit("*.key", "a.\u{212a}ey"), "the Kelvin sign is a K in lower case");
    assert!(may_fit("état", "ÉTAT"));
    assert!(!may_fit("git*push", "git status"));
}
