//! The `OTEL_*` variables that the SDK leaves to its caller.

use std::env;
use std::time::Duration;

use opentelemetry_otlp::{OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Protocol};
use reqwest::Url;

/// A kind of data, as the variables spell it.
#[derive(Clone, Copy)]
pub(crate) struct Signal(&'static str);

pub(crate) const TRACES: Signal = Signal("TRACES");
pub(crate) const LOGS: Signal = Signal("LOGS");

/// How one signal is sent.
pub(crate) struct Settings {
    pub protocol: Protocol,
    pub timeout: Duration,
    pub uses_tls: bool,
    /// The PEM of the authorities to trust, in place of the system's.
    pub authorities: Option<Vec<u8>>,
    /// The PEM of our certificate and its key.
    pub identity: Option<Vec<u8>>,
}

impl Signal {
    /// `None` if nothing asks for this signal. An error says which variable to correct.
    pub fn settings(self) -> Result<Option<Settings>, String> {
        if variable("OTEL_SDK_DISABLED").is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            return Ok(None);
        }
        let (chooser, endpoint) = (format!("OTEL_{}_EXPORTER", self.0), self.option("ENDPOINT"));
        match variable(&chooser).map(|it| it.to_lowercase()) {
            Some(list) if list.split(',').any(|it| it.trim() == "otlp") => {}
            Some(other) if other != "none" => {
                return Err(format!("{chooser} is {other:?}, and the only exporter is otlp"));
            }
            None if endpoint.is_some() => {}
            _ => return Ok(None),
        }
        let uses_tls = match endpoint {
            None => false,
            // The address is not quoted, since it may hold a token.
            Some((name, url)) => match Url::parse(&url).as_ref().map(Url::scheme) {
                Ok("http") => false,
                Ok("https") => true,
                _ => return Err(format!("{name} must look like http://HOST:4318 or https://HOST")),
            },
        };
        let timeout = self.option("TIMEOUT").and_then(|(_, ms)| ms.parse().ok());
        let identity = match (self.file("CLIENT_CERTIFICATE")?, self.file("CLIENT_KEY")?) {
            (Some(certificate), Some(key)) => Some([certificate, key].join(&b'\n')),
            (None, None) => None,
            _ => return Err("a client certificate and its key must be set together".into()),
        };
        Ok(Some(Settings {
            protocol: self.protocol()?,
            timeout: timeout.map_or(OTEL_EXPORTER_OTLP_TIMEOUT_DEFAULT, Duration::from_millis),
            uses_tls,
            authorities: self.file("CERTIFICATE")?,
            identity,
        }))
    }

    fn protocol(self) -> Result<Protocol, String> {
        let Some((name, protocol)) = self.option("PROTOCOL") else {
            return Ok(Protocol::HttpBinary);
        };
        match protocol.to_lowercase().as_str() {
            "http/protobuf" => Ok(Protocol::HttpBinary),
            "http/json" => Ok(Protocol::HttpJson),
            _ => Err(format!(
                "{name} is {protocol:?}, which is not supported. Set it to http/protobuf \
                 or http/json, and use the collector's HTTP port, which is usually 4318"
            )),
        }
    }

    fn file(self, option: &str) -> Result<Option<Vec<u8>>, String> {
        let read = |(name, path): (String, String)| {
            std::fs::read(&path).map_err(|cause| format!("{name} names {path}: {cause}"))
        };
        self.option(option).map(read).transpose()
    }

    /// The name and the value of this signal's own variable, or else of the general one.
    fn option(self, option: &str) -> Option<(String, String)> {
        let names = [format!("{}_{option}", self.0), option.to_owned()];
        let mut names = names.into_iter().map(|end| format!("OTEL_EXPORTER_OTLP_{end}"));
        names.find_map(|name| variable(&name).map(|value| (name, value)))
    }
}

/// By the specification, an empty variable is unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    Some(env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}
