//! Makes the engine's [`Host`] available to a guest's imports for the duration of one call.

use std::ptr::NonNull;
use wasmtime::Store;
use wend_sdk::raw::Host;

/// A `&mut dyn Host` with its lifetime erased, because wasmtime requires a store's data to be `'static` and `Send`.
/// It is non-null only during [`call_with_host`].
#[derive(Default)]
pub struct HostPointer(Option<NonNull<dyn Host>>);

#[expect(unsafe_code, reason = "see `call_with_host`")]
// SAFETY: the pointer is set only within `call_with_host`, which runs the guest to completion on the calling thread.
unsafe impl Send for HostPointer {}

impl HostPointer {
    #[expect(unsafe_code, reason = "see `call_with_host`")]
    pub fn get_host(&mut self) -> Option<&mut dyn Host> {
        // SAFETY: `call_with_host` has the only other reference, and does not use it while the pointer is set.
        Some(unsafe { self.0.as_mut()?.as_mut() })
    }
}

/// Clears the store's [`HostPointer`] when dropped.
struct HostPointerGuard<'s, S: AsMut<HostPointer> + 'static>(&'s mut Store<S>);

impl<S: AsMut<HostPointer>> Drop for HostPointerGuard<'_, S> {
    fn drop(&mut self) {
        self.0.data_mut().as_mut().0 = None;
    }
}

/// Runs `call` with the pointer in `store` set to `host`. `call` must not move the store or the pointer.
#[expect(unsafe_code, reason = "the store's type cannot express that `host` outlives its use")]
pub fn call_with_host<S: AsMut<HostPointer>, T>(
    store: &mut Store<S>,
    host: &mut dyn Host,
    call: impl FnOnce(&mut Store<S>) -> T,
) -> T {
    // SAFETY: only the lifetime changes. `guard` clears the pointer before the borrow of `host` ends, even on a panic.
    let pointer = unsafe { std::mem::transmute::<NonNull<dyn Host + '_>, NonNull<dyn Host>>(NonNull::from(host)) };
    let guard = HostPointerGuard(store);
    guard.0.data_mut().as_mut().0 = Some(pointer);
    call(guard.0)
}
