//! Passes on to the client what `impact run --progress` says on standard error.

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};

/// The tests print to the same stream, so this need not start its line.
const LABEL: &str = "impact: ";
/// The protocol wants each report to be further on than the last, also when no test has ended.
const NUDGE: f64 = 1e-4;

fn count_in(notice: &str) -> Option<(u32, u32)> {
    let (done, total) = notice.strip_prefix("done with ")?.split_once(" of ")?;
    done.parse().ok().zip(total.parse().ok())
}

/// What the tests printed on a line that may end with a count.
pub fn without_count(line: &str) -> &str {
    line.rsplit_once(LABEL).filter(|(_, notice)| count_in(notice).is_some()).map_or(line, |(before, _)| before)
}

/// Counts tests through all the boots of a run.
#[derive(Default)]
struct Tally {
    in_earlier_boots: u32,
    done: u32,
    total: u32,
    reported: f64,
    message: String,
}

impl Tally {
    fn hear(&mut self, notice: &str) {
        let Some((done, total)) = count_in(notice) else { return notice.clone_into(&mut self.message) };
        if done == 0 {
            self.in_earlier_boots = self.in_earlier_boots.saturating_add(self.done);
        }
        (self.done, self.total) = (done, total);
    }

    /// The progress, and the total while that is still ahead or just reached.
    fn next(&mut self) -> (f64, Option<f64>) {
        let earlier = f64::from(self.in_earlier_boots);
        self.reported = (earlier + f64::from(self.done)).max(self.reported + NUDGE);
        (self.reported, Some(earlier + f64::from(self.total)).filter(|total| *total >= self.reported))
    }
}

pub struct Progress {
    /// None if the client has not asked for progress.
    client: Option<(Peer<RoleServer>, ProgressToken)>,
    tally: Tally,
}

impl Progress {
    pub fn of(call: &RequestContext<RoleServer>) -> Self {
        let tally = Tally { message: "selecting".into(), ..Tally::default() };
        Self { client: call.meta.get_progress_token().map(|token| (call.peer.clone(), token)), tally }
    }

    pub async fn hear(&mut self, line: &str) {
        if let Some((_, notice)) = line.split_once(LABEL) {
            self.tally.hear(notice);
            self.repeat().await;
        }
    }

    pub async fn repeat(&mut self) {
        let Some((peer, token)) = &self.client else { return };
        let (progress, total) = self.tally.next();
        let message = crate::answers::line(&self.tally.message);
        let mut report = ProgressNotificationParam::new(token.clone(), progress).with_message(message);
        report.total = total;
        // A client that has gone cancels the call.
        let _ = peer.notify_progress(report).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_retry_counts_on_from_the_first_boot() {
        let mut tally = Tally::default();
        let notices = ["running 4 tests", "done with 0 of 4", "done with 4 of 4", "retrying", "done with 0 of 1"];
        let reports = notices.map(|notice| {
            tally.hear(notice);
            tally.next()
        });
        assert!(reports.is_sorted_by(|one, next| one.0 < next.0));
        assert_eq!(reports.map(|it| it.1), [None, Some(4.0), Some(4.0), None, Some(5.0)]);
    }
}
