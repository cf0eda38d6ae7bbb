//! Compiles and links a component, so that it is ready to instantiate.

use super::bindings::PluginPre;
use super::cache::CompileCache;
use super::pool::count_required_slots;
use super::runtime::WasmRuntime;
use super::state::GuestState;
use crate::error::{COMPONENT_SIZE, LoadError};
use std::{path::PathBuf, sync::OnceLock};
use wasmtime::Engine;
use wasmtime::component::{Component, ComponentExportIndex};
use wend_engine::Digest;

const ABI_PACKAGE_PREFIX: &str = "wend:activity/";
const ABI_PACKAGE_VERSION: &str = "0.1.0";
const WORKER_INTERFACE: &str = "wend:activity/worker@0.1.0";

pub struct Compiler {
    cache_root: Option<PathBuf>,
    cache: OnceLock<Option<CompileCache>>,
}

pub struct LinkedComponent {
    pub plugin: PluginPre<GuestState>,
    pub perform_export: ComponentExportIndex,
    /// The number of pool slots that one instance occupies.
    pub slot_count: u32,
}

impl Compiler {
    /// Compiled code is cached under `cache_root`, unless it is `None`.
    pub fn new(cache_root: Option<PathBuf>) -> Self {
        Self {
            cache_root,
            cache: OnceLock::new(),
        }
    }

    /// Opens the cache on first use. Returns `None` if it is disabled or unusable.
    pub fn get_cache(&self, runtime: &WasmRuntime) -> Option<&CompileCache> {
        let root = self.cache_root.as_ref()?;
        let cache = self
            .cache
            .get_or_init(|| match CompileCache::open(root, &runtime.engine) {
                Ok(cache) => Some(cache),
                Err(error) => {
                    tracing::warn!("the compile cache {} is disabled: {error}", root.display());
                    None
                }
            });
        cache.as_ref()
    }

    pub fn link_component(
        &self,
        runtime: &WasmRuntime,
        bytes: &[u8],
        digest: Digest,
    ) -> Result<LinkedComponent, LoadError> {
        let component = self.compile_component(runtime, bytes, digest)?;
        check_abi_version(&component, &runtime.engine)?;
        let instance_pre = runtime
            .linker
            .instantiate_pre(&component)
            .map_err(|error| LoadError::Import(error.to_string()))?;
        let plugin = PluginPre::new(instance_pre).map_err(|error| LoadError::Export(error.to_string()))?;
        let worker_export = component.get_export_index(None, WORKER_INTERFACE);
        let perform_export = component
            .get_export_index(worker_export.as_ref(), "perform")
            .ok_or_else(|| LoadError::Export(WORKER_INTERFACE.into()))?;
        Ok(LinkedComponent {
            plugin,
            perform_export,
            slot_count: count_required_slots(&component),
        })
    }

    fn compile_component(&self, runtime: &WasmRuntime, bytes: &[u8], digest: Digest) -> Result<Component, LoadError> {
        check_size_and_header(bytes)?;
        let cache = self.get_cache(runtime);
        if let Some(component) = cache.and_then(|cache| cache.load_code(&runtime.engine, digest)) {
            return Ok(component);
        }
        let component = Component::from_binary(&runtime.engine, bytes)
            .map_err(|error| LoadError::Invalid(error.root_cause().to_string()))?;
        if let Some(cache) = cache {
            cache.store_code(digest, &component);
        }
        Ok(component)
    }
}

fn check_size_and_header(bytes: &[u8]) -> Result<(), LoadError> {
    if bytes.len() > COMPONENT_SIZE {
        return Err(LoadError::TooLarge);
    }
    // The header is the magic number (4 bytes), the version (2) and the layer (2), which is 0 for a core module.
    match bytes {
        [] => Err(LoadError::Empty),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => Err(LoadError::CoreModule),
        [0, b'a', b's', b'm', ..] => Ok(()),
        _ => Err(LoadError::NotWasm),
    }
}

fn check_abi_version(component: &Component, engine: &Engine) -> Result<(), LoadError> {
    let component_type = component.component_type();
    let import_names = component_type.imports(engine).map(|(name, _)| name);
    let export_names = component_type.exports(engine).map(|(name, _)| name);
    for name in import_names.chain(export_names) {
        if let Some(interface) = name.strip_prefix(ABI_PACKAGE_PREFIX)
            && let Some((_, version)) = interface.split_once('@')
            && version != ABI_PACKAGE_VERSION
        {
            return Err(LoadError::Abi(version.into()));
        }
    }
    Ok(())
}
