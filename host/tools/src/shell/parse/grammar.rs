//! Gives tokens to `brush-parser`, and reduces its tree to ours.

use std::rc::Rc;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};
use brush_parser::{ParserOptions, SourceSpan, Token};

use crate::shell::syntax::{Node, Redirect, Word};

/// A script's tokens. The grammar sees a word only as `#` and its index in `words`.
pub struct Tokens {
    tokens: Vec<Token>,
    pub words: Vec<Word>,
    span: SourceSpan,
}

impl Default for Tokens {
    /// With room for a usual command.
    fn default() -> Self {
        let (tokens, words) = (Vec::with_capacity(16), Vec::with_capacity(16));
        Self { tokens, words, span: SourceSpan::default() }
    }
}

impl Tokens {
    /// Adds an operator, a reserved word or the number of a descriptor.
    pub fn literal(&mut self, text: &str) {
        let is_operator = text.starts_with([';', '&', '|', '(', ')', '<', '>', '\n']);
        let token = if is_operator { Token::Operator } else { Token::Word };
        self.tokens.push(token(text.to_owned(), self.span.clone()));
    }

    /// Adds a word, and gives its index.
    pub fn word(&mut self, word: Word) -> usize {
        let index = self.words.len();
        let mut name = index.to_string();
        name.insert(0, '#');
        self.tokens.push(Token::Word(name, self.span.clone()));
        self.words.push(word);
        index
    }

    pub fn parse(mut self) -> Option<Node> {
        let program = brush_parser::parse_tokens(&self.tokens, &ParserOptions::default()).ok()?;
        let items = program.complete_commands.into_iter().flat_map(|list| list.0);
        self.list(ast::CompoundList(items.collect()))
    }

    fn take(&mut self, token: &str) -> Option<Word> {
        let index: usize = token.strip_prefix('#')?.parse().ok()?;
        self.words.get_mut(index).map(std::mem::take)
    }

    fn take_all(&mut self, words: &[ast::Word]) -> Option<Vec<Word>> {
        words.iter().map(|word| self.take(&word.value)).collect()
    }

    fn list(&mut self, list: ast::CompoundList) -> Option<Node> {
        let mut items = Vec::new();
        for ast::CompoundListItem(chain, separator) in list.0 {
            let mut links = vec![(None, self.pipeline(chain.first)?)];
            for link in chain.additional {
                links.push(match link {
                    ast::AndOr::And(pipeline) => (Some(true), self.pipeline(pipeline)?),
                    ast::AndOr::Or(pipeline) => (Some(false), self.pipeline(pipeline)?),
                });
            }
            match separator {
                ast::SeparatorOperator::Sequence => items.extend(links),
                ast::SeparatorOperator::Async => {
                    items.push((None, Node::Subshell(Box::new(Node::List(links)))));
                }
            }
        }
        Some(if items.len() == 1 { items.pop()?.1 } else { Node::List(items) })
    }

    fn pipeline(&mut self, pipeline: ast::Pipeline) -> Option<Node> {
        let stages = pipeline.seq.into_iter().map(|command| self.command(command));
        let mut stages = stages.collect::<Option<Vec<_>>>()?;
        let node = if stages.len() == 1 { stages.pop()? } else { Node::Pipeline(stages) };
        Some(if pipeline.bang { sequence(node, Node::Words(Vec::new())) } else { node })
    }

    fn command(&mut self, command: ast::Command) -> Option<Node> {
        let (node, redirects) = match command {
            ast::Command::Simple(command) => return self.simple(command),
            ast::Command::Compound(body, redirects) => (self.compound(body)?, redirects),
            ast::Command::ExtendedTest(test, redirects) => {
                let ast::ExtendedTestExpr::UnaryTest(_, word) = test.expr else { return None };
                (Node::Words(vec![self.take(&word.value)?]), redirects)
            }
            ast::Command::Function(ast::FunctionDefinition { fname, body }) => {
                let name = self.take(&fname.value)?.bare()?.to_owned();
                let body = self.command(ast::Command::Compound(body.0, body.1))?;
                return Some(Node::Function(name, Rc::new(body)));
            }
        };
        let Some(redirects) = redirects else { return Some(node) };
        let redirects = redirects.0.into_iter().map(|redirect| self.redirect(redirect));
        Some(Node::Redirected(Box::new(node), redirects.collect::<Option<_>>()?))
    }

