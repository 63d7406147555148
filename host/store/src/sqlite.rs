//! Keys in SQLite. One table holds all plugins' keys, and triggers keep each plugin's total size in
//! another.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use crate::backend::{Backend, ENTRY_BYTES, Error, Space, Write};
use crate::fork;

/// The version of the tables, which the file has as its `user_version`.
const FORMAT: u32 = 1;
/// How long to wait for other writers.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) struct Sqlite {
    /// `None` for a database in memory.
    path: Option<PathBuf>,
    connection: Arc<fork::Slot>,
}

impl Sqlite {
    pub fn new(path: Option<PathBuf>) -> Self {
        let connection = Arc::default();
        if path.is_some() {
            fork::register(&connection);
        }
        Self { path, connection }
    }

    /// Opens the database if need be. An error that is SQLite's or the system's names the file.
    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Result<T, Error>) -> Result<T, Error> {
        let _no_fork = fork::block();
        let mut connection = self.connection.lock();
        let done = match &mut *connection {
            Some(connection) => work(connection),
            closed => open(self.path.as_deref()).and_then(|opened| work(closed.insert(opened))),
        };
        done.map_err(|error| match (error, &self.path) {
            (Error::Other(cause), Some(path)) => {
                Error::Other(format!("{}: {cause}", path.display()))
            }
            (error, _) => error,
        })
    }
}

impl Backend for Sqlite {
    fn get(&self, plugin: &str, key: &str) -> Result<Option<String>, Error> {
        let is_there = |path: &Path| path.try_exists().unwrap_or(true);
        let is_closed = {
            // A child that is forked while the lock is held could never take it.
            let _no_fork = fork::block();
            self.connection.lock().is_none()
        };
        if is_closed && !self.path.as_deref().is_some_and(is_there) {
            return Ok(None);
        }
        self.with(|database| Ok(read(database, plugin, key, now())?.map(|(value, _)| value)))
    }

    fn write(
        &self,
        space: Space<'_>,
        write: &Write<'_>,
        lifetime_ms: Option<i64>,
    ) -> Result<i64, Error> {
        self.with(|database| {
            let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let now = now();
            change.prepare_cached("DELETE FROM entries WHERE expires <= ?")?.execute([now])?;
            let before = used(&change, space.plugin)?;
            let result = apply(&change, space.plugin, write, now, lifetime_ms.map(|it| now + it))?;
            // A plugin that is over a lowered quota can still shrink.
            if used(&change, space.plugin)? > before.max(space.quota) {
                return Err(Error::Full(space.quota));
            }
            change.commit()?;
            Ok(result)
        })
    }
}

fn apply(
    database: &Connection,
    plugin: &str,
    write: &Write<'_>,
    now: i64,
    expires: Option<i64>,
) -> Result<i64, Error> {
    let mut upsert = database.prepare_cached(
        "INSERT INTO entries VALUES (?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET value = excluded.value, expires = excluded.expires",
    )?;
    let mut set = |key: &str, value: &str, expires| {
        upsert.execute(params![plugin, key, value, expires]).map(drop)
    };
    match write {
        Write::Set(entries) => {
            entries.iter().try_for_each(|(key, value)| set(key, value, expires))?
        }
        Write::Remove(key) => {
            database.execute("DELETE FROM entries WHERE plugin = ? AND key = ?", [plugin, key])?;
        }
        Write::Add(key, amount) => {
            let (old, expires) = read(database, plugin, key, now)?.unwrap_or(("0".into(), expires));
            let sum = old.parse::<i64>().ok().and_then(|old| old.checked_add(*amount));
            let sum = sum.ok_or(Error::NoInteger)?;
            set(key, &sum.to_string(), expires)?;
            return Ok(sum);
        }
        Write::Swap { key, old, new } => {
            if read(database, plugin, key, now)?.map(|(value, _)| value) != *old {
                return Ok(0);
            }
            set(key, new, expires)?;
        }
    }
    Ok(1)
}

