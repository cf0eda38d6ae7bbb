//! Wend's standard activities. The host links them in, but they use only the SDK's public interface.

mod branch;
mod delay;
mod for_each;
mod handle;
mod messages;
mod occurrence;
mod operations;
mod parallel;
mod primitives;
mod race;
mod saga;
#[cfg(test)]
mod state_format_tests;
mod state_machine;
mod timeout;
mod try_catch;

wend_sdk::plugin!(
    primitives::Sequence,
    primitives::Set,
    primitives::Log,
    branch::If,
    branch::Switch,
    branch::While,
    for_each::ForEach,
    parallel::Parallel,
    race::Race,
    delay::Delay,
    messages::Receive,
    messages::Send,
    primitives::Throw,
    try_catch::Try,
    timeout::Timeout,
    saga::Saga,
    state_machine::StateMachine,
    handle::Handle,
    operations::Call,
    operations::Emit,
    operations::RecordGet,
    operations::RecordSet,
    operations::Suspend,
    operations::Terminate;
    operations = ["call", "send", "emit", "record-get", "record-set", "suspend", "terminate"],
);
