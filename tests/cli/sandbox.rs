//! A scratch folder with a store, and ways to run the binary in it.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

pub const BINARY: &str = env!("CARGO_BIN_EXE_lineagedb");

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Done {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Where a reader of the docs stands: with the project's examples at hand.
    #[cfg(unix)]
    pub fn beside_examples() -> Self {
        let sandbox = Self::new();
        for folder in ["examples", "tests"] {
            let original = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(folder);
            std::os::unix::fs::symlink(original, sandbox.path(folder)).unwrap();
        }
        sandbox
    }

    /// The same, with the stored sample of a file format as its store.
    #[cfg(unix)]
    pub fn in_format(format: u32) -> Self {
        let sandbox = Self::beside_examples();
        sandbox.write("lineage.db", std::fs::read(format!("tests/formats/{format}.lineagedb")).unwrap());
        if let Ok(journal) = std::fs::read(format!("tests/formats/{format}.lineagedb-journal")) {
            sandbox.write("lineage.db-journal", journal);
        }
        sandbox
    }

    /// A store that holds these events.
    #[track_caller]
    pub fn with(events: &[Value]) -> Self {
        let sandbox = Self::new();
        sandbox.load(events);
        sandbox
    }

    #[track_caller]
    pub fn load(&self, events: &[Value]) {
        let done = self.pipe("ingest -", &json!(events).to_string());
        assert_eq!(done.status, 0, "{done:?}");
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// The binary with `line` as its arguments, split at spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.args(line.split(' ')).current_dir(self.path("")).env_remove("LINEAGEDB");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn pipe(&self, line: &str, input: &str) -> Done {
        let mut child = self.command(line).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Done { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn run(&self, line: &str) -> Done {
        self.pipe(line, "")
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let done = self.run(line);
        assert_eq!(done.status, 0, "{line}: {done:?}");
        done.out
    }

    /// Checks that the command fails, and that its message has each of the `parts`.
    #[track_caller]
    pub fn fails(&self, line: &str, parts: &[&str]) {
        let done = self.run(line);
        assert!(
            done.status == 1 && parts.iter().all(|part| done.err.contains(part)),
            "{line}: {done:?} lacks {parts:?}"
        );
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --format json"))).unwrap()
    }

    /// The names in an answer, in its order.
    #[track_caller]
    pub fn names(&self, line: &str) -> String {
        let answer = self.json(line);
        let name = |node: &Value| {
            let column = node["column"].as_str().map(|column| format!(".{column}"));
            format!("{}{}", node["name"].as_str().unwrap(), column.unwrap_or_default())
        };
        answer["nodes"].as_array().unwrap().iter().map(name).collect::<Vec<_>>().join(" ")
    }
}

/// A completed run of `job` on a day of January 2025.
pub fn event(job: &str, day: u32, input: &str, output: &str) -> Value {
    json!({
        "eventType": "COMPLETE",
        "eventTime": format!("2025-01-{day:02}T00:00:00Z"),
        "run": {"runId": format!("{job}-{day}")},
        "job": {"namespace": "jobs", "name": job},
        "inputs": [{"namespace": "db", "name": input}],
        "outputs": [{"namespace": "db", "name": output}],
    })
}
