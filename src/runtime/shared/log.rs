//! Lines for the server's log, each topic at most once a minute.

use std::sync::atomic::Ordering::Relaxed;

use super::area;
use super::atomics::Topic;
use crate::error::Result;
use crate::pg::{clock, report};
use crate::time::calendar::SECOND;

pub fn set_back(ahead: i64) -> Result<()> {
    let message = format!("the clock is set back: IDs are {} s ahead of it", ahead / SECOND);
    write(
        Topic::SetBack,
        message,
        "Draws go on. If the clock was wrong before and is right now, call segid.reset_clock().",
    )
}

pub fn pacing(what: &str, ahead: i64) -> Result<()> {
    let message =
        format!("pacing {what}, which is {:.3} s ahead of the clock", ahead as f64 / SECOND as f64);
    write(
        Topic::Pacing,
        message,
        "Use a format or layout that holds more IDs a second, or raise segid.max_drift.",
    )
}

pub fn fallback(name: &str, why: &str) -> Result<()> {
    let message = format!("no refill worker can serve generator \"{name}\": {why}");
    write(
        Topic::Fallback,
        message,
        "The caller reserves values in its own transaction, and others may wait for that to end.",
    )
}

pub fn widened(name: &str, value: i64) -> Result<()> {
    let message =
        format!("counter \"{name}\" has widened: {value} has more digits than its padding");
    write(
        Topic::Widened,
        message,
        "Longer IDs sort differently as text. segid.alter_generator can widen the padding.",
    )
}

pub fn near_end(name: &str, value: i64, limit: i64) -> Result<()> {
    let message = format!("counter \"{name}\" nears its end: it is at {value} of {limit}");
    write(
        Topic::NearEnd,
        message,
        "Allow more digits with segid.alter_generator, or create a new generator.",
    )
}

fn write(topic: Topic, message: String, hint: &str) -> Result<()> {
    let (quiet_until, now) = (&area::get()?.atomics.quiet_until[topic as usize], clock::steady());
    if quiet_until
        .fetch_update(Relaxed, Relaxed, |until| (now >= until).then_some(now + 60 * SECOND))
        .is_ok()
    {
        report::log(format!("segid: {message}"), hint);
    }
    Ok(())
}
