//! Both ends of the protocol between a hub and its members.

pub mod member;
pub mod server;
