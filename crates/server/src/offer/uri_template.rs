//! RFC 6570 templates, read backwards: from a URI to its variables.

use mcp_strata_core::{Error, Result};
use mcp_strata_types::Object;
use percent_encoding::percent_decode_str;
use regex_lite::{Regex, escape};
use serde_json::Value;

/// A URI template of any level.
#[derive(Debug)]
pub struct UriTemplate {
    regex: Regex,
    /// One for each group of the regex.
    groups: Vec<Group>,
    is_file: bool,
}

#[derive(Debug)]
struct Group {
    variables: Vec<Variable>,
    separator: char,
    /// Whether it holds `name=value` pairs, in any order, rather than one variable's value.
    named: bool,
}

#[derive(Clone, Debug)]
struct Variable {
    name: String,
    is_list: bool,
}

impl UriTemplate {
    /// Parses a template.
    pub fn new(template: &str) -> Result<Self> {
        let invalid =
            |problem: &str| Error::config(format_args!("invalid URI template: {problem}"));
        let (mut pattern, mut groups, mut rest) = (String::from("^"), Vec::new(), template);
        while let Some((literal, tail)) =
            rest.split_once('{').filter(|(literal, _)| !literal.contains('}'))
        {
            let (inside, tail) =
                tail.split_once('}').ok_or_else(|| invalid("a `{` is never closed"))?;
            pattern += &escape(literal);
            pattern += &expression(inside, &mut groups)
                .ok_or_else(|| invalid(&format!("{{{inside}}}")))?;
            rest = tail;
        }
        if rest.contains('}') {
            return Err(invalid("a `}` was never opened"));
        }
        let regex = Regex::new(&format!("{pattern}{}$", escape(rest)));
        Ok(Self {
            regex: regex.map_err(|error| invalid(&error.to_string()))?,
            groups,
            is_file: template.starts_with("file:"),
        })
    }

    /// The names of its variables.
    pub fn variables(&self) -> impl Iterator<Item = &str> {
        self.groups.iter().flat_map(|group| &group.variables).map(|variable| variable.name.as_str())
    }

    /// The decoded variables of a URI that fits: strings, or lists for those marked `*`. In a
    /// `file:` template, no variable matches `..` or an encoded path separator.
    pub fn matches(&self, uri: &str) -> Option<Object> {
        let captures = self.regex.captures(uri)?;
        let mut values = Object::new();
        let captured = self.groups.iter().zip(captures.iter().skip(1));
        for (group, found) in captured.filter_map(|(group, found)| Some((group, found?))) {
            let (before, text) = (&uri[..found.start()], found.as_str());
            // Joined to a folder, an absolute path would replace it.
            let is_absolute = text.starts_with('/') && before.ends_with('/') && before != "file://";
            let has_parts = group.named || group.variables[0].is_list;
            let is_unsafe = |part: &str| part.starts_with('/') || escapes_folder(part);
            let has_unsafe_part = || has_parts && text.split([group.separator, '=']).any(is_unsafe);
            if self.is_file && (is_absolute || escapes_folder(text) || has_unsafe_part()) {
                return None;
            } else if group.named {
                for pair in text.split(group.separator) {
                    let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
                    // `{?a}{&b}` captures both pairs at once, so look in every named group.
                    let mut known =
                        self.groups.iter().filter(|g| g.named).flat_map(|g| &g.variables);
                    known
                        .find(|v| v.name == name)
                        .map_or(Some(()), |v| v.store(value, &mut values))?;
                }
            } else if group.variables[0].is_list {
                text.split(group.separator)
                    .try_for_each(|v| group.variables[0].store(v, &mut values))?;
            } else {
                group.variables[0].store(text, &mut values)?;
            }
        }
        Some(values)
    }
}

impl Variable {
    fn parse(spec: &str) -> Option<(Self, String)> {
        let (name, length) = match spec.split_once(':') {
            Some((name, length)) => (name, format!("{{1,{}}}", length.parse::<u16>().ok()?)),
            None => (spec.strip_suffix('*').unwrap_or(spec), "+?".into()),
        };
        let is_valid = !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.%".contains(c));
        is_valid.then(|| (Self { name: name.into(), is_list: spec.ends_with('*') }, length))
    }

    fn store(&self, encoded: &str, values: &mut Object) -> Option<()> {
        let value = Value::from(percent_decode_str(encoded).decode_utf8().ok()?);
        match values.get_mut(&self.name) {
            Some(Value::Array(items)) => items.push(value),
            _ => {
                drop(values.insert(
                    self.name.clone(),
                    if self.is_list { vec![value].into() } else { value },
                ))
            }
        }
        Some(())
    }
}

fn escapes_folder(encoded: &str) -> bool {
    let mut segments =
        encoded.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy());
    encoded.contains("//")
        || segments.any(|segment| segment == ".." || segment.contains(['/', '\\', '\0']))
}

/// The regex for what stands between braces.
fn expression(inside: &str, groups: &mut Vec<Group>) -> Option<String> {
    let operator = inside.chars().next().filter(|first| "+#./;?&".contains(*first));
    let specs = inside[operator.map_or(0, char::len_utf8)..].split(',');
    let specs: Vec<_> = specs.map(Variable::parse).collect::<Option<_>>()?;
    let (separator, excluded) = match operator {
        Some('?' | '&') => ('&', "#"),
        Some(';') => (';', "/?#"),
        Some('.') => ('.', "/?#"),
        Some('/') => ('/', "?#"),
        Some(_) => (',', "\n"),
        None => (',', "/?#"),
    };
    let lead = operator.filter(|operator| *operator != '+').map(|lead| escape(&lead.to_string()));
    if matches!(operator, Some('?' | '&' | ';')) {
        groups.push(Group {
            variables: specs.into_iter().map(|spec| spec.0).collect(),
            separator,
            named: true,
        });
        return Some(format!("(?:{}([^{excluded}]*))?", lead?));
    }
    let (mut pattern, is_alone) = (String::new(), specs.len() == 1);
    for (index, (variable, length)) in specs.into_iter().enumerate() {
        let may_hold_separator = variable.is_list || is_alone && separator == ',';
        let own = if may_hold_separator { String::new() } else { separator.to_string() };
        let value = format!("((?:%[0-9A-Fa-f]{{2}}|[^{excluded}{own}]){length})");
        let before = if index == 0 { lead.clone() } else { Some(escape(&separator.to_string())) };
        pattern += &before.map_or(value.clone(), |before| format!("(?:{before}{value})?"));
        groups.push(Group { variables: vec![variable], separator, named: false });
    }
    Some(pattern)
}
