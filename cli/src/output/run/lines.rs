//! A run's events for `impact watch --format json`.

use impact_run::Event;
use serde_json::{Value, json};

use super::progress::warning;

pub fn of(event: Event<'_>) -> Option<Value> {
    Some(match event {
        Event::RoundBegan(round) => {
            let mut line = json!(round);
            line["event"] = "round".into();
            line
        }
        Event::Progress { done, total } => json!({"event": "progress", "done": done, "total": total}),
        Event::Failed { name, path, message, location, implicated } => json!({
            "event": "failed", "name": name, "test": path, "message": message, "location": location, "implicated": implicated
        }),
        // The watcher tells of a run that it has cancelled.
        Event::Finished(report) if report.interrupted => return None,
        Event::Finished(report) => json!({"event": "finished", "ok": !report.has_failed(), "report": report}),
        _ => json!({"event": "warning", "message": warning(event)?}),
    })
}
