//! One tool call, in the forms that rules are matched against.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ptr;
use std::rc::Rc;

use praisonai_host_tools::pattern::{Anchors, File, LooseText, PathPattern, Script};
use praisonai_host_tools::{Folders, TERMINAL, Vocabulary, path};
use praisonai_plugin_api::{Context, Effects, Map, Text, Value, View};

use crate::memo::Memo;
use crate::walked::WalkedFiles;

/// How many words of a script that can't be read are tried as paths.
const MAX_MENTIONS: usize = 10_000;

pub(crate) struct Call<'a> {
    /// The call as it was sent, and then under our name or in its parts.
    pub views: &'a [View],
    pub lowercase_names: Vec<String>,
    pub has_parts: bool,
    pub effects: &'a Effects,
    pub anchors: &'a Anchors,
    pub script: Script<'a>,
    pub reads: Vec<File>,
    pub writes: Vec<File>,
    trees: Vec<File>,
    pub walked: WalkedFiles<'a>,
    /// Whether it may reach files beyond `reads` and `writes`.
    pub has_unnamed_files: bool,
    /// Whether it runs or opens something that can't be read.
    is_unclear: bool,
    /// Its shell scripts.
    pub text: &'a str,
    working_dir: &'a str,
    mentions: OnceCell<Vec<File>>,
    removed: OnceCell<HashSet<Text>>,
    loaded: OnceCell<HashSet<Text>>,
    /// The cache of `input_as`, by view and tool name.
    renamed: Memo<(*const View, &'static str), Option<Rc<Map>>>,
    texts: Memo<Text, Rc<ArgumentText>>,
}

/// The text of an argument, in the forms that a pattern for it is matched against.
pub(crate) struct ArgumentText {
    pub loose: LooseText,
    /// The file that it would name, if it has one line.
    pub file: Option<File>,
}

/// Builds a [`Call`], and passes it to `judge`.
pub(crate) fn with_call<T>(
    context: &Context,
    views: &[View],
    has_parts: bool,
    effects: &Effects,
    judge: impl FnOnce(&Call) -> T,
) -> T {
    // The model may pick the working folder, so rules start from the project.
    let working_dir = context.working_dir();
    let project =
        if context.project_dir().is_empty() { working_dir } else { context.project_dir() };
    let anchors = Anchors::new(project, &effects.home);
    // Under a managed policy, the user could point `HOME` elsewhere to get past a rule.
    let is_home_in_doubt =
        context.front() == "gateway" || context.as_map()["managed"].as_bool() == Some(true);
    let anchors = &if is_home_in_doubt { anchors.with_any_home() } else { anchors };
    let files = |paths: &[Text]| paths.iter().map(|path| anchors.file(path.as_str())).collect();
    let scripts = ours(views).iter().filter(|view| view.name == TERMINAL);
    let text =
        &Vec::from_iter(scripts.filter_map(|view| view.input["command"].as_str())).join("\n");
    let opens_unknown = effects.reads.iter().chain(&effects.writes).any(|path| {
        let is_listing = path.ends_with("/$(...)") && !effects.walks.is_empty();
        !is_listing && path.rsplit('/').next().is_some_and(|it| it.starts_with('$'))
    });
    let is_unclear = effects.has_unknown_program || opens_unknown;
    judge(&Call {
        views,
        lowercase_names: views.iter().map(|view| view.name.to_lowercase()).collect(),
        has_parts,
        effects,
        anchors,
        script: Script::new(text, effects, anchors),
        reads: files(&effects.reads),
        writes: files(&effects.writes),
        trees: files(&effects.trees),
        walked: WalkedFiles::new(&effects.walks, anchors),
        has_unnamed_files: is_unclear || !effects.trees.is_empty() || !effects.walks.is_empty(),
        is_unclear,
        text,
        working_dir,
        mentions: OnceCell::new(),
        removed: OnceCell::new(),
        renamed: Memo::new(),
        texts: Memo::new(),
        loaded: OnceCell::new(),
    })
}

fn ours(views: &[View]) -> &[View] {
    &views[usize::from(views.len() > 1)..]
}

impl Call<'_> {
    /// What it amounts to in our tools. A call of a tool that we don't know is itself.
    pub fn ours(&self) -> &[View] {
        ours(self.views)
    }

    pub fn has_tool(&self, name: &str) -> bool {
        self.ours().iter().any(|view| view.name == name)
    }

    /// Whether an argument of one of its views holds the script that it runs.
    pub fn is_script(&self, name: &str, value: &Value) -> bool {
        let is_words = value.as_array().is_some() && matches!(name, "command" | "commands" | "cmd");
        let mut scripts = self.ours().iter().filter(|view| view.name == TERMINAL);
        scripts.any(|view| is_words || view.input["command"] == *value)
    }

    /// The arguments of one of its views, as the tool `name` would have them if it could make that call.
    pub fn input_as(&self, name: &'static str, view: &View) -> Option<Rc<Map>> {
        let key = (ptr::from_ref(view), name);
        let rename = || Some(Vocabulary::default().view_as(name, view)?.input.into());
        self.renamed.get(|known| *known == key, || (key, rename()))
    }

    pub fn given(&self, text: &Text) -> Rc<ArgumentText> {
        let read = || {
            let file = (!text.contains('\n')).then(|| self.file(text.trim()));
            (text.clone(), ArgumentText { loose: LooseText::new(text), file }.into())
        };
        self.texts.get(|known| known == text, read)
    }

    /// The file that an argument would name.
    pub fn file(&self, argument: &str) -> File {
        let folders = Folders { working: self.working_dir, ..self.anchors.folders() };
        self.anchors.file(path::absolute(argument, &folders))
    }

    /// A file's path for a message: from the project, if it lies there.
    pub fn shown<'f>(&self, file: &'f File) -> &'f str {
        let relative = path::inside(file.path(), self.anchors.project().path());
        relative.filter(|rest| !rest.is_empty()).unwrap_or(file.path())
    }

    /// Whether it would remove `file`, or move it away.
    pub fn removes(&self, file: &File) -> bool {
        let removed = self.removed.get_or_init(|| self.effects.trees.iter().cloned().collect());
        removed.contains(file.path())
    }

    /// The files that it would read and that may match.
    pub fn read(&self, pattern: &PathPattern) -> impl Iterator<Item = &File> {
        self.reads.iter().filter(|file| pattern.may_match(file, self.anchors))
    }

    /// Whether it would only give `file` to a program as its settings.
    pub fn only_loads(&self, file: &File) -> bool {
        let loaded = self.loaded.get_or_init(|| self.effects.settings.iter().cloned().collect());
        loaded.contains(file.path())
    }

    /// The files that it would write and that may match, and the folders above such files that it would remove.
    pub fn written(&self, pattern: &PathPattern) -> impl Iterator<Item = &File> {
        let files = self.writes.iter().filter(|file| pattern.may_match(file, self.anchors));
        files.chain(self.trees.iter().filter(|folder| pattern.may_lie_in(folder, self.anchors)))
    }

    /// Whether it runs or opens something that can't be read, and has a word that may match.
    pub fn mentions(&self, pattern: &PathPattern) -> bool {
        let files = self.mentions.get_or_init(|| {
            let text = if self.is_unclear { self.text } else { "" };
            let words = text.split(|c: char| c.is_whitespace() || "\"'`=;|&<>()".contains(c));
            let paths = words.filter(|word| word.contains(['/', '\\', '.']));
            paths.take(MAX_MENTIONS).map(|word| self.file(word)).collect()
        });
        files.iter().any(|file| pattern.may_match(file, self.anchors))
    }
}
