//! Reading a result that is a little off its schema.

use serde_json::Value;

use super::{Shape, pick};
use crate::{DecodeError, json::remove_in_order};

impl Shape {
    /// Removes the smallest optional members and list items that break the schema, and reports
    /// each. Fails if a required part is wrong.
    pub(crate) fn repair(
        &self,
        json: &mut Value,
        skipped: &mut dyn FnMut(DecodeError),
    ) -> Result<(), DecodeError> {
        match (self.resolve(), json) {
            (Self::List(shape), Value::Array(items)) => {
                let mut index = 0;
                items.retain_mut(|item| {
                    index += 1;
                    shape.repair_or_skip(item, &mut |error| skipped(error.at_index(index - 1)))
                });
            }
            (Self::Map(shape), Value::Object(members)) => {
                members.retain(|key, item| {
                    shape.repair_or_skip(item, &mut |error| skipped(error.at(key)))
                });
            }
            (Self::Object { members, .. }, Value::Object(json)) => {
                for member in *members {
                    let (name, shape) = (member.name, &member.shape);
                    let skipped = &mut |error: DecodeError| skipped(error.at(name));
                    match json.get_mut(name) {
                        None if member.is_required() => return Err(shape.missing().at(name)),
                        None => {}
                        Some(Value::Null) if member.presence != super::Presence::Required => {}
                        Some(value) if member.is_required() => {
                            shape.repair(value, skipped).map_err(|error| error.at(name))?;
                        }
                        Some(value) => {
                            let stays = shape.repair_or_skip(value, skipped);
                            if !stays {
                                remove_in_order(json, name);
                            }
                        }
                    }
                }
            }
            (Self::Union(arms), json) => {
                arms[pick(arms, (&*json).into())?].repair(json, skipped)?
            }
            (shape, json) => shape.check(json)?,
        }
        Ok(())
    }

    /// Returns whether the value can stay.
    fn repair_or_skip(&self, json: &mut Value, skipped: &mut dyn FnMut(DecodeError)) -> bool {
        self.repair(json, skipped).map_err(skipped).is_ok()
    }
}
