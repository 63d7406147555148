//! A bundle's keys in the config: the settings that its `userConfig` declares, and our own.

use praisonai_host_base::name;
use praisonai_plugin_abi::Reply;
use praisonai_plugin_api::{Map, Value};

use crate::{Bundle, BundleManifest};

const PASS_ENV: &str = "pass_env";
pub(crate) const DISABLED_PARTS: &str = "disabled_parts";
const MODELS: &str = "models";
const OUTPUT_STYLE: &str = "output_style";

#[derive(Default)]
pub(super) struct Options {
    pub settings: Vec<(String, String)>,
    /// The settings that are marked `sensitive`.
    pub secrets: Vec<(String, String)>,
    /// The providers' keys that the bundle's programs may see.
    pub pass_env: Vec<String>,
    /// The user's model for each name by which the bundle asks for one.
    pub models: Map,
    /// The output style that the user has chosen.
    pub output_style: Option<String>,
}

impl Options {
    /// The error is a failed start, in the form that a native plugin gives it.
    pub(super) fn new(bundle: &Bundle, given: &Map) -> Result<Self, Reply> {
        let manifest = bundle.manifest();
        let known = names(manifest);
        if let Some(unknown) = given.keys().find(|key| !known.contains(&key.as_str())) {
            let value = Map::from([("unknown", unknown)]).with("options", known).into();
            return Err(Reply { value, ..Reply::failed(format!("it has no option `{unknown}`")) });
        }
        let models = match own_option(manifest, given, MODELS) {
            Value::Null => Map::new(),
            Value::Object(models) if models.values().all(|it| it.as_str().is_some()) => {
                models.clone()
            }
            _ => {
                return Err(Reply::failed(
                    "`models` must be a map, such as {haiku: provider/name}",
                ));
            }
        };
        let output_style = texts(own_option(manifest, given, OUTPUT_STYLE)).pop();
        if let Some(chosen) = &output_style
            && !bundle.output_styles().iter().any(|it| name::same(&it.name, chosen))
        {
            let names = bundle.output_styles().iter().map(|it| it.name.as_str());
            let hint = name::suggestion(chosen, names);
            return Err(Reply::failed(format!("it has no output style '{chosen}'.{hint}")));
        }
        let pass_env = texts(&given[PASS_ENV]);
        let mut options = Self { pass_env, models, output_style, ..Self::default() };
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
    declared(manifest)
        .map(|(key, _)| key.as_str())
        .chain([PASS_ENV, DISABLED_PARTS, MODELS, OUTPUT_STYLE])
        .collect()
}

/// One of the options that every bundle has. A setting of that name takes its place.
pub(crate) fn own_option<'a>(manifest: &BundleManifest, given: &'a Map, key: &str) -> &'a Value {
    let is_setting = declared(manifest).any(|(setting, _)| setting == key);
    &(if is_setting { Map::empty() } else { given })[key]
}

impl Bundle {
    /// The user's model for each name by which it asks for one, given its options.
    #[doc(hidden)]
    pub fn models(&self, options: &Map) -> Map {
        own_option(self.manifest(), options, MODELS).as_object().cloned().unwrap_or_default()
    }
}

fn declared(manifest: &BundleManifest) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    manifest.extra.get("userConfig").and_then(|it| it.as_object()).into_iter().flatten()
}

fn texts(value: &Value) -> Vec<String> {
    let items = value.as_array().map_or(std::slice::from_ref(value), |list| list);
    let text = |item: &Value| item.to_text().to_string();
    items.iter().filter(|item| !item.is_null()).map(text).collect()
}
