//! Whether an agent's model requests would reach its gateway.

use praisonai_host_base::PROGRAM;

use crate::adapter::Adapter;
use crate::base_url::BaseUrl;
use crate::gateway::{GatewayUrl, without_secrets};
use crate::machine::Machine;

pub fn problems(machine: &Machine, adapter: &dyn Adapter, url: &str) -> Vec<String> {
    let gateway: GatewayUrl = match url.parse() {
        Ok(gateway) => gateway,
        Err(cause) => return vec![format!("The hooks name a gateway that is not valid: {cause}.")],
    };
    let detour = |base_url| match base_url {
        BaseUrl::Set { url, .. } if gateway.serves(&url) => None,
        BaseUrl::Set { url, source } => {
            Some(format!("{source} sends it to {}. Change or remove that.", without_secrets(&url)))
        }
        BaseUrl::Bypassed(reason) => Some(reason),
    };
    let mut problems: Vec<_> = match adapter.base_urls(machine) {
        Ok(base_urls) => (base_urls.into_iter().filter_map(detour))
            .map(|reason| format!("The agent does not use the gateway: {reason}"))
            .collect(),
        Err(error) => vec![format!("The agent's base URL is unknown: {error:#}.")],
    };
    match (gateway.probe(), adapter.apis(machine).unwrap_or_default().as_slice()) {
        (Err(error), _) => problems.push(format!(
            "The gateway at {gateway} does not answer: {}. Start it with `{PROGRAM} serve`.",
            error.root_cause()
        )),
        (Ok(Some(served)), apis @ [first, ..])
            if !served.iter().any(|it| apis.contains(&&**it)) =>
        {
            problems.push(format!(
                "The gateway has no upstream for the agent's API. Start it with `--upstream {first}=URL`."
            ));
        }
        _ => {}
    }
    problems
}
