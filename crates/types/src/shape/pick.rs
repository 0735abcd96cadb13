//! Which arm of a union a value means.

use std::cmp::Reverse;

use super::{Member, Shape, either};
use crate::{
    DecodeError,
    json::{Kind, View},
};

/// Picks by JSON kind and tags. Among the arms still left, a valid one wins, then the one with
/// the most tags, then the one that knows the most members, then the first.
pub fn pick(arms: &[Shape], json: View<'_>) -> Result<usize, DecodeError> {
    let is_candidate = |arm: &Shape| arm.fits_outside(json) && wrong_tag(arm, json).is_none();
    let mut candidates = (0..arms.len()).filter(|index| is_candidate(&arms[*index])).peekable();
    let Some(first) = candidates.next() else { return Err(no_arm(arms, json)) };
    if candidates.peek().is_none() {
        return Ok(first);
    }
    let rank = |index: &usize| {
        let arm = &arms[*index];
        let present = || arm.members().iter().filter(|member| json.get(member.name).is_some());
        let tags = present().filter(|member| is_tag(member)).count();
        (arm.check_view(json).is_ok(), tags, present().count(), Reverse(*index))
    };
    Ok(std::iter::once(first).chain(candidates).max_by_key(rank).unwrap_or(first))
}

fn is_tag(member: &Member) -> bool {
    matches!(member.shape, Shape::Tag(_) | Shape::Code(_))
}

fn wrong_tag(arm: &Shape, json: View<'_>) -> Option<&'static Member> {
    arm.members().iter().filter(|member| is_tag(member)).find(|tag| match json.get(tag.name) {
        Some(value) if value.kind() != Kind::Null => !tag.shape.fits_outside(value),
        _ => tag.is_required(),
    })
}

fn no_arm(arms: &[Shape], json: View<'_>) -> DecodeError {
    let of_its_kind = arms.iter().filter(|arm| arm.fits_outside(json));
    let tags: Vec<_> = of_its_kind.filter_map(|arm| wrong_tag(arm, json)).collect();
    let Some(name) = tags.first().map(|tag| tag.name) else {
        return DecodeError::new(format_args!("expected {}", either(arms.iter().copied())));
    };
    let values = tags.iter().filter(|tag| tag.name == name).map(|tag| tag.shape);
    DecodeError::new(format_args!("expected {}", either(values))).at(name)
}
