//! The user-visible state after a run, which must not depend on crashes.

use super::harness::{SimulationHarness, TRIGGERED_WORKFLOW};
use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use std::sync::Arc;
use wend_host::{Fault, HistoryEntry, Manual, Status};

#[derive(Debug, Default, PartialEq)]
pub struct FinalState {
    pub instances: BTreeMap<Arc<str>, FinalInstance>,
    /// The number of completed instances that the trigger started. Their ids are random, so they are only counted.
    pub triggered_count: usize,
    records: Vec<FinalRecord>,
}

#[derive(Debug, PartialEq)]
pub struct FinalInstance {
    pub status: Status,
    output: Option<String>,
    fault: Option<Fault>,
    pub history: Vec<HistoryEntry>,
}

#[derive(Debug, PartialEq)]
struct FinalRecord {
    key: String,
    value: String,
    version: u64,
}

fn read_instance(host: &Manual, id: &str) -> Result<FinalInstance> {
    let instance = host.instance(id)?;
    let mut history = Vec::new();
    loop {
        let page = host.history(id, history.len() as u64, 1000)?.items;
        if page.is_empty() {
            break;
        }
        history.extend(page);
    }
    Ok(FinalInstance {
        status: instance.status,
        output: instance.output.map(|output| output.to_string()),
        fault: instance.fault,
        history,
    })
}

impl FinalState {
    /// Reads the state of `harness` after verifying its store, which detects rows that an ended instance has leaked.
    pub fn from_harness(harness: &SimulationHarness) -> Result<Self> {
        let problems = wend_host::verify(&harness.store.rows)?.problems;
        ensure!(problems.is_empty(), "the store fails verification: {problems:?}");
        let host = harness.get_host();
        let mut state = Self::default();
        for instance in harness.list_instances()? {
            if &*instance.workflow == TRIGGERED_WORKFLOW && instance.status == Status::Completed {
                state.triggered_count += 1;
            } else {
                let final_instance = read_instance(host, &instance.id)?;
                state.instances.insert(instance.id, final_instance);
            }
        }
        for record in host.records("shared", None, 10)?.items {
            state.records.push(FinalRecord {
                key: record.key,
                value: record.value.to_string(),
                version: record.version,
            });
        }
        Ok(state)
    }

    /// Fails with the first difference between this reference state and the state of a `crashed` run.
    pub fn check_equal_state(&self, crashed: &Self) -> Result<()> {
        for ((id, reference), other) in self.instances.iter().zip(crashed.instances.values()) {
            let mut entry_pairs = reference.history.iter().zip(&other.history);
            if let Some((expected, actual)) = entry_pairs.find(|(expected, actual)| expected != actual) {
                bail!("the crashed run differs: {id} has\n  {actual:?}\ninstead of\n  {expected:?}");
            }
        }
        ensure!(
            self == crashed,
            "the crashed run differs: its final state is\n  {crashed:?}\ninstead of\n  {self:?}"
        );
        Ok(())
    }
}
