//! The facets that a program can set without writing JSON.

use crate::model::{Dataset, Facet, Job, Lifecycle, Meaning};

impl Job {
    /// Marks the job as a stream or a service, whose runs need not complete to replace older edges.
    #[must_use]
    pub fn streaming(self) -> Self {
        let test = self.job_type().1;
        self.with_type(true, test)
    }

    /// Marks the job as a test, whose outputs are not lineage.
    #[must_use]
    pub fn test(self) -> Self {
        let streaming = self.job_type().0;
        self.with_type(streaming, true)
    }

    fn with_type(self, streaming: bool, test: bool) -> Self {
        let json = serde_json::json!({
            "jobType": if test { "TEST" } else { "JOB" },
            "processingType": if streaming { "STREAMING" } else { "BATCH" },
        });
        self.facet(Facet::with_meaning("jobType", json.to_string(), Meaning::JobType { streaming, test }))
    }
}

impl Dataset {
    /// Says what the run did to this output.
    #[must_use]
    pub fn lifecycle(self, change: Lifecycle) -> Self {
        let json = serde_json::json!({ "lifecycleStateChange": change.as_str() }).to_string();
        self.facet(Facet::with_meaning("lifecycleStateChange", json, Meaning::Lifecycle(change)))
    }
}
