//! Patterns in which `*` stands for any text.

/// Whether `pattern` fits all of `text`.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    walk(pattern, text, |_| {}).is_some()
}

/// All of a text that fits, and then what each `*` stood for. An earlier `*` takes as much as it can.
pub(super) fn captures<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let mut groups = Vec::new();
    walk(pattern, text, |group| groups.push(group))?;
    groups.push(text);
    groups.reverse();
    Some(groups)
}

/// Shows `visit` what each `*` stands for, from the last to the first.
fn walk<'a>(pattern: &str, text: &'a str, mut visit: impl FnMut(&'a str)) -> Option<()> {
    let Some((first, others)) = pattern.split_once('*') else {
        return (pattern == text).then_some(());
    };
    let mut rest = text.strip_prefix(first)?;
    let mut parts = others.rsplit('*');
    rest = rest.strip_suffix(parts.next()?)?;
    for part in parts {
        let (before, group) = rest.rsplit_once(part)?;
        visit(group);
        rest = before;
    }
    visit(rest);
    Some(())
}
