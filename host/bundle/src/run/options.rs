//! A bundle's keys in the config: the settings that its `userConfig` declares, and `pass_env`.

use praisonai_plugin_abi::Reply;
use praisonai_plugin_api::{Map, Value};

use crate::BundleManifest;

const PASS_ENV: &str = "pass_env";

#[derive(Default)]
pub(super) struct Options {
    pub settings: Vec<(String, String)>,
    /// The settings that are marked `sensitive`.
    pub secrets: Vec<(String, String)>,
    /// The providers' keys that the bundle's programs may see.
    pub pass_env: Vec<String>,
}

impl Options {
    /// The error is a failed start, in the form that a native plugin gives it.
    pub(super) fn new(manifest: &BundleManifest, given: &Map) -> Result<Self, Reply> {
        let known = names(manifest);
        if let Some(unknown) = given.keys().find(|key| !known.contains(&key.as_str())) {
            let value = Map::from([("unknown", unknown)]).with("options", known).into();
            return Err(Reply { value, ..Reply::failed(format!("it has no option `{unknown}`")) });
        }
        let mut options = Self { pass_env: texts(&given[PASS_ENV]), ..Self::default() };
        for (key, declared) in declared(manifest) {
            let default = Value::from(declared["default"].clone());
            let value = given.get(key).filter(|value| !value.is_null()).unwrap_or(&default);
            if value.is_null() && declared["required"] == true {
                let cause =
                    format!("it needs the option `{key}`; set it under its name in the config");
                return Err(Reply::failed(cause));
            }
            let is_secret = declared["sensitive"] == true;
            let list = if is_secret { &mut options.secrets } else { &mut options.settings };
            list.push((key.clone(), texts(value).join(",")));
        }
        Ok(options)
    }
}

pub(super) fn names(manifest: &BundleManifest) -> Vec<&str> {
    declared(manifest).map(|(key, _)| key.as_str()).chain([PASS_ENV]).collect()
}

fn declared(manifest: &BundleManifest) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    manifest.extra.get("userConfig").and_then(|it| it.as_object()).into_iter().flatten()
}

fn texts(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), |list| list);
    let text = |item: &Value| item.to_text().to_string();
    items.iter().filter(|item| !item.is_null()).map(text).collect()
}
