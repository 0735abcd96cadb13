//! Finds each method's direction, params and result among the definitions.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::shapes::{Def, Direction, Fields, Method, Ty};

const FROM_CLIENT: &[&str] = &["ClientRequest", "ClientNotification"];
const FROM_SERVER: &[&str] = &["ServerRequest", "ServerNotification", "InputRequest"];

pub fn find(types: &mut BTreeMap<String, Def>) -> Result<BTreeMap<String, Method>> {
    let mut methods = BTreeMap::new();
    for (message, def) in types.clone() {
        let Def::Struct(fields) = def else { continue };
        let Some(Ty::Const(Value::String(name))) = fields.get("method").map(|f| &f.ty) else {
            continue;
        };
        let stem = message.strip_suffix("Request");
        // Any other type may have a constant member that happens to be called `method`.
        if stem.is_none() && !message.ends_with("Notification") {
            continue;
        }
        let listed = |unions: &[&str]| {
            let arm = Ty::Ref(message.clone());
            unions.iter().any(|u| matches!(types.get(*u), Some(Def::Union(a)) if a.contains(&arm)))
        };
        let direction = match (listed(FROM_CLIENT), listed(FROM_SERVER)) {
            (true, true) => Direction::Both,
            (false, true) => Direction::ServerToClient,
            // An extension lists nothing: its clients ask and its servers notify.
            (false, false) if stem.is_none() => Direction::ServerToClient,
            (_, false) => Direction::ClientToServer,
        };
        let params = match fields.get("params").map(|field| &field.ty) {
            Some(Ty::Ref(params)) => params.clone(),
            None | Some(Ty::Object(_) | Ty::Map(_) | Ty::Any) => {
                let params = format!("{message}Params");
                types.entry(params.clone()).or_insert(Def::Struct(Fields::new()));
                params
            }
            Some(other) => bail!("{message}.params must be an object, not {other}"),
        };
        let result = stem.map(|stem| result_of(stem, types));
        let method = Method { message: message.clone(), direction, params, result };
        if let Some(other) = methods.insert(name.clone(), method) {
            bail!("{message} and {} both define the method `{name}`", other.message);
        }
    }
    if methods.is_empty() {
        bail!("this is not an MCP schema: it defines no method");
    }
    Ok(methods)
}

/// A request that names no result of its own has the schema's `Result`, or an empty one.
fn result_of(stem: &str, types: &mut BTreeMap<String, Def>) -> String {
    for name in [format!("{stem}Result"), "Result".into()] {
        match types.get(&name) {
            Some(Def::Struct(_) | Def::Union(_)) => return name,
            Some(Def::Alias(Ty::Ref(target))) => return target.clone(),
            _ => {}
        }
    }
    let name = format!("{stem}Result");
    types.entry(name.clone()).or_insert(Def::Struct(Fields::new()));
    name
}
