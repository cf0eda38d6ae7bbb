//! The suites that every store passes.

use wend_host::{PostgresStore, Store, store::Scan};
use wend_tests::postgres::Postgres;

#[test]
fn postgres_store_passes_the_conformance_suite() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    crate::store::assert_store_conforms(|| PostgresStore::open(&postgres.get_url()).unwrap(), |_| ());
}

#[test]
fn cluster_session_passes_the_conformance_suite() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let store = PostgresStore::open(&postgres.get_url()).unwrap();
    crate::store::assert_store_conforms(|| store.join().unwrap().unwrap(), |_| ());
}

#[test]
fn postgres_store_passes_the_scenario_suite() {
    let Some(postgres) = Postgres::start_server() else {
        return;
    };
    let store = std::sync::Arc::new(PostgresStore::open(&postgres.get_url()).unwrap());
    crate::scenarios::run_scenarios_on_store(|| {
        let remaining_rows = store.scan(&Scan::prefix(&[])).unwrap();
        store
            .commit(&remaining_rows.into_iter().map(|(key, _)| (key, None)).collect())
            .unwrap();
        store.clone()
    });
}
