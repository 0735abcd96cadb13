//! The text of a generated module's `snapshots()`.

use serde_json::Value;

use crate::{Method, ProjectionError, Request, Wire};

type Result = std::result::Result<String, ProjectionError>;

pub fn request<M: Request<Params: Wire, Result: Wire>>() -> Result {
    Ok(samples::<M::Params>(M::NAME, "params")? + &samples::<M::Result>(M::NAME, "result")?)
}

pub fn notification<M: Method<Params: Wire>>() -> Result {
    samples::<M::Params>(M::NAME, "params")
}

fn samples<T: Wire>(method: &str, part: &str) -> Result {
    let mut text = String::new();
    for (label, sample) in [("smallest", T::shape().smallest()), ("fullest", T::shape().fullest())]
    {
        let mut written: Value = crate::finite::to_value(&T::from_json(sample)?)?;
        written.sort_all_objects();
        text += &format!("## {method} {part}, {label}\n{written}\n\n");
    }
    Ok(text)
}
