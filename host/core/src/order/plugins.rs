//! `requires`, `conflicts` and `modifies`.

use std::collections::{BTreeMap, HashMap};

use praisonai_host_base::{PROGRAM, name};
use semver::{Version, VersionReq};

use super::kahn;
use crate::admit::{Inventory, PluginInfo, Problem, ProblemKind, Status};

/// An item of `requires` or `conflicts`: a name, and perhaps a range, as in `metrics >=1.2`.
pub struct Requirement<'a> {
    pub(crate) name: &'a str,
    range: &'a str,
}

impl<'a> Requirement<'a> {
    /// Reads one item.
    pub fn parse(text: &'a str) -> Self {
        // A name may end in a number, as `guard 2` does, so a bare version needs its dot.
        let is_version = |word: &str| word.contains('.') && VersionReq::parse(word).is_ok();
        let bare = text.rfind(' ').filter(|&space| is_version(&text[space..]));
        let start = text.find(['<', '>', '=', '^', '~', '@', '*']).or(bare);
        let (name, range) = text.split_at(start.unwrap_or(text.len()));
        Self { name: name.trim(), range: range.trim_start_matches('@').trim() }
    }

    /// The plugin's name, normalised for comparison.
    pub fn key(&self) -> String {
        name::key(self.name)
    }

    /// Whether `plugin`'s version is in the range, or why that can't be told.
    fn matches(&self, plugin: &PluginInfo) -> Result<bool, String> {
        if self.range.is_empty() {
            return Ok(true);
        }
        let (range, version) = (self.range, &plugin.manifest.version);
        let range = VersionReq::parse(range)
            .map_err(|error| format!("that range does not parse: {error}"))?;
        let parsed = Version::parse(version)
            .map_err(|_| format!("its version, '{version}', is not semver"))?;
        Ok(range.matches(&parsed))
    }
}

/// The load order of the plugins that are ready. A plugin fails here if it has a conflict or an
/// unmet requirement.
pub(crate) fn load_order(inventory: &mut Inventory) -> Vec<usize> {
    let holders =
        inventory.plugins.iter().enumerate().filter(|(_, plugin)| plugin.holds_its_name());
    let holders: HashMap<_, _> =
        holders.map(|(index, plugin)| (plugin.key.clone(), index)).collect();
    fail_conflicts(inventory, &holders);

    let needs = inventory.plugins.iter().map(|plugin| {
        let required = plugin.manifest.requires.iter().filter(|_| plugin.status == Status::Ready);
        required.filter_map(|text| holders.get(&Requirement::parse(text).key()).copied()).collect()
    });
    let needs: Vec<Vec<_>> = needs.collect();
    let mut order = kahn::sort(&needs, |index| &inventory.plugins[index].key);
    fail_cycles(inventory, &needs, &order);
    order.retain(|&index| {
        let plugin = &inventory.plugins[index];
        if plugin.status != Status::Ready {
            return false;
        }
        let unmet = plugin
            .manifest
            .requires
            .iter()
            .find_map(|text| unmet(inventory, &holders, plugin, text));
        unmet.map(|message| inventory.fail(index, ProblemKind::Requirement, message)).is_none()
    });
    report_shared(inventory, &order);
    order
}

fn unmet(
    inventory: &Inventory,
    holders: &HashMap<String, usize>,
    plugin: &PluginInfo,
    text: &str,
) -> Option<String> {
    let requirement = Requirement::parse(text);
    let cause = match holders.get(&requirement.key()).map(|&index| &inventory.plugins[index]) {
        None => format!(
            "which was not found.{} Install and enable it",
            name::suggestion(requirement.name, inventory.names())
        ),
        Some(required) if required.status == Status::Disabled => {
            format!(
                "which is disabled. Run `{PROGRAM} plugins enable {}`",
                name::shell_word(&required.key)
            )
        }
        Some(required) if required.status != Status::Ready => {
            "which can't load. Fix that first".into()
        }
        Some(required) => match requirement.matches(required) {
            Ok(true) => return None,
            Ok(false) => format!(
                "but version {} is installed. Update one of them",
                required.manifest.version
            ),
            Err(cause) => format!("but {cause}"),
        },
    };
    Some(format!("Plugin '{}' requires '{text}', {cause}.", plugin.name()))
}