/// A key's value and expiry.
fn read(
    database: &Connection,
    plugin: &str,
    key: &str,
    now: i64,
) -> rusqlite::Result<Option<(String, Option<i64>)>> {
    let mut select = database.prepare_cached(
        "SELECT value, expires FROM entries
         WHERE plugin = ? AND key = ? AND (expires IS NULL OR expires > ?)",
    )?;
    select.query_row(params![plugin, key, now], |row| row.try_into()).optional()
}

fn used(database: &Connection, plugin: &str) -> rusqlite::Result<u64> {
    let mut select = database.prepare_cached("SELECT bytes FROM usage WHERE plugin = ?")?;
    let bytes: Option<i64> = select.query_row([plugin], |row| row.get(0)).optional()?;
    Ok(bytes.unwrap_or_default().unsigned_abs())
}

/// Milliseconds since 1970.
fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64
}

fn open(path: Option<&Path>) -> Result<Connection, Error> {
    let mut database = match path {
        Some(path) => {
            create_private(path).map_err(|error| Error::Other(error.to_string()))?;
            Connection::open(path)?
        }
        None => Connection::open_in_memory()?,
    };
    database.busy_timeout(BUSY_TIMEOUT)?;
    // A process that serves one event must not wait for the disk as it ends.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    // A write is in the log when it returns, so it survives a kill. The log is kept short, since the
    // first process to open the file reads all of it.
    database.execute_batch(
        "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 128;
         PRAGMA journal_size_limit = 0; PRAGMA secure_delete = FAST",
    )?;
    if version(&database)? == 0 {
        create_tables(&mut database)?;
    }
    match version(&database)? {
        FORMAT => Ok(database),
        found => Err(Error::Other(format!(
            "it has version {found}, and this host reads {FORMAT}. Update the host."
        ))),
    }
}

fn version(database: &Connection) -> rusqlite::Result<u32> {
    database.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// SQLite gives its log the permissions of the database.
fn create_private(path: &Path) -> std::io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn create_tables(database: &mut Connection) -> rusqlite::Result<()> {
    // When two processes change the mode at once, SQLite fails one of them without waiting.
    let deadline = Instant::now() + BUSY_TIMEOUT;
    while let Err(error) = database.execute_batch("PRAGMA journal_mode = WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || Instant::now() > deadline {
            return Err(error);
        }
        thread::sleep(Duration::from_millis(2));
    }
    let change = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if version(&change)? == 0 {
        let size =
            |row| format!("({ENTRY_BYTES} + octet_length({row}.key) + octet_length({row}.value))");
        let (old, new) = (size("old"), size("new"));
        change.execute_batch(&format!(
            "CREATE TABLE entries (plugin TEXT, key TEXT, value TEXT NOT NULL, expires INTEGER,
               PRIMARY KEY (plugin, key)) WITHOUT ROWID;
             CREATE INDEX by_expiry ON entries (expires) WHERE expires IS NOT NULL;
             CREATE TABLE usage (plugin TEXT PRIMARY KEY, bytes INTEGER NOT NULL) WITHOUT ROWID;
             CREATE TRIGGER inserted AFTER INSERT ON entries BEGIN
               INSERT INTO usage VALUES (new.plugin, {new})
               ON CONFLICT DO UPDATE SET bytes = bytes + excluded.bytes; END;
             CREATE TRIGGER updated AFTER UPDATE ON entries BEGIN
               UPDATE usage SET bytes = bytes + {new} - {old} WHERE plugin = new.plugin; END;
             CREATE TRIGGER deleted AFTER DELETE ON entries BEGIN
               UPDATE usage SET bytes = bytes - {old} WHERE plugin = old.plugin; END;
             PRAGMA user_version = {FORMAT}"
        ))?;
    }
    change.commit()
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Other(match error.sqlite_error_code() {
            Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => format!(
                "{error}. Restore it from a backup, or move it and its -wal and -shm files away, \
                 and all plugins start with no keys"
            ),
            _ => error.to_string(),
        })
    }
}
