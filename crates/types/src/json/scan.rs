//! One pass that checks JSON text and notes where each value begins.

/// The deepest nesting that the JSON parser reads.
pub const MAX_DEPTH: usize = 127;

/// On a string's entry in the index: it has an escape.
pub(super) const ESCAPED: u32 = 1 << 31;

/// How many values an object with members counts as. Its map is about that much larger.
pub(super) const OBJECT_WEIGHT: usize = 16;

/// How many values a list with items counts as. A `Vec` begins with room for that many.
pub(super) const LIST_WEIGHT: usize = 4;

/// What a message may demand of its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// How deep it nests.
    pub depth: usize,
    /// The items of a list that is the whole message.
    pub batch_length: usize,
    /// The values in any one tree that is built from it.
    pub tree_values: usize,
}

impl Bounds {
    /// For JSON of our own.
    pub const NONE: Self =
        Self { depth: MAX_DEPTH, batch_length: usize::MAX, tree_values: usize::MAX };

    /// For a peer's JSON, where no other limits are set.
    pub const DEFAULT: Self = Self { depth: MAX_DEPTH, batch_length: 100, tree_values: 1 << 24 };
}

/// Why text was not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It is not JSON.
    Syntax,
    /// It nests deeper than the bound.
    TooDeep,
    /// It is a longer list than the bound.
    TooLong,
    /// It is 2 GiB or more, which the index cannot address.
    TooLarge,
}

pub(super) struct Index {
    /// The offset of each key and value, in order. That of a list or an object is followed by the
    /// position of the first entry that is not inside it.
    pub entries: Vec<u32>,
    /// The number of values, with objects and lists counted by their weights.
    pub weight: usize,
    /// False if it is certain that no object has a key twice.
    pub may_repeat_keys: bool,
}

pub(super) fn scan(text: &str, bounds: Bounds) -> Result<Index, Fault> {
    if text.len() >= ESCAPED as usize {
        return Err(Fault::TooLarge);
    }
    let index = Index { entries: Vec::with_capacity(48), weight: 0, may_repeat_keys: false };
    let mut scanner = Scanner { bytes: text.as_bytes(), at: 0, index };
    scanner.value(bounds.depth.min(MAX_DEPTH), bounds.batch_length)?;
    match scanner.peek() {
        None => Ok(scanner.index),
        Some(_) => Err(Fault::Syntax),
    }
}

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

/// A quick fingerprint of each key of one object, which spares most messages an exact search.
#[derive(Default)]
struct KeyPrints {
    prints: [u32; 24],
    count: usize,
}

impl KeyPrints {
    /// Notes a key, with its quotes. True only if the object has certainly not had it.
    #[inline]
    fn is_new(&mut self, key: &[u8]) -> bool {
        let length = key.len();
        let print = u32::from_le_bytes([key[1], key[length / 2], key[length - 2], length as u8]);
        if self.prints.iter().take(self.count).any(|earlier| *earlier == print) {
            return false;
        }
        let Some(free) = self.prints.get_mut(self.count) else { return false };
        *free = print;
        self.count += 1;
        true
    }
}

struct Scanner<'a> {
    bytes: &'a [u8],
    at: usize,
    index: Index,
}

