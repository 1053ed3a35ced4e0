//! Lines for the server's log. The whole server writes each topic at most once a minute.

use super::area;
use super::atomics::Topic;
use crate::error::Result;
use crate::number::Value;
use crate::pg::{clock, report};
use crate::time::{Duration, MINUTE, SECOND};

pub fn set_back(ahead: Duration) -> Result<()> {
    let message = format!("the clock is set back: IDs are {} s ahead of it", ahead / SECOND);
    write(
        Topic::SetBack,
        message,
        "Draws go on. If the clock was wrong before and is right now, call segid.reset_clock().",
    )
}

pub fn pacing(what: &str, ahead: Duration) -> Result<()> {
    let message =
        format!("pacing {what}, which is {:.3} s ahead of the clock", ahead.micros() as f64 / 1e6);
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

pub fn silent_hub(name: &str) -> Result<()> {
    write(
        Topic::SilentHub,
        format!("a draw from generator \"{name}\" waits for the hub, which does not answer"),
        "Check the hub and the network. Draws fail once the member's segments are used up.",
    )
}

pub fn no_room_for_evicted(why: &str) -> Result<()> {
    write(
        Topic::NoRoomForEvicted,
        format!("evicted counters lose their unused values: {why}"),
        "Raise segid.max_resting_counters, or give the server more shared memory.",
    )
}

pub fn widened(name: &str, value: Value) -> Result<()> {
    let message =
        format!("counter \"{name}\" has widened: {value} has more digits than its padding");
    write(
        Topic::Widened,
        message,
        "Longer IDs sort differently as text. segid.alter_generator can widen the padding.",
    )
}

pub fn near_end(name: &str, value: Value, limit: Value) -> Result<()> {
    let message = format!("counter \"{name}\" nears its end: it is at {value} of {limit}");
    write(
        Topic::NearEnd,
        message,
        "Allow more digits or raise max_value with segid.alter_generator, or create a new generator.",
    )
}

fn write(topic: Topic, message: String, hint: &str) -> Result<()> {
    let (quiet_until, now) = (&area::get()?.atomics.quiet_until[topic as usize], clock::steady());
    let extend = |until| if now >= until { now + MINUTE } else { until };
    if now >= quiet_until.get() && now >= quiet_until.update(extend) {
        report::log(format!("segid: {message}"), hint);
    }
    Ok(())
}
