//! The lines of a file or a pipe, which may be compressed.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::find::STDIN;

/// The longest line that is read. It is also the largest event that `praisonai hook` takes.
pub(super) const MAX_LINE_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 256 << 10;

type Source = BufReader<Box<dyn Read>>;

pub(super) struct Input {
    text: Source,
    line: Vec<u8>,
    read_bytes: Rc<Cell<u64>>,
}

pub(super) enum Line<'a> {
    /// Without a byte order mark, and without white space at either end.
    Whole(&'a [u8]),
    TooLong,
}

impl Input {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file: Box<dyn Read> = if path == Path::new(STDIN) {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let read_bytes = Rc::<Cell<u64>>::default();
        let buffered = |source: Box<dyn Read>| BufReader::with_capacity(BUFFER_BYTES, source);
        let mut bytes = buffered(Box::new(Counted(file, read_bytes.clone())));
        let text = match bytes.fill_buf()? {
            [0x1f, 0x8b, ..] => buffered(Box::new(MultiGzDecoder::new(bytes))),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => buffered(Box::new(Zstd::new(bytes)?)),
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                return Err(io::Error::other("it is in UTF-16; save it as UTF-8"));
            }
            _ => bytes,
        };
        Ok(Self { text, line: Vec::new(), read_bytes })
    }

    pub fn next_line(&mut self) -> io::Result<Option<Line<'_>>> {
        self.line.clear();
        let limit = MAX_LINE_BYTES as u64 + 1;
        let length = (&mut self.text).take(limit).read_until(b'\n', &mut self.line)?;
        if length > MAX_LINE_BYTES && !self.line.ends_with(b"\n") {
            self.text.skip_until(b'\n')?;
            return Ok(Some(Line::TooLong));
        }
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        Ok((length > 0).then(|| Line::Whole(line.trim_ascii())))
    }

    /// Whether the next line has to be waited for.
    pub fn is_drained(&self) -> bool {
        self.text.buffer().is_empty()
    }

    /// How much of the file has been read, as it lies on disk.
    pub fn read_bytes(&self) -> u64 {
        self.read_bytes.get()
    }
}

struct Counted(Box<dyn Read>, Rc<Cell<u64>>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|length| self.1.update(|count| count + *length as u64))
    }
}

/// All the frames of a zstd file. The library's reader stops after the first.
struct Zstd(Option<StreamingDecoder<Source, FrameDecoder>>);

impl Zstd {
    fn new(source: Source) -> io::Result<Self> {
        StreamingDecoder::new(source).map(Some).map(Self).map_err(io::Error::other)
    }
}

impl Read for Zstd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(mut frame) = self.0.take() {
            let length = frame.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                self.0 = Some(frame);
                return Ok(length);
            }
            let mut rest = frame.into_inner();
            if !rest.fill_buf()?.is_empty() {
                *self = Self::new(rest)?;
            }
        }
        Ok(0)
    }
}
