//! An open file that any number of readers can go through, each at its own pace.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use parquet::file::reader::{ChunkReader, Length};

/// A position in a file. A clone starts at the same position and moves on its own.
#[derive(Clone)]
pub(crate) struct SharedFile {
    file: Arc<Mutex<File>>,
    length: u64,
    position: u64,
}

impl SharedFile {
    /// Opens a file, or standard input for `-`. A pipe is first copied to an unnamed temporary
    /// file, since a table is read more than once.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = if path == Path::new("-") {
            spool(io::stdin().lock())?
        } else {
            let file = File::open(path)?;
            if file.metadata()?.is_file() { file } else { spool(file)? }
        };
        Self::of(file)
    }

    /// A temporary file with all that `source` gives.
    pub fn copy_of(source: impl Read) -> io::Result<Self> {
        Self::of(spool(source)?)
    }

    fn of(file: File) -> io::Result<Self> {
        Ok(Self { length: file.metadata()?.len(), file: Arc::new(Mutex::new(file)), position: 0 })
    }

    /// The first bytes, which tell the format.
    pub fn magic(&self) -> io::Result<Vec<u8>> {
        let mut magic = Vec::new();
        self.at(0).take(512).read_to_end(&mut magic)?;
        Ok(magic)
    }

    /// The share of the file that lies before the latest read, by any reader.
    pub fn fraction(&self) -> f64 {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.stream_position().unwrap_or(0) as f64 / self.length.max(1) as f64
    }

    fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }
}

fn spool(mut pipe: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    io::copy(&mut pipe, &mut file)?;
    Ok(file)
}

impl Read for SharedFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.position))?;
        let read = file.read(buffer)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for SharedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Length for SharedFile {
    fn len(&self) -> u64 {
        self.length
    }
}

impl ChunkReader for SharedFile {
    type T = BufReader<Self>;

    fn get_read(&self, start: u64) -> parquet::errors::Result<Self::T> {
        Ok(BufReader::new(self.at(start)))
    }

    fn get_bytes(&self, start: u64, length: usize) -> parquet::errors::Result<bytes::Bytes> {
        // A damaged file can name any length, so it is checked before it is allocated.
        if length as u64 > self.length.saturating_sub(start) {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let mut bytes = vec![0; length];
        self.at(start).read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
