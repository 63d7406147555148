//! `plugins keygen`, and the password of a signing key.

use std::path::PathBuf;

use anyhow::Result;
use praisonai_host::install::{SIGN_PASSWORD_VAR, generate_keys};

use crate::{host, output};

#[derive(clap::Args)]
pub struct Options {
    /// Write the secret key to NAME.key, and the public key to NAME.pub
    name: PathBuf,
    /// Leave the secret key unencrypted. By default the password is read from PRAISONAI_SIGN_PASSWORD or the terminal
    #[arg(long)]
    no_password: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let password = || match (!options.no_password).then(|| password(true)).transpose()? {
        // An unset secret in CI reads as empty, and must not leave a key unprotected.
        Some(empty) if empty.is_empty() => {
            Err("the password is empty. For a key without one, use --no-password".into())
        }
        password => Ok(password),
    };
    let files = generate_keys(&options.name, password)?;
    output::line(format_args!("Secret key: {}", files.secret.display()))?;
    output::line(format_args!("Public key: {} ({})", files.key, files.public.display()))
}

/// The password from the environment, or else from the terminal. A new one is typed twice.
pub fn password(is_new: bool) -> Result<String, String> {
    if let Ok(password) = std::env::var(SIGN_PASSWORD_VAR) {
        return Ok(password.trim_end_matches(['\r', '\n']).into());
    } else if !host::can_ask() {
        return Err(format!(
            "there is no terminal to ask for the key's password; set {SIGN_PASSWORD_VAR}"
        ));
    }
    let ask = |prompt| rpassword::prompt_password(prompt).map_err(|error| error.to_string());
    let password = ask("Password: ")?;
    if is_new && ask("The same again: ")? != password {
        return Err("the two passwords differ".into());
    }
    Ok(password)
}