/// Fails both plugins of a conflict, whichever declares it, since we can't know which the user
/// needs. The exception is an administrator's plugin, which wins against a user's.
fn fail_conflicts(inventory: &mut Inventory, holders: &HashMap<String, usize>) {
    let mut rivals = BTreeMap::new();
    for index in inventory.positions(Status::Ready) {
        for conflict in
            inventory.plugins[index].manifest.conflicts.iter().map(|it| Requirement::parse(it))
        {
            let Some(&other) = holders.get(&conflict.key()).filter(|other| **other != index) else {
                continue;
            };
            let rival = &inventory.plugins[other];
            if rival.status == Status::Ready && conflict.matches(rival) != Ok(false) {
                let authority = |at: usize| inventory.plugins[at].authority;
                let pairs = [(index, other), (other, index)].into_iter();
                rivals.extend(pairs.filter(|&(one, other)| authority(one) <= authority(other)));
            }
        }
    }
    for (index, other) in rivals {
        let [one, other] = [index, other].map(|index| &inventory.plugins[index]);
        let fix = if one.authority < other.authority { "the first" } else { "one of them" };
        let message =
            format!("Plugin '{}' conflicts with '{}'. Disable {fix}.", one.name(), other.name());
        inventory.fail(index, ProblemKind::Conflict, message);
    }
}

fn fail_cycles(inventory: &mut Inventory, needs: &[Vec<usize>], sorted: &[usize]) {
    let mut stuck = vec![true; needs.len()];
    sorted.iter().for_each(|&index| stuck[index] = false);
    for start in (0..needs.len()).filter(|&index| stuck[index]) {
        // Every stuck plugin requires another stuck one, so following the requirements finds a
        // cycle.
        let mut walk = vec![start];
        while let Some(&next) = needs[walk[walk.len() - 1]].iter().find(|&&needed| stuck[needed]) {
            let closed = walk.contains(&next);
            walk.push(next);
            if closed {
                break;
            }
        }
        let names: Vec<_> = walk.iter().map(|&index| inventory.plugins[index].name()).collect();
        let message = format!(
            "Plugin '{}' can't load: its requirements form a cycle, {}. Remove one of them.",
            names[0],
            names.join(" -> "),
        );
        inventory.fail(start, ProblemKind::Requirement, message);
    }
}

/// Warns of plugins that modify the same thing, or have tools with the same name.
pub(crate) fn report_shared(inventory: &mut Inventory, order: &[usize]) {
    let (mut modifiers, mut providers) =
        (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for plugin in order.iter().map(|&index| &inventory.plugins[index]) {
        let manifest = &plugin.manifest;
        manifest
            .modifies
            .iter()
            .for_each(|target| modifiers.entry(target).or_default().push(plugin.name()));
        manifest
            .tools
            .iter()
            .for_each(|tool| providers.entry(&tool.name).or_default().push(plugin.name()));
    }
    let mut problems = Vec::new();
    for (target, names) in modifiers.iter().filter(|(_, names)| names.len() > 1) {
        let message = format!(
            "Plugins '{}' each modify '{target}', and may interfere with each other.",
            names.join("' and '")
        );
        problems.push(Problem::warning(names[1], ProblemKind::Overlap, message));
    }
    for (tool, names) in providers.iter().filter(|(_, names)| names.len() > 1) {
        let message = format!(
            "Plugins '{}' each have a tool named '{tool}', so it is not offered. Disable one, or rename its tool.",
            names.join("' and '"),
        );
        problems.push(Problem::warning(names[1], ProblemKind::Conflict, message));
    }
    problems.retain(|problem| !inventory.problems.contains(problem));
    inventory.problems.extend(problems);
}
