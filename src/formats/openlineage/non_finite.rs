//! `NaN` and `Infinity`, which Python writes into JSON.

const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// Whether a parser that stopped with `error` in `json` stopped at one of them.
pub(crate) fn is_at_non_finite(json: &[u8], error: &serde_json::Error) -> bool {
    let line = json.split(|&byte| byte == b'\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = line.get(error.column().saturating_sub(1)..).unwrap_or_default();
    // The bytes at hand may end inside the word.
    !rest.is_empty() && WORDS.iter().any(|word| rest.starts_with(word) || word.starts_with(rest))
}

/// The array or object at the start of `json` with `null` in their place, and its length as it was. Nothing if it
/// does not end.
pub(crate) fn without_non_finite(json: &[u8]) -> Option<(Vec<u8>, usize)> {
    let mut mended = Vec::new();
    let mut at = 0;
    let mut depth = 0usize;
    let mut in_string = false;
    loop {
        let rest = json.get(at..)?;
        if let Some(word) = WORDS.iter().find(|word| !in_string && rest.starts_with(word)) {
            mended.extend(b"null");
            at += word.len();
            continue;
        }
        let length = if in_string && rest.first() == Some(&b'\\') { 2 } else { 1 };
        mended.extend(rest.get(..length)?);
        at += length;
        match rest[0] {
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string && depth <= 1 => return Some((mended, at)),
            b']' | b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
}