impl Scanner<'_> {
    /// The next byte that is not white space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.bytes.get(self.at)?;
            if !is_space(byte) {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline]
    fn take(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        if is_there {
            self.at += 1;
        }
        is_there
    }

    #[inline]
    fn expect(&mut self, wanted: u8) -> Result<(), Fault> {
        if self.take(wanted) { Ok(()) } else { Err(Fault::Syntax) }
    }

    #[inline]
    fn note(&mut self, entry: u32) {
        if self.index.entries.len() == self.index.entries.capacity() {
            self.grow();
        }
        self.index.entries.push(entry);
    }

    /// Plain doubling could outgrow the text, though a byte adds one entry at most.
    #[cold]
    fn grow(&mut self) {
        let most_to_come = self.bytes.len() - self.at + MAX_DEPTH;
        self.index.entries.reserve_exact(self.index.entries.len().min(most_to_come));
    }

    #[inline(always)]
    fn value(&mut self, depth: usize, most_items: usize) -> Result<(), Fault> {
        let first = self.peek().ok_or(Fault::Syntax)?;
        self.index.weight += 1;
        if first == b'"' {
            return self.string().map(drop);
        }
        self.note(self.at as u32);
        match first {
            b'{' | b'[' => {
                let depth = depth.checked_sub(1).ok_or(Fault::TooDeep)?;
                let link = self.index.entries.len();
                self.note(0);
                self.at += 1;
                if first == b'{' {
                    self.members(depth)?;
                } else {
                    self.items(depth, most_items)?;
                }
                self.index.entries[link] = self.index.entries.len() as u32;
                Ok(())
            }
            b't' => self.word(b"true"),
            b'f' => self.word(b"false"),
            b'n' => self.word(b"null"),
            _ => self.number(),
        }
    }

    #[inline(never)]
    fn members(&mut self, depth: usize) -> Result<(), Fault> {
        if self.take(b'}') {
            return Ok(());
        }
        self.index.weight += OBJECT_WEIGHT - 1;
        let mut keys = KeyPrints::default();
        loop {
            if self.peek() != Some(b'"') {
                return Err(Fault::Syntax);
            }
            let start = self.at;
            let is_escaped = self.string()?;
            if is_escaped || !keys.is_new(&self.bytes[start..self.at]) {
                self.index.may_repeat_keys = true;
            }
            self.expect(b':')?;
            self.value(depth, usize::MAX)?;
            if !self.take(b',') {
                return self.expect(b'}');
            }
        }
    }

    #[inline(never)]
    fn items(&mut self, depth: usize, most: usize) -> Result<(), Fault> {
        if self.take(b']') {
            return Ok(());
        }
        self.index.weight += LIST_WEIGHT - 1;
        for _ in 0..most {
            self.value(depth, usize::MAX)?;
            if !self.take(b',') {
                return self.expect(b']');
            }
        }
        Err(Fault::TooLong)
    }

    fn word(&mut self, word: &[u8]) -> Result<(), Fault> {
        if !self.bytes[self.at..].starts_with(word) {
            return Err(Fault::Syntax);
        }
        self.at += word.len();
        Ok(())
    }

    fn number(&mut self) -> Result<(), Fault> {
        self.skip_one_of(b"-");
        if !self.skip_one_of(b"0") {
            self.digits()?;
        }
        if self.skip_one_of(b".") {
            self.digits()?;
        }
        if self.skip_one_of(b"eE") {
            self.skip_one_of(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    #[inline]
    fn skip_one_of(&mut self, bytes: &[u8]) -> bool {
        let is_there = self.bytes.get(self.at).is_some_and(|byte| bytes.contains(byte));
        if is_there {
            self.at += 1;
        }
        is_there
    }

    fn digits(&mut self) -> Result<(), Fault> {
        let start = self.at;
        while self.bytes.get(self.at).is_some_and(u8::is_ascii_digit) {
            self.at += 1;
        }
        if self.at > start { Ok(()) } else { Err(Fault::Syntax) }
    }

    /// Returns whether it has an escape.
    #[inline(always)]
    fn string(&mut self) -> Result<bool, Fault> {
        let start = self.at as u32;
        let end = self.at + 1 + plain_length(&self.bytes[self.at + 1..]);
        let is_escaped = self.bytes.get(end) != Some(&b'"');
        self.at = 1 + if is_escaped { self.closing_quote(end)? } else { end };
        self.note(if is_escaped { start | ESCAPED } else { start });
        Ok(is_escaped)
    }

    #[inline(never)]
    fn closing_quote(&self, mut at: usize) -> Result<usize, Fault> {
        loop {
            at += plain_length(&self.bytes[at..]);
            match self.bytes[at..] {
                [b'"', ..] => return Ok(at),
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    at += 6;
                }
                _ => return Err(Fault::Syntax),
            }
        }
    }
}

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(super) fn plain_length(bytes: &[u8]) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    // Sets the top bit of the first byte that is less than `bound`, and perhaps of later ones.
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let (words, tail) = bytes.as_chunks::<8>();
    for (count, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let found = (below(word, b' ') | equal(word, b'"') | equal(word, b'\\')) & (ONES << 7);
        if found != 0 {
            return count * 8 + found.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| **byte >= b' ' && !matches!(byte, b'"' | b'\\');
    words.len() * 8 + tail.iter().take_while(is_plain).count()
}
