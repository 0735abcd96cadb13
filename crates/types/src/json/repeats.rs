//! Keys that an object has twice. The last value counts, and the others are removed at once, so
//! that a validator, a middleware and a handler cannot each see another.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
};

use super::{Kind, Node};

/// Whether any object in it has a key twice. Comparing hashes errs only towards true.
pub(super) fn has_any(node: Node<'_>) -> bool {
    let mut inside = node.items().chain(node.members().map(|(_, value)| value));
    has_own(node) || inside.any(has_any)
}

fn has_own(node: Node<'_>) -> bool {
    if node.members().nth(1).is_none() {
        return false;
    }
    let hasher = RandomState::new();
    let mut hashes = Vec::with_capacity(node.members().count());
    hashes.extend(node.members().map(|(key, _)| hasher.hash_one(key.contents())));
    hashes.sort_unstable();
    hashes.windows(2).any(|pair| pair[0] == pair[1])
}

/// Writes it with each key once, in its first place.
pub(super) fn write_without(node: Node<'_>, text: &mut String) {
    match node.kind() {
        Kind::List => {
            text.push('[');
            for item in node.items() {
                write_without(item, text);
                text.push(',');
            }
            close(text, ']');
        }
        Kind::Object => {
            let mut last = HashMap::new();
            for (key, value) in node.members() {
                last.insert(key.contents(), value);
            }
            text.push('{');
            for (key, _) in node.members() {
                let Some(value) = last.remove(&key.contents()) else { continue };
                text.push_str(key.text());
                text.push(':');
                write_without(value, text);
                text.push(',');
            }
            close(text, '}');
        }
        _ => text.push_str(node.text()),
    }
}

fn close(text: &mut String, bracket: char) {
    if text.ends_with(',') {
        text.pop();
    }
    text.push(bracket);
}
