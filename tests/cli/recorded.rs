//! The answers of each release, which `tests/answers` holds, may only gain keys.
#![cfg(unix)]

use serde_json::Value;

use crate::sandbox::Sandbox;

/// The first place at which `answer` lacks something that was `recorded`.
fn difference(recorded: &Value, answer: &Value) -> Option<String> {
    match (recorded, answer) {
        (Value::String(any), _) if any == "…" => None,
        (Value::Object(recorded), Value::Object(answer)) => recorded.iter().find_map(|(key, value)| {
            let within = answer.get(key).map_or(Some(" is missing".into()), |it| difference(value, it));
            within.map(|rest| format!(".{key}{rest}"))
        }),
        (Value::Array(recorded), Value::Array(answer)) if recorded.len() == answer.len() => {
            let mut pairs = recorded.iter().zip(answer).enumerate();
            pairs.find_map(|(at, (a, b))| difference(a, b).map(|rest| format!("[{at}]{rest}")))
        }
        _ => (recorded != answer).then(|| format!(" was {recorded}, and is {answer}")),
    }
}

fn play(script: &str, ask: impl Fn(&str) -> (i32, Value)) {
    let faults = Vec::from_iter(script.trim_end().split("\n\n").filter_map(|entry| {
        let (question, rest) = entry.split_once('\n').unwrap();
        let (status, json) = rest.split_once(' ').unwrap();
        let (got, answer) = ask(question);
        let fault = match got.to_string() == status {
            true => difference(&serde_json::from_str(json).unwrap(), &answer),
            false => Some(format!(" has status {got}, not {status}: {answer}")),
        };
        fault.map(|fault| format!("{question}\n  the answer{fault}"))
    }));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn command(sandbox: &Sandbox, line: &str) -> (i32, Value) {
    let done = sandbox.run(&format!("{line} --format json"));
    (done.status, serde_json::from_str(&done.out).unwrap_or_default())
}

#[test]
fn questions_answer_as_they_did() {
    for (format, script) in [
        (1, include_str!("../answers/questions.txt")),
        (2, include_str!("../answers/questions-2.txt")),
        (3, include_str!("../answers/questions-3.txt")),
    ] {
        let sandbox = Sandbox::in_format(format);
        play(script, |line| command(&sandbox, line));
    }
}

#[test]
fn changes_answer_as_they_did() {
    for script in [include_str!("../answers/changes.txt"), include_str!("../answers/changes-2.txt")] {
        let sandbox = Sandbox::beside_examples();
        play(script, |line| command(&sandbox, line));
    }
}

#[test]
#[cfg(feature = "server")]
fn routes_answer_as_they_did() {
    for (format, script) in
        [(1, include_str!("../answers/routes.txt")), (2, include_str!("../answers/routes-2.txt"))]
    {
        let sandbox = Sandbox::in_format(format);
        let server = crate::server::Server::mount(&sandbox);
        play(script, |request| match request.split(' ').collect::<Vec<_>>()[..] {
            ["POST", path, body] => server.post(path, body),
            [_, path] => server.get(path),
            _ => panic!("{request} is no request"),
        });
    }
}
