//! The routes and their handlers, by kind of resource.

mod admin;
mod backup;
mod instances;
mod metrics;
mod plugins;
mod records;
mod schedules;
mod signals;
mod triggers;
mod workflows;

use super::state::SharedState;
use aide::axum::ApiRouter;

/// Creates every documented route. Client generators make one module for each tag.
pub fn create_routes() -> ApiRouter<SharedState> {
    let groups = [
        ("workflows", workflows::create_routes()),
        ("instances", instances::create_routes()),
        ("instances", signals::create_routes()),
        ("plugins", plugins::create_routes()),
        ("schedules", schedules::create_routes()),
        ("triggers", triggers::create_routes()),
        ("records", records::create_routes()),
        ("admin", admin::create_routes()),
        ("admin", backup::create_routes()),
        ("admin", metrics::create_routes()),
    ];
    let mut router = ApiRouter::new();
    for (tag, routes) in groups {
        router = router.merge(routes.with_path_items(|item| item.tag(tag)));
    }
    router
}
