//! `plugins marketplace` and `plugins search`.

use anyhow::Result;
use praisonai_host::install::{AddedMarketplace, Hit, Installer};
use praisonai_host_base::PROGRAM;
use serde_json::json;

use super::installing::{self, SourcePart};
use crate::host::Pure;
use crate::output;

/// The most characters of a description in the table.
const DESCRIPTION: usize = 60;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add the marketplace in a folder or a git repository
    Add {
        /// A folder, a git address or owner/repo
        source: String,
        #[command(flatten)]
        part: SourcePart,
    },
    /// List the marketplaces that were added
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a marketplace, and keep the plugins that came from it
    Remove {
        /// The marketplace's name
        name: String,
    },
    /// Fetch the latest catalogue of one marketplace, or of all
    Update {
        /// The marketplace's name
        name: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct SearchOptions {
    /// Words that must all be in an entry's name, description or keywords
    words: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(command: &Command) -> Result<()> {
    let manager = Pure::default().manager();
    let installer = installing::installer(&manager);
    let update =
        |added: AddedMarketplace| report("updated", &installer.update_marketplace(&added)?);
    match command {
        Command::Add { source, part } => {
            report("added", &installer.add_marketplace(&part.source(source, &manager)?)?)
        }
        Command::List { json } => list(&installer, *json),
        Command::Remove { name } => {
            let added = installer.marketplace(name)?;
            installer.remove_marketplace(&added)?;
            output::line(format_args!("Marketplace removed: {}", added.name))
        }
        Command::Update { name: Some(name) } => update(installer.marketplace(name)?),
        Command::Update { name: None } => installing::try_each(all(&installer)?, "updated", update),
    }
}

pub fn search(options: &SearchOptions) -> Result<()> {
    let manager = Pure::default().manager();
    let installer = installing::installer(&manager);
    all(&installer)?;
    let hits = installer.search(&options.words)?;
    if options.json {
        let entry = |hit: &Hit| {
            let manifest = &hit.entry.manifest;
            json!({
                "name": manifest.name,
                "marketplace": hit.marketplace,
                "version": manifest.version,
                "description": manifest.description,
                "installable": hit.can_be_installed(),
            })
        };
        return output::json(&hits.iter().map(entry).collect::<Vec<_>>());
    }
    output::line(format_args!("Found {} plugin(s)", hits.len()))?;
    let rows = hits.iter().map(|hit| {
        let manifest = &hit.entry.manifest;
        let mark = if hit.can_be_installed() { "" } else { "(can't be installed) " };
        let description = format!("{mark}{}", manifest.description.as_deref().unwrap_or_default());
        [
            format!("{}@{}", manifest.name, hit.marketplace),
            manifest.version.clone().unwrap_or("-".into()),
            output::shortened(&output::one_line(&description), DESCRIPTION),
        ]
    });
    if hits.is_empty() { Ok(()) } else { output::table(["Plugin", "Version", "Description"], rows) }
}

/// The marketplaces, with a hint if there are none.
fn all(installer: &Installer<'_>) -> Result<Vec<AddedMarketplace>> {
    let all = installer.marketplaces()?;
    if all.is_empty() {
        output::note(format!(
            "There are no marketplaces. Add one with `{PROGRAM} plugins marketplace add`."
        ));
    }
    Ok(all)
}

fn report(verb: &str, added: &AddedMarketplace) -> Result<()> {
    let count = added.catalogue()?.entries.len();
    output::line(format_args!("Marketplace {verb}: {} ({count} plugin(s))", added.name))
}

fn list(installer: &Installer<'_>, json: bool) -> Result<()> {
    let all = all(installer)?;
    let count = |added: &AddedMarketplace| {
        let catalogue = added.catalogue().inspect_err(|error| tracing::warn!("{error}"));
        catalogue.ok().map(|catalogue| catalogue.entries.len())
    };
    if json {
        let entry = |added: &AddedMarketplace| {
            json!({
                "name": added.name,
                "source": added.record.source.to_string(),
                "commit": added.record.commit,
                "plugins": count(added),
                "path": added.path.to_string_lossy(),
            })
        };
        return output::json(&all.iter().map(entry).collect::<Vec<_>>());
    }
    let rows = all.iter().map(|added| {
        [
            added.name.clone(),
            count(added).map_or("?".into(), |count| count.to_string()),
            format!("{:.12}", added.record.commit.as_deref().unwrap_or("-")),
            added.record.source.to_string(),
        ]
    });
    if all.is_empty() {
        Ok(())
    } else {
        output::table(["Name", "Plugins", "Commit", "Source"], rows)
    }
}
