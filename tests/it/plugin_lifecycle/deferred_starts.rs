//! Triggers and schedules of a broken workflow.

use super::support::TestHost;
use crate::sandbox_support::read_test_plugin;
use wend_host::{Event, Filter, Host, InstanceInfo, Json, Stage, Start, Status, json};

/// Deploys a workflow with `bindings` that links to `probe`, takes a second, and outputs `output`.
fn deploy_job(host: &TestHost, bindings: &str, output: &str) {
    let steps = "[{if: {test: false, then: {edition: {}}}}, {delay: 1s}]";
    host.deploy(
        "job.yaml",
        &format!("{{name: job, {bindings}, do: {steps}, output: '{output}'}}"),
    )
    .unwrap();
}

fn emit_event(host: &TestHost, number: u32) {
    host.with(async |host| host.emit(Event::new("order.paid", Some("order"), json!(number))).await)
        .unwrap();
}

fn list_instances(host: &TestHost) -> Vec<InstanceInfo> {
    host.list(&Filter::default(), None, 1_000).unwrap().items
}

/// Returns the outputs of the completed instances, in the order of completion.
fn list_outputs(host: &TestHost) -> Vec<Json> {
    let mut instances = list_instances(host);
    instances.retain(|instance| instance.status == Status::Completed);
    instances.sort_by_key(|instance| instance.updated_at);
    instances.iter().map(|instance| instance.output_as().unwrap()).collect()
}

#[test]
fn deferred_events_persist_across_restart_and_run_in_order() {
    for overlap in ["queue", "skip"] {
        let mut host = TestHost::with_probe();
        deploy_job(
            &host,
            &format!("triggers: {{paid: {{event: order.paid, overlap: {overlap}}}}}"),
            "${input.data}",
        );
        host.remove_file("probe.wasm");
        for number in 0..300 {
            emit_event(&host, number);
        }
        host.advance_time("1h");
        assert!(list_instances(&host).is_empty());
        let firing = host.trigger_log("paid", 1).unwrap().remove(0);
        assert_eq!((firing.count, firing.skipped), (300, None));
        assert!(firing.deferred.unwrap().contains("plugin `probe`"));
        host.verify_store();

        std::fs::write(host.get_path("probe.wasm"), read_test_plugin("probe")).unwrap();
        host.restart_host();
        host.advance_time("301s");
        assert_eq!(
            list_outputs(&host),
            (0..300).map(Json::from).collect::<Vec<_>>(),
            "{overlap}"
        );
        assert_eq!(host.next_deadline().unwrap(), None);
        host.verify_store();
    }
}

#[test]
fn event_after_repair_runs_after_deferred_events() {
    let host = TestHost::with_probe();
    deploy_job(&host, "triggers: {paid: {event: order.paid}}", "${input.data}");
    host.remove_file("probe.wasm");
    emit_event(&host, 1);
    host.advance_time("10m");
    // Reloading the library directly does not notify the host.
    std::fs::write(host.get_path("probe.wasm"), read_test_plugin("probe")).unwrap();
    host.library().reload().unwrap();
    emit_event(&host, 2);
    host.advance_time("3s");
    assert_eq!(list_outputs(&host), [1, 2]);
}

#[test]
fn start_enqueued_before_workflow_broke_is_deferred() {
    let mut host = TestHost::with_probe();
    deploy_job(&host, "triggers: {paid: {event: order.paid}}", "${input.data}");
    // The observer removes the plugin once the events are durable, before their instances are created.
    host.deploy(
        "emitter.yaml",
        "{name: emitter, do: {parallel: [{emit: {type: order.paid, data: 1}}, {emit: {type: order.paid, data: 2}}]}}",
    )
    .unwrap();
    let library = host.library().clone();
    let plugin_path = host.get_path("probe.wasm");
    let builder = Host::builder()
        .with_library(library.clone())
        .clock(host.clock.clone())
        .observe(move |event| {
            if event.stage == Stage::Persisted && plugin_path.exists() {
                std::fs::remove_file(&plugin_path).unwrap();
                library.reload().unwrap();
            }
        });
    host.start("emitter", Start::new()).unwrap();
    host.host = builder.manual(host.store.clone()).unwrap();
    host.advance_time("1m");
    let firings = host.trigger_log("paid", 10).unwrap();
    let enqueued_count = firings.iter().filter(|firing| firing.instance.is_some()).count();
    assert_eq!(enqueued_count, 2);
    assert_eq!(list_instances(&host).len(), 1);
    host.verify_store();

    host.restart_host();
    host.install_file("probe.wasm", &read_test_plugin("probe"));
    host.advance_time("1m");
    assert_eq!(list_outputs(&host)[1..], [1, 2]);
    host.verify_store();
}

#[test]
fn repaired_schedule_applies_its_catch_up_policy() {
    for (catch_up, expected_hours) in [("all", &["01", "02", "03"][..]), ("latest", &["03"]), ("none", &[])] {
        let host = TestHost::with_probe();
        let schedule = format!("schedules: {{hourly: {{cron: '0 * * * *', catch-up: {catch_up}}}}}");
        deploy_job(&host, &schedule, "${instance.scheduled_at[11:13]}");
        host.remove_file("probe.wasm");
        host.advance_time("210m");
        assert!(list_instances(&host).is_empty());
        assert!(host.with(async |host| host.run_schedule("hourly").await).is_err());
        host.verify_store();

        host.install_file("probe.wasm", &read_test_plugin("probe"));
        host.advance_time("1m");
        assert_eq!(list_outputs(&host), expected_hours, "{catch_up}");
        host.advance_time("1h");
        assert_eq!(list_outputs(&host).last().unwrap(), "04");
        host.verify_store();
    }
}