    fn simple(&mut self, command: ast::SimpleCommand) -> Option<Node> {
        let prefix = command.prefix.into_iter().flat_map(|prefix| prefix.0);
        let suffix = command.suffix.into_iter().flat_map(|suffix| suffix.0);
        let (mut words, mut redirects) = (Vec::new(), Vec::new());
        for item in prefix.chain(command.word_or_name.map(Item::Word)).chain(suffix) {
            match item {
                Item::Word(word) => words.push(self.take(&word.value)?),
                Item::IoRedirect(redirect) => redirects.push(self.redirect(redirect)?),
                Item::AssignmentWord(..) | Item::ProcessSubstitution(..) => return None,
            }
        }
        Some(Node::Command(words, redirects))
    }

    fn compound(&mut self, command: Compound) -> Option<Node> {
        Some(match command {
            Compound::BraceGroup(group) => self.list(group.list)?,
            Compound::Subshell(group) => Node::Subshell(Box::new(self.list(group.list)?)),
            Compound::WhileClause(ast::WhileOrUntilClauseCommand(condition, body, _)) => {
                Node::Loop(Box::new(sequence(self.list(condition)?, self.list(body.list)?)))
            }
            Compound::ForClause(clause) => {
                let name = self.take(&clause.variable_name)?.bare()?.to_owned();
                let values = clause.values.map_or(Some(None), |it| self.take_all(&it).map(Some))?;
                Node::For(name, values, Box::new(self.list(clause.body.list)?))
            }
            Compound::IfClause(clause) => {
                let mut branches = vec![(self.list(clause.condition)?, self.list(clause.then)?)];
                for branch in clause.elses.into_iter().flatten() {
                    let always = || Some(Node::Command(Vec::new(), Vec::new()));
                    let condition = branch.condition.map_or_else(always, |it| self.list(it))?;
                    branches.push((condition, self.list(branch.body)?));
                }
                Node::Branches(branches)
            }
            Compound::CaseClause(clause) => {
                let branches = clause.cases.into_iter().map(|case| {
                    let body = self.list(case.cmd.unwrap_or(ast::CompoundList(Vec::new())))?;
                    Some((Node::Words(self.take_all(&case.patterns)?), body))
                });
                let branches = Node::Branches(branches.collect::<Option<_>>()?);
                sequence(Node::Words(vec![self.take(&clause.value.value)?]), branches)
            }
            // The tokenizer writes these as one of the above.
            Compound::UntilClause(_)
            | Compound::Arithmetic(_)
            | Compound::ArithmeticForClause(_)
            | Compound::Coprocess(_) => return None,
        })
    }

    fn redirect(&mut self, redirect: ast::IoRedirect) -> Option<Redirect> {
        use ast::{IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect as Io};
        let is = |descriptor: Option<ast::IoFd>, usual| descriptor.is_none_or(|it| it == usual);
        Some(match redirect {
            Io::File(from, Kind::Read, Target::Filename(file)) => {
                Redirect::Read(self.take(&file.value)?, is(from, 0))
            }
            Io::File(from, _, Target::Filename(file)) => {
                Redirect::Write(self.take(&file.value)?, is(from, 1))
            }
            Io::File(_, _, Target::Duplicate(word)) => match self.take(&word.value) {
                Some(word) => Redirect::Duplicate(word),
                // In `2>&1>file`, the tokenizer took the `1` for the next descriptor.
                None => Redirect::Duplicate(Word::default()),
            },
            Io::OutputAndError(file, _) => Redirect::Write(self.take(&file.value)?, true),
            Io::HereString(from, text) => Redirect::Text(self.take(&text.value)?, is(from, 0)),
            Io::File(..) | Io::HereDocument(..) => return None,
        })
    }
}

fn sequence(first: Node, second: Node) -> Node {
    Node::List(vec![(None, first), (None, second)])
}
