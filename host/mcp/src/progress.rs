//! Tells a client how far its tool call has come.

use praisonai_host::dispatch::ProgressReport;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc::{self, Receiver};

/// While this many reports wait for a slow client, further ones are dropped.
const BACKLOG: usize = 64;

/// A watcher for the call's scope, which never blocks the tool, and the reports that it gets.
pub(super) fn channel() -> (impl Fn(&ProgressReport) + Send + Sync, Receiver<ProgressReport>) {
    let (sender, reports) = mpsc::channel(BACKLOG);
    (move |report: &ProgressReport| drop(sender.try_send(report.clone())), reports)
}

/// Awaits `call`, and sends its reports meanwhile. All of them go out before its result.
pub(super) async fn relay<T>(
    call: impl Future<Output = T>,
    mut reports: Receiver<ProgressReport>,
    token: ProgressToken,
    client: Peer<RoleServer>,
) -> T {
    let (mut call, mut result, mut sent) = (std::pin::pin!(call), None, None);
    loop {
        let report = tokio::select! {
            ended = &mut call, if result.is_none() => {
                result = Some(ended);
                reports.close();
                continue;
            }
            report = reports.recv() => report,
        };
        let Some(ProgressReport { done, total, message, .. }) = report else { break };
        // The protocol wants each notification to show more progress than the last.
        if sent < Some(done) {
            sent = Some(done);
            let mut notice = ProgressNotificationParam::new(token.clone(), done as f64);
            notice.total = total.map(|total| total as f64);
            notice.message = (!message.is_empty()).then(|| message.into());
            let _ = client.notify_progress(notice).await;
        }
    }
    match result {
        Some(result) => result,
        None => call.await,
    }
}
