//! The order of a map's keys, kept beside a public field that is sorted.

use std::collections::{BTreeMap, HashSet};

use serde::{Serialize, Serializer};

use crate::json::View;

/// Two maps with the same entries are equal in any order, so all orders are.
#[derive(Clone, Debug, Default)]
pub struct Order(pub Vec<String>);

impl PartialEq for Order {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Order {
    pub fn of_keys(map: View<'_>) -> Self {
        Self(map.members().map(|(key, _)| key.into_owned()).collect())
    }

    /// The entries that it names, and then any others.
    pub fn arrange<'a, T>(&self, map: &'a BTreeMap<String, T>) -> Entries<'a, T> {
        let named = self.0.iter().filter_map(|key| map.get_key_value(key));
        let mut seen = HashSet::new();
        Entries(named.chain(map).filter(|(key, _)| seen.insert(*key)).collect())
    }
}

pub struct Entries<'a, T>(pub Vec<(&'a String, &'a T)>);

impl<T: Serialize> Serialize for Entries<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().copied())
    }
}
